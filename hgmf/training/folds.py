"""Which labels each episode hides."""

import math

import torch
from torch import Tensor

from hgmf.nn.episodes import Episodes
from hgmf.nn.task import Multiclass, Task

FOLDS = 5
ENOUGH_SCORED_ROWS = 2500


def make_episodes(target: Tensor, task: Task, share: float | None, given: Tensor | None) -> Episodes:
    """Deals labelled rows into stratified folds.

    Args:
        target: ``[N, channels]``, NaN on unlabelled rows.
        task: It gives the classes to stratify by. A class never loses its only label.
        share: The share of the labels in a single fold, for an encoder that can be fitted only once.
            ``None`` makes up to five folds, as many as it takes to score enough rows.
        given: A mask of the rows of a single fold, which overrides ``share``.
    """
    labelled = ~target.isnan().any(1)
    fold = torch.full((len(target),), -1)
    if given is not None:
        fold[given & labelled] = 0
        if (given & labelled).sum() == labelled.sum():
            raise ValueError("every labelled sample is marked for validation, so none is left to train on")
    elif share != 0:
        rows = labelled.nonzero()[:, 0]
        rows = rows[torch.randperm(len(rows))]
        classes = task.membership(target[rows]).argmax(1)
        order = classes.argsort(stable=True)
        rows, classes = rows[order], classes[order]
        if isinstance(task, Multiclass):
            rows = rows[classes.bincount()[classes] > 1]
        size = min(len(rows) * (share or 1 / FOLDS), ENOUGH_SCORED_ROWS)
        if size:
            # Evenly spaced runs of `count` rows, never so long that they hold all the rows of a class.
            count = 1 if share else min(FOLDS, math.ceil(ENOUGH_SCORED_ROWS / size))
            place = torch.arange(len(rows)) % max(2, round(len(rows) / size))
            fold[rows] = place.masked_fill(place >= count, -1)
    return Episodes(target.nan_to_num(), labelled, fold)
