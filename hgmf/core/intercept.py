"""The intercept that keeps the predicted share of each class honest."""

import torch
from torch import Tensor

from hgmf.nn.subsample import subsample
from hgmf.tasks import Task
from hgmf.training.episodes import Episodes

MAX_ROWS = 20_000
STEPS = 10


def fit_intercept(scores: Tensor, task: Task, episodes: Episodes, most: float) -> Tensor:
    """Returns each episode's intercept, ``[episodes, 1, channels]``, for scores that lack one.

    Learning from its own beliefs, a model lets large classes swallow small ones. So the intercept moves,
    by at most ``most``, until the mean belief over all samples is the mean target. That assumes that the labelled
    samples are typical. Where held-out predictions show that they are not, it aims for what they show.
    """
    prior = task.link(episodes.mean)
    scores = scores + prior
    held_out = episodes.held_out(scores)
    scores[:, episodes.hidden] = held_out
    rows = subsample(episodes.pool.nonzero()[:, 0], MAX_ROWS)
    scores, unlabelled = scores[:, rows], ~episodes.labelled[rows]
    goal = (
        prior
        + _drift(task, task.belief(held_out), task.belief(scores[-1, unlabelled])) * unlabelled.float().mean()
    )
    correction = torch.zeros_like(scores[:, :1])
    for _ in range(STEPS):
        correction += goal - task.link(task.belief(scores + correction).mean(1, keepdim=True))
        correction.clamp_(-most, most)
    return prior + correction


def _drift(task: Task, labelled: Tensor, unlabelled: Tensor) -> Tensor | float:
    """How unlabelled samples' mean belief differs from labelled ones', less what chance explains."""
    if min(len(labelled), len(unlabelled)) < 2:
        return 0.0
    gap = unlabelled.mean(0) - labelled.mean(0)
    noise = torch.cat([labelled, unlabelled]).var(0) * (1 / len(labelled) + 1 / len(unlabelled))
    surprise = (gap.square() / noise.clamp(min=1e-12)).mean()
    kept = (1 - 1 / surprise.clamp(min=1e-6)).clamp(min=0)
    return kept * (task.link(unlabelled.mean(0)) - task.link(labelled.mean(0)))
