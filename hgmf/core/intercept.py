"""The intercept that keeps the predicted share of each class honest."""

import torch
from torch import Tensor

from hgmf.nn.subsample import subsample
from hgmf.tasks import Task
from hgmf.training.episodes import Episodes

MAX_ROWS = 10_000
STEPS = 6
PLENTY_PER_CLASS = 200


def fit_intercept(scores: Tensor, task: Task, episodes: Episodes, bounds: tuple[float, float]) -> Tensor:
    """Returns each episode's intercept, ``[episodes, 1, channels]``, for scores that lack one.

    Learning from its own beliefs, a model lets large classes swallow small ones. So the intercept moves until
    the mean belief over the pool is the mean target, plus what held-out predictions show of a difference
    between labelled and unlabelled samples. Few labels cannot show that, and are often chosen class by
    class. So with few, it moves less, and hardly at all once there is a sign of a difference.

    Args:
        scores: ``[episodes, N, channels]``.
        task: What is predicted.
        episodes: The labels.
        bounds: The most that it moves, with few labels and with plenty.
    """
    prior, rows = task.link(episodes.mean), subsample(episodes.pool.nonzero()[:, 0], MAX_ROWS)
    labelled, fold = episodes.labelled[rows], episodes.fold[rows]
    held_out = scores[fold[labelled], rows[labelled]] + prior
    scores = scores[:, rows] + prior
    scores[:, labelled] = held_out
    drift, credence = _drift(task, task.belief(held_out), task.belief(scores[-1, ~labelled]))
    goal = prior + credence * drift * (~labelled).float().mean()

    plenty = min(1, int(episodes.labelled.sum()) / (PLENTY_PER_CLASS * task.num_classes))
    plenty = max(plenty, float(labelled.float().mean()) ** 2)  # Little is then left to differ.
    most, correction = bounds[0] + plenty * (bounds[1] - bounds[0]), torch.zeros_like(scores[:, :1])
    for _ in range(STEPS):
        correction += goal - task.link(task.belief(scores + correction).mean(1, keepdim=True))
        correction.clamp_(-most, most)
    return prior + correction * (plenty + (1 - plenty) * (1 - credence) ** 2)


def _drift(task: Task, labelled: Tensor, unlabelled: Tensor) -> tuple[Tensor | float, float]:
    """How unlabelled samples' mean belief differs from labelled ones', and how much is beyond chance."""
    if min(len(labelled), len(unlabelled)) < 2:
        return 0.0, 0.0
    gap = unlabelled.mean(0) - labelled.mean(0)
    noise = torch.cat([labelled, unlabelled]).var(0) * (1 / len(labelled) + 1 / len(unlabelled))
    surprise = float((gap.square() / noise.clamp(min=1e-12)).mean())
    return task.link(unlabelled.mean(0)) - task.link(labelled.mean(0)), 1 - 1 / max(surprise, 1)
