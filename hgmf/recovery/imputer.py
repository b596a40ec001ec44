"""The conditional mean of each modality, given any of the others."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from hgmf.nn.fitted_buffers import FittedBuffers
from hgmf.recovery.features import KernelFeatures
from hgmf.recovery.ridge import BandRidge
from hgmf.recovery.stacking import MIN_ROWS, Stacking, covers

MAX_PREDICTORS = 8
SCREENED_AXES = 16
FOLDS = 3
MAX_ROWS, MIN_ROWS_EACH = 4000, 500
MIN_LANDMARKS, MAX_LANDMARKS, LANDMARKS_IN_ALL = 64, 384, 1536


class Expectation(NamedTuple):
    """What the other modalities say of one.

    Attributes:
        mean: ``[rows, components]``.
        error: Its root mean squared error on held-out rows that have the same modalities, of that shape.
        informed: Whether a row has any modality that was seen beside this one, ``[rows]``.
    """

    mean: Tensor
    error: Tensor
    informed: Tensor

    def or_else(self, mean: Tensor) -> "Expectation":
        """The same, with another mean in the rows that are not informed."""
        return self._replace(mean=torch.where(self.informed[:, None], self.mean, mean))


class _Given(NamedTuple):
    """Each modality's principal scores and kernel features, for the rows in which it is present."""

    inputs: Sequence[Tensor]
    features: Sequence[Tensor]
    present: Tensor


def training_rows(present: Tensor) -> Tensor:
    """A bounded number of rows in random order, among which a rare modality keeps enough of its own."""
    rows = torch.randperm(len(present))
    among_first = (present[rows] & (present[rows].cumsum(0) <= MIN_ROWS_EACH)).any(1)
    return rows[among_first | (torch.arange(len(rows)) < MAX_ROWS)]


def budget(num_modalities: int, max_rank: int) -> tuple[int, int]:
    """How many principal axes and landmarks each modality's features may have."""
    landmarks = max(MIN_LANDMARKS, min(MAX_LANDMARKS, LANDMARKS_IN_ALL // num_modalities))
    return min(max_rank, landmarks), landmarks


class Imputer(nn.Module):
    """Ridge regressions to each modality, combined by :class:`Stacking`.

    A kernel regression reads each other modality alone, so no sample need be complete, and a few linear ones
    read several together. A target reads at most the eight modalities that covary with it most, so the
    cost is linear in their number, and does not depend on the number of patterns.

    Args:
        num_modalities: The number of modalities.
        gamma: See :class:`KernelFeatures`.
        linear: See :class:`KernelFeatures`.
        joint_axes: The most principal scores that a regression from several modalities reads.
    """

    def __init__(self, num_modalities: int, gamma: float, linear: float, joint_axes: int) -> None:
        super().__init__()
        self.features = nn.ModuleList(KernelFeatures(gamma, linear) for _ in range(num_modalities))
        self.targets = nn.ModuleList(_Target(num_modalities - 1, joint_axes) for _ in range(num_modalities))

    def fit(
        self,
        inputs: Sequence[Tensor],
        targets: Sequence[Tensor | None],
        present: Tensor,
        groups: Tensor,
        landmarks: int,
    ) -> list[Expectation | None]:
        """Fits, and returns what is expected of each target's cells while they are held out.

        Args:
            inputs: For each modality, principal scores of the rows that have it. Each has some.
            targets: Likewise; ``None`` for a modality that is not to be recovered.
            present: ``[rows, modalities]``.
            groups: Each row's group. A group is held out as one.
            landmarks: The most landmarks of each kernel.
        """
        features = [cast(KernelFeatures, part).fit(x, landmarks) for part, x in zip(self.features, inputs)]
        given = _Given(inputs, features, present)
        distinct, codes = groups.unique(return_inverse=True)
        fold = codes % FOLDS if len(distinct) < len(groups) else None
        held_out: list[Expectation | None] = [None] * len(targets)
        for m, (target, y) in enumerate(zip(self.targets, targets)):
            if y is not None:
                predictors = _screen(inputs, present, m, y)
                held_out[m] = cast(_Target, target).fit(predictors, given, present[:, m], y, fold)
        return held_out

    def forward(self, inputs: Sequence[Tensor], present: Tensor, wanted: Tensor) -> list[Expectation | None]:
        """What is expected of each target, in the rows that ``wanted`` marks for it."""
        given = _Given(inputs, [part(x) for part, x in zip(self.features, inputs)], present)
        return [
            target(given, rows) if cast(_Target, target).stacking.errors.numel() else None
            for target, rows in zip(self.targets, wanted.T)
        ]


class _Target(FittedBuffers):
    """The regressions to one modality.

    Attributes:
        predictors: The modalities that they read, best first.
        needs: Which of those each one reads, ``[regressions, predictors]``.
        components: The width of the target.
    """

    predictors: Tensor
    needs: Tensor
    components: Tensor

    def __init__(self, num_others: int, joint_axes: int) -> None:
        super().__init__("predictors", "needs", "components")
        self.joint_axes = joint_axes
        self.ridges = nn.ModuleList(BandRidge() for _ in _sets(min(num_others, MAX_PREDICTORS)))
        self.stacking = Stacking()

    def fit(
        self, predictors: list[int], given: _Given, rows: Tensor, y: Tensor, fold: Tensor | None
    ) -> Expectation:
        self.predictors = torch.tensor(predictors, dtype=torch.long, device=y.device)
        self.components = torch.tensor(y.shape[1], device=y.device)
        has, needs = given.present[rows][:, self.predictors], _sets(len(predictors)).to(y.device)
        self.needs = needs[covers(needs, has).sum(1) >= MIN_ROWS]
        predictions = y.new_zeros(len(y), len(self.needs), y.shape[1])
        for r, (ridge, (x, usable)) in enumerate(zip(self.ridges, self._inputs(given, rows))):
            folds = None if fold is None else fold[rows][usable]
            predictions[usable, r] = cast(BandRidge, ridge).fit(x, y[usable], folds)
        self.stacking.fit(predictions, self.needs, has, y)
        return self._combine(predictions, has)

    def forward(self, given: _Given, rows: Tensor) -> Expectation:
        has = given.present[rows][:, self.predictors]
        predictions = given.inputs[0].new_zeros(len(has), len(self.needs), int(self.components))
        for r, (ridge, (x, usable)) in enumerate(zip(self.ridges, self._inputs(given, rows))):
            predictions[usable, r] = ridge(x)
        return self._combine(predictions, has)

    def _combine(self, predictions: Tensor, has: Tensor) -> Expectation:
        mean, error = self.stacking(predictions, has)
        return Expectation(mean, error, has.any(1))

    def _inputs(self, given: _Given, rows: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Yields each regression's inputs, and which of ``rows`` have them."""
        inputs, features, present = given
        for need in self.needs:
            modalities = self.predictors[need].tolist()
            usable = rows & present[:, modalities].all(1)
            if len(modalities) == 1:
                parts = [features[k] for k in modalities]
            else:
                parts = [inputs[k][:, : self.joint_axes // len(modalities)] for k in modalities]
            yield torch.cat([x[usable[present[:, k]]] for x, k in zip(parts, modalities)], 1), usable[rows]


def _sets(count: int) -> Tensor:
    """What the regressions read, ``[regressions, count]``: each predictor, any of the best three, and all."""
    sets: list[tuple[int, ...]] = [(k,) for k in range(count)] + list(combinations(range(min(count, 3)), 2))
    sets += [tuple(range(size)) for size in sorted({3, count}) if 3 <= size <= count]
    return (
        torch.tensor([[k in chosen for k in range(count)] for chosen in sets]).bool().view(len(sets), count)
    )


def _screen(inputs: Sequence[Tensor], present: Tensor, m: int, y: Tensor) -> list[int]:
    """The modalities that were seen beside modality ``m``, by their covariance with it, greatest first."""
    strength = {}
    for k, x in enumerate(inputs):
        both = present[:, m] & present[:, k]
        count = int(both.sum())
        if k != m and count >= MIN_ROWS:
            ours, theirs = y[both[present[:, m]], :SCREENED_AXES], x[both[present[:, k]], :SCREENED_AXES]
            chance = ours.square().sum(1) @ theirs.square().sum(1)
            strength[k] = float((ours.T @ theirs).square().sum() - chance) / count**2
    return sorted(strength, key=strength.__getitem__, reverse=True)[:MAX_PREDICTORS]
