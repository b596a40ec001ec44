"""A learnt space for the joint kernel, for narrow data with many labels."""

from collections.abc import Sequence

import torch
from torch import Tensor

from hgmf.nn.episodes import Episodes
from hgmf.nn.fitted_buffers import FittedBuffers
from hgmf.nn.subsample import subsample

MIN_ROWS, MAX_ROWS = 2000, 30_000
MAX_COLUMNS = 300
MAX_CURVES = 1024
QUANTILES = 255
PIECES = 12
PENALTY = 12.0
PRESENCE_WEIGHT = 0.5
CHUNK_ROWS = 4096


class ColumnShapes(FittedBuffers):
    """Bends and stretches each column by its effect on the target.

    A ridge regression adds up one piecewise linear curve per column, over the column's ranks. A row then
    becomes three parts: its values on those curves, its own values scaled by the size of each curve, and
    which modalities it has. So thresholds, and values that stand for a default, count as they do for trees.
    Only labels that no episode hides are read, which keeps held-out scores honest.

    Attributes:
        quantiles: ``[columns, QUANTILES]``; empty where the data does not suit the method.
        curves: The value at each half rank, ``[columns, 2 * QUANTILES + 1, channels]``.
        scale: Multiplies each output column.
    """

    quantiles: Tensor
    curves: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__("quantiles", "curves", "scale")

    @property
    def fitted(self) -> bool:
        """Whether :meth:`fit` found enough labels and few enough columns."""
        return bool(self.quantiles.numel())

    def fit(self, values: Sequence[Tensor], present: Tensor, episodes: Episodes) -> None:
        """Fits on each modality's present rows, if the data suits the method."""
        rows = episodes.visible.all(0).nonzero()[:, 0]
        columns, channels = sum(x.shape[1] for x in values), episodes.target.shape[1]
        if len(rows) < MIN_ROWS or columns > MAX_COLUMNS or columns * channels > MAX_CURVES:
            return
        self.quantiles = torch.cat([_quantiles(x) for x in values])
        rows = subsample(rows, MAX_ROWS)
        values = [x[(has.cumsum(0) - 1)[rows[has[rows]]]] for x, has in zip(values, present.T)]
        present, target = present[rows], episodes.target[rows] - episodes.mean

        knots = torch.arange(PIECES, device=rows.device)
        ramps = (torch.linspace(0, PIECES, 2 * QUANTILES + 1, device=rows.device)[:, None] - knots).clamp(
            0, 1
        )
        ramps -= ramps.mean(0)
        ranks, known = self._ranks(values, present)
        size = columns * PIECES + present.shape[1]
        gram, moment = target.new_zeros(size, size), target.new_zeros(size, channels)
        for part in torch.arange(len(rows), device=rows.device).split(CHUNK_ROWS):
            steps = (ramps[ranks[part]] * known[part, :, None]).flatten(1)
            features = torch.cat([steps, 4.0 * present[part]], 1)
            gram.addmm_(features.T, features)
            moment.addmm_(features.T, target[part])
        gram.diagonal().add_(PENALTY * columns)
        weights = torch.cholesky_solve(moment, torch.linalg.cholesky(gram))
        self.curves = ramps @ weights[: columns * PIECES].unflatten(0, (columns, PIECES))

        shaped, plain, flags = self._parts(values, present)
        relevance = shaped.var(0).view(columns, -1).sum(1) ** 0.25
        scales = [torch.ones_like(shaped[0]), relevance, torch.ones_like(flags[0])]
        for part, scale, weight in zip((shaped, plain, flags), scales, (1, 1, PRESENCE_WEIGHT)):
            scale *= weight / (part * scale).var(0).sum().clamp(min=1e-12).sqrt()
        scales[-1].clamp_(max=PRESENCE_WEIGHT)  # Flags that hardly vary would swamp the rest.
        self.scale = torch.cat(scales) / (2 + PRESENCE_WEIGHT**2) ** 0.5

    def forward(self, values: Sequence[Tensor], present: Tensor) -> Tensor:
        """Maps each modality's present rows to one row per sample, of total variance about 1."""
        return torch.cat(self._parts(values, present), 1).mul_(self.scale)

    def _parts(self, values: Sequence[Tensor], present: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        ranks, known = self._ranks(values, present)
        shaped = self.curves[torch.arange(len(self.curves), device=ranks.device), ranks] * known[..., None]
        return shaped.flatten(1), side_by_side(values, present), present.to(shaped)

    def _ranks(self, values: Sequence[Tensor], present: Tensor) -> tuple[Tensor, Tensor]:
        """Twice each value's rank among the quantiles, with ties in the middle, and whether it is known."""
        x = side_by_side(values, present).T.contiguous()
        ranks = torch.searchsorted(self.quantiles, x) + torch.searchsorted(self.quantiles, x, right=True)
        widths = torch.tensor([part.shape[1] for part in values], device=x.device)
        return ranks.T, present.repeat_interleave(widths, 1)


def side_by_side(values: Sequence[Tensor], present: Tensor) -> Tensor:
    """Joins each modality's present rows into one row per sample, with zeros where it is absent."""
    widths = [x.shape[1] for x in values]
    joint = values[0].new_zeros(len(present), sum(widths))
    for columns, x, has in zip(joint.split(widths, 1), values, present.T):
        columns[has] = x
    return joint


def _quantiles(x: Tensor) -> Tensor:
    ordered = subsample(x, MAX_ROWS).T.sort().values
    return ordered[:, ((torch.arange(QUANTILES) + 0.5) * len(ordered.T) / QUANTILES).long()]
