"""Which labels each episode hides."""

from typing import NamedTuple

import torch
from torch import Tensor

from hgmf.tasks import Task
from hgmf.training.episodes import Episodes

# With many labels, fewer folds lose little and cost less. Each pair is the most labels, and their folds.
FOLDS = ((5_000, 5), (12_500, 3), (float("inf"), 2))


class Supervised(NamedTuple):
    """The labels of a fit, a row per sample.

    Attributes:
        outcome: The task's coding, NaN on unlabelled rows.
        weight: The labels' weights; a label of weight 0 is not read.
        group: The number of each row's group.
        validation: A mask of the only rows whose held-out error may tune anything.
        provisional: A mask of the labels that are guesses. They teach, but tune nothing.
    """

    outcome: Tensor
    weight: Tensor | None = None
    group: Tensor | None = None
    validation: Tensor | None = None
    provisional: Tensor | None = None


def make_episodes(labels: Supervised, task: Task, max_folds: int) -> Episodes:
    """Deals every labelled row into a fold, stratified by class, and a group as a whole."""
    size = len(labels.outcome)
    weight = (~labels.outcome.isnan().any(1)).float() * (1 if labels.weight is None else labels.weight)
    provisional = torch.zeros(size, dtype=torch.bool) if labels.provisional is None else labels.provisional
    weight[provisional] = weight[(weight > 0) & ~provisional].mean().nan_to_num(1)
    labelled, outcome = weight > 0, labels.outcome.nan_to_num()
    if not labelled.any():
        raise ValueError("every label has a sample_weight of zero")
    group = torch.arange(size) if labels.group is None else labels.group
    target = outcome.new_zeros(size, task.channels)
    target[labelled] = task.response(outcome[labelled])
    task.partition(target[labelled])
    strata = task.membership(target).argmax(1)

    count = min(max_folds, next(folds for most, folds in FOLDS if labelled.sum() <= most))
    fold, tuning = torch.full((size,), -1), labelled & ~provisional
    given = torch.zeros_like(labelled)
    if labels.validation is not None and (labels.validation & tuning).any():
        tuning &= labels.validation
        given = torch.isin(group, group[tuning]) & labelled
        if torch.equal(given, labelled):
            raise ValueError("every labelled sample is marked for validation, so none is left to train on")
        fold[given], count = 0, max(count - 1, 1)
    rest = labelled & ~given
    fold[rest] = deal(strata[rest], group[rest], count) + given.any()
    if task.exclusive:  # The held-out error on a class's only group says nothing about the model.
        tuning &= _groups_per_stratum(strata[labelled], group[labelled], task.num_classes)[strata] > 1
    weight = weight / weight[labelled].mean()
    return Episodes(
        target, outcome * labelled[:, None], weight, fold, tuning, group, torch.ones_like(labelled)
    )


def deal(strata: Tensor, group: Tensor, count: int) -> Tensor:
    """A fold below ``count`` for each row: groups are shuffled, sorted by stratum and size, and dealt out."""
    _, member, sizes = group.unique(return_inverse=True, return_counts=True)
    stratum = torch.zeros_like(sizes).scatter_reduce_(0, member, strata, "amax")
    order = torch.randperm(len(sizes))
    order = order[sizes[order].argsort(stable=True)]
    order = order[stratum[order].argsort(stable=True)]
    return (order.argsort() % count)[member]


def _groups_per_stratum(strata: Tensor, group: Tensor, num_strata: int) -> Tensor:
    return ((group * num_strata + strata).unique() % num_strata).bincount(minlength=num_strata)
