"""Which unlabelled samples a model may learn from.

Centring, self-training and the intercept all take the unlabelled samples for more of the labelled kind. Where
their mix of classes differs, or they hold classes that nobody labelled, that does harm.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from scipy.stats import chi2, false_discovery_control
from torch import Tensor

from hgmf.nn.subsample import subsample
from hgmf.priors import Priors
from hgmf.sources import Batches
from hgmf.tasks import Task
from hgmf.training.episodes import Episodes

AXES = 32
MAX_ROWS = 2000  # of each side, in any estimate
MAX_SCREENED_ROWS = 20_000  # past which unfamiliar samples are sought only once a shift is found
CHUNK_ROWS = 4096
SIGNIFICANCE = 0.02
PILOT_PENALTY = 3.0
LEAST_SEPARATION = 0.02  # the share of the variance that classes are taken to explain, at least
FALSE_DISCOVERIES = 0.1


class Pool(NamedTuple):
    """What :func:`find_pool` found.

    Attributes:
        kept: The samples to learn from, the labelled ones included.
        unfamiliar: Those that are farther from every labelled sample than chance allows.
        notes: Sentences for the user.
    """

    kept: Tensor
    unfamiliar: Tensor
    notes: list[str]

    @classmethod
    def whole(cls, size: int) -> Self:
        """Every sample."""
        kept = torch.ones(size, dtype=torch.bool)
        return cls(kept, ~kept, [])


class View(NamedTuple):
    """The leading principal axes of one modality, at a total variance of 1, and the rows that have it."""

    x: Tensor
    rows: Tensor


def find_pool(samples: Batches, episodes: Episodes, task: Task, priors: Priors) -> Pool:
    """Keeps all the samples or, where the unlabelled ones clearly differ, the labelled ones alone.

    Args:
        samples: The samples.
        episodes: The labels.
        task: It gives the classes.
        priors: How much of a shift is tolerated.
    """
    labelled = episodes.labelled
    if labelled.all() or samples.present.sum(0).max() < 2:
        return Pool.whole(len(labelled))
    cells = zip(samples.compact(), samples.present.T)
    reduced = [View(_leading_axes(x.cpu()), has.nonzero()[:, 0]) for x, has in cells if len(x) > 1]
    rows = torch.cat([subsample(side.nonzero()[:, 0], MAX_ROWS) for side in (labelled, ~labelled)])
    x, classes = _side_by_side(reduced, rows), task.membership(episodes.target[rows])
    spaces = (
        x,
        _pilot_predictions(x, rows, episodes),
    )  # The second sees a change in the mix of classes sooner.
    shifted = (
        max(_shift(z, labelled[rows], episodes.group[rows], classes) for z in spaces) > priors.tolerated_shift
    )

    unfamiliar = (
        _unfamiliar(reduced, episodes) if shifted or len(labelled) <= MAX_SCREENED_ROWS else labelled & False
    )
    count = int(unfamiliar.sum())
    notes = [f"{count:,} unlabelled samples are unlike any labelled one: see unfamiliar_"] if count else []
    if shifted or count > priors.tolerated_novelty * (~labelled).sum():
        cause = "the unlabelled samples differ from the labelled ones, in their mix of classes or otherwise"
        return Pool(labelled, unfamiliar, [*notes, f"{cause}, so they were predicted but not learnt from"])
    return Pool(~unfamiliar, unfamiliar, notes)


def _leading_axes(x: Tensor) -> Tensor:
    some = subsample(x, MAX_ROWS)
    axes = torch.pca_lowrank(some, min(AXES, *some.shape), niter=1)[2]
    x = x @ axes - some.mean(0) @ axes
    return x / x.var(0).sum().sqrt().clamp(min=1e-12)


def _side_by_side(views: Sequence[View], chosen: Tensor) -> Tensor:
    """Some rows of every view, with zeros where it is absent."""
    parts = []
    for x, rows in views:
        place = torch.searchsorted(rows, chosen).clamp(max=len(rows) - 1)
        parts.append(x[place] * (rows[place] == chosen)[:, None])
    return torch.cat(parts, 1)


def _pilot_predictions(x: Tensor, rows: Tensor, episodes: Episodes) -> Tensor:
    """A ridge regression's held-out predictions. Unlabelled rows are dealt among the folds' regressions."""
    fold = episodes.fold[rows].where(episodes.labelled[rows], torch.arange(len(rows)) % episodes.count)
    result = torch.zeros_like(episodes.target[rows])
    for e in range(episodes.count):
        seen = episodes.visible[e, rows]
        centred = x - x[seen].mean(0).nan_to_num()
        gram = centred[seen].T @ centred[seen] + PILOT_PENALTY * torch.eye(x.shape[1])
        weights = torch.linalg.solve(gram, centred[seen].T @ episodes.target[rows[seen]])
        result[fold == e] = centred[fold == e] @ weights
    return result


def _shift(x: Tensor, labelled: Tensor, group: Tensor, classes: Tensor) -> float:
    """The squared distance between the two sides' means, over the variance between classes; 0 if by chance.

    For a change in the mix of classes from p to q, that is about ``sum((q - p)²) / (1 - sum(p²))``.
    """
    sizes = [len(group[side].unique()) for side in (labelled, ~labelled)]
    if min(sizes) < 2:
        return 0.0
    noise = torch.atleast_2d(x[labelled].T.cov() / sizes[0] + x[~labelled].T.cov() / sizes[1])
    gap, expected = float((x[labelled].mean(0) - x[~labelled].mean(0)).square().sum()), float(noise.trace())
    unit = float(noise.square().sum()) / (expected + 1e-30)  # By chance, gap / unit is about chi-squared.
    if not unit or chi2.sf(gap / unit, expected / unit) > SIGNIFICANCE:
        return 0.0
    x, classes = x[labelled], classes[labelled]
    counts, total = classes.sum(0), float(x.var(0).sum())
    within = x - classes @ (classes.T @ x / counts.clamp(min=1)[:, None])
    between = total - float(within.square().sum()) / max(len(x) - int(counts.count_nonzero()), 1)
    return (gap - expected) / max(between, LEAST_SEPARATION * total, 1e-30)


def _unfamiliar(views: Sequence[View], episodes: Episodes) -> Tensor:
    """Conformal outlier detection on the distance to the nearest labelled sample of another group."""
    labelled, group = episodes.labelled, episodes.group
    total, count = torch.zeros(2, len(labelled))
    for x, rows in views:
        known = subsample(labelled[rows].nonzero()[:, 0], MAX_ROWS)
        if len(group[rows[known]].unique()) < 2:
            continue
        distance = torch.cat(
            [
                torch.cdist(part, x[known])
                .masked_fill_(own[:, None] == group[rows[known]], torch.inf)
                .amin(1)
                for part, own in zip(x.split(CHUNK_ROWS), group[rows].split(CHUNK_ROWS))
            ]
        )
        total[rows] += distance / distance[known].mean().clamp(min=1e-6)
        count[rows] += 1
    score = total / count.clamp(min=1)
    reference, judged = score[labelled & (count > 0)].sort().values, ~labelled & (count > 0)
    p_values = 1 - torch.searchsorted(reference, score[judged]).double() / (len(reference) + 1)
    result = torch.zeros_like(labelled)
    result[judged] = torch.from_numpy(false_discovery_control(p_values.numpy()) <= FALSE_DISCOVERIES)
    return result
