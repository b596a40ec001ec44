"""One or several numbers per sample."""

from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hgmf.tasks.labels import Labels, numbers
from hgmf.tasks.scoring.numbers import RegressionScorer
from hgmf.tasks.task import Task

MIN_VARIANCE = 1e-3


class Regression(Task):
    """Targets are standardised, and the loss is the squared error."""

    kind = "regression"
    scorer = RegressionScorer
    continuous = True
    sharpness = 1.0
    term_spread = 0.7  # Estimates of one number overlap more than votes for a class do.

    @classmethod
    def code(cls, y: Labels) -> tuple[Self, Tensor]:
        """Returns the task and the outcome."""
        frame = pd.DataFrame(y)
        values = numbers(frame, "regression needs numbers in y; for classes use HGMFClassifier")
        shift, scale = np.nanmean(values, 0), np.nanstd(values, 0)
        scale[scale == 0] = 1
        task = cls(len(shift), np.array(frame.columns.tolist()), shift, scale)
        return task, torch.tensor((values - shift) / scale).float()

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        return (scores - target).square().mean(-1)

    def surprise(self, scores: Tensor, outcome: Tensor, weight: Tensor) -> Tensor:
        """That of Gaussian noise with the variance of the errors."""
        return (super().surprise(scores, outcome, weight) + MIN_VARIANCE).log() / 2

    def belief(self, scores: Tensor) -> Tensor:
        return scores

    def link(self, belief: Tensor) -> Tensor:
        return belief

    def vote(self, departure: Tensor, mean: Tensor) -> Tensor:
        return self.vote_share * departure

    def decisions(self, beliefs: np.ndarray) -> np.ndarray:
        return beliefs[:, 0] if self.channels == 1 else beliefs
