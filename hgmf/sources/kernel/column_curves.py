"""A learnt space for the joint kernel, for narrow data with many labels."""

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers

MIN_LABELS = 4000
MAX_ROWS = 30_000
MAX_COLUMNS = 300
MAX_CURVES = 1024
QUANTILES = 255
PIECES = 12
PENALTY = 12.0
PRESENCE_WEIGHT = 0.5
CHUNK_ROWS = 4096


class ColumnCurves(FittedBuffers):
    """Bends and stretches each column by its effect on the target.

    A ridge regression adds up one piecewise linear curve per column, over the column's ranks. A row then
    becomes three parts: its values on those curves, its own values scaled by the size of each curve, and
    which modalities it has. So thresholds, and values that stand for a default, count in the distance.

    Attributes:
        quantiles: ``[columns, quantiles]``.
        curves: The value at each half rank, ``[columns, 2 * quantiles + 1, channels]``.
        scale: Multiplies each output column.
    """

    quantiles: Tensor
    curves: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__("quantiles", "curves", "scale")

    @staticmethod
    def suits(labels: int, columns: int, channels: int) -> bool:
        """Whether there are enough labels, and few enough curves."""
        return labels >= MIN_LABELS and columns <= MAX_COLUMNS and columns * channels <= MAX_CURVES

    def fit(self, x: Tensor, present: Tensor, widths: list[int], target: Tensor) -> None:
        """Fits on labelled rows, given as in :meth:`forward`, and their centred target."""
        known, columns = _known(present, widths), x.shape[1]
        ordered = x.masked_fill(~known, torch.inf).T.sort().values
        places = (torch.arange(QUANTILES, device=x.device) + 0.5) * known.sum(0)[:, None] / QUANTILES
        self.quantiles = ordered.gather(1, places.long()).nan_to_num(posinf=0)

        ramps = torch.linspace(0, PIECES, 2 * QUANTILES + 1)[:, None] - torch.arange(PIECES)
        ramps = (ramps.clamp(0, 1) - ramps.clamp(0, 1).mean(0)).to(x)  # [half ranks, pieces]
        size, ranks = columns * PIECES + len(widths), self._ranks(x)
        gram, moment = x.new_zeros(size, size), x.new_zeros(size, target.shape[1])
        for part in torch.arange(len(x), device=x.device).split(CHUNK_ROWS):
            features = torch.cat(
                [(ramps[ranks[part]] * known[part, :, None]).flatten(1), 4.0 * present[part]], 1
            )
            gram.addmm_(features.T, features)
            moment.addmm_(features.T, target[part])
        gram.diagonal().add_(PENALTY * columns)
        weights = torch.cholesky_solve(moment, torch.linalg.cholesky(gram))
        self.curves = ramps @ weights[: columns * PIECES].unflatten(0, (columns, PIECES))

        parts = (self._look_up(x) * known[..., None]).flatten(1), x, present.to(x)
        relevance = parts[0].var(0).view(columns, -1).sum(1) ** 0.25
        scales = [torch.ones_like(parts[0][0]), relevance, torch.ones_like(parts[2][0])]
        for part, scale, weight in zip(parts, scales, (1, 1, PRESENCE_WEIGHT)):
            scale *= weight / (part * scale).var(0).sum().clamp(min=1e-12).sqrt()
        scales[-1].clamp_(max=PRESENCE_WEIGHT)  # Flags that hardly vary would swamp the rest.
        self.scale = torch.cat(scales) / (2 + PRESENCE_WEIGHT**2) ** 0.5

    def forward(self, x: Tensor, present: Tensor, widths: list[int]) -> Tensor:
        """Maps the modalities side by side, each of its width, to rows of total variance about 1."""
        fixed = x.detach()
        shaped = self._look_up(fixed)
        if x.requires_grad:  # A curve is steps, so its gradient is that of its chord from zero.
            slope = (shaped - self._look_up(torch.zeros_like(fixed))) / fixed.masked_fill(fixed == 0, 1)[
                ..., None
            ]
            shaped = shaped + slope * (x - fixed)[..., None]
        return (
            torch.cat([(shaped * _known(present, widths)[..., None]).flatten(1), x, present], 1) * self.scale
        )

    def _look_up(self, x: Tensor) -> Tensor:
        return self.curves[torch.arange(len(self.curves), device=x.device), self._ranks(x)]

    def _ranks(self, x: Tensor) -> Tensor:
        """Twice each value's rank among the quantiles, with ties in the middle."""
        x = x.T.contiguous()
        return (torch.searchsorted(self.quantiles, x) + torch.searchsorted(self.quantiles, x, right=True)).T


def _known(present: Tensor, widths: list[int]) -> Tensor:
    return present.repeat_interleave(torch.tensor(widths, device=present.device), 1)
