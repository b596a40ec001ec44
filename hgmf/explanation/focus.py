"""The one number per sample that an explanation accounts for."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from hgmf.data.schema import name_some
from hgmf.tasks import Task

TYPICAL_ROWS = 4096


@dataclass(frozen=True)
class Focus:
    """Reads scores as the log-odds of one class or label per sample, or as one output in the task's units.

    Attributes:
        task: What is predicted.
        channels: The class, label or output of each sample.
    """

    task: Task
    channels: np.ndarray

    @classmethod
    def on(cls, task: Task, beliefs: np.ndarray, target: Any) -> Self:
        """Takes ``target`` for every sample; by default its likeliest class or label, or the first output."""
        if target is None:
            return cls(task, beliefs.argmax(1) * (not task.continuous))
        names = task.names.tolist()
        target = {str(name): name for name in names}.get(str(target), target)
        if target not in names:
            raise ValueError(f"target {target!r} is not one of the model's: {name_some(names, 20)}")
        return cls(task, np.full(len(beliefs), names.index(target)))

    def __call__(self, scores: Tensor, rows: Any = slice(None)) -> Tensor:
        """Maps the scores ``[..., rows, channels]`` of some samples to ``[..., rows]``."""
        scores = scores.cpu().double() * torch.tensor(self.task.scale) + torch.tensor(self.task.shift)
        chosen = torch.from_numpy(self.channels)[rows, None] == torch.arange(scores.shape[-1])
        value = (scores * chosen).sum(-1)
        if self.task.exclusive:
            return value - scores.masked_fill(chosen, -torch.inf).logsumexp(-1)
        return value


def typical_scores(task: Task, beliefs: np.ndarray) -> Tensor:
    """The scores ``[1, channels]`` of a sample of which nothing is known: those of the mean belief."""
    return task.scores_of(beliefs[spread(len(beliefs), TYPICAL_ROWS)].mean(0, keepdims=True))


def spread(size: int, count: int) -> np.ndarray:
    """At most ``count`` of ``size`` rows, in order, and the same every time."""
    return np.sort(np.random.default_rng(0).choice(size, min(size, count), replace=False))
