"""One modality's principal subspace, and how far a cell lies from the training cells."""

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers
from hgmf.nn.subsample import subsample

MAX_FIT_ROWS = 2000
MIN_ROWS = 20
ROWS_PER_AXIS = 4
MIN_VARIANCE = 0.02
WIDE = 12
QUANTILE = 0.99
DISTANCE_MARGIN = 2.0


class Subspace(FittedBuffers):
    """Probabilistic PCA, which gives each cell a short whitened code and a typicality.

    Typicality is 1 up to twice the Mahalanobis distance that training cells seldom pass, and falls as the
    inverse of the distance beyond. Values are first clipped to their column's training range, so that only
    damage to many columns counts. It is always 1 in a narrow modality.

    Attributes:
        bounds: Each column's training range.
        variance: That along each axis, and lastly along every other direction.
        limit: The squared distance up to which a cell is typical.
    """

    bounds: Tensor
    mean: Tensor
    axes: Tensor
    variance: Tensor
    limit: Tensor

    def __init__(self) -> None:
        super().__init__("bounds", "mean", "axes", "variance", "limit")

    def fit(self, x: Tensor, rank: int, held_out: Tensor) -> None:
        """Fits at most ``rank`` axes to ``[cells, columns]``. Too few cells leave it unfitted.

        New cells lie further out than fitted ones, so the ``held_out`` cells are first measured as new.
        """
        if len(x) < MIN_ROWS:
            return
        wide, usual = x.shape[1] >= WIDE, [x.new_ones(())]
        if wide and held_out.any() and (~held_out).sum() >= ROWS_PER_AXIS:
            self._fit_axes(x[~held_out], rank)
            usual.append(self._usual_distance(x[held_out]))
        self._fit_axes(x, rank)
        usual.append(self._usual_distance(x) if wide else x.new_tensor(torch.inf))
        self.limit = DISTANCE_MARGIN * torch.stack(usual).max()

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The codes, ``[cells, axes]``, and the typicalities, ``[cells]``."""
        if not self.limit.numel():
            return x[:, :0], x.new_ones(len(x))
        code, distance = self._project(x)
        return code, (self.limit / distance).clamp(max=1)

    def _fit_axes(self, x: Tensor, rank: int) -> None:
        x = subsample(x, MAX_FIT_ROWS)
        size, width = x.shape
        rank = min(rank, width, size // ROWS_PER_AXIS)
        self.bounds, self.mean = torch.stack(x.aminmax(dim=0)), x.mean(0)
        centred = x - self.mean
        _, singular, axes = torch.svd_lowrank(centred, rank, niter=1)
        leading, total = singular.square() / size, centred.square().sum() / size
        rest = (total - leading.sum()).clamp(min=0) / max(width - rank, 1)
        self.axes = axes.contiguous()
        self.variance = torch.cat([leading, rest[None]]) + MIN_VARIANCE * total / width + 1e-12

    def _usual_distance(self, x: Tensor) -> Tensor:
        return self._project(subsample(x, MAX_FIT_ROWS))[1].quantile(QUANTILE)

    def _project(self, x: Tensor) -> tuple[Tensor, Tensor]:
        centred = x.clamp(*self.bounds) - self.mean
        scores = centred @ self.axes
        code = scores / self.variance[:-1].sqrt()
        rest = (centred.square().sum(1) - scores.square().sum(1)).clamp(min=0)
        return code, code.square().sum(1) + rest / self.variance[-1]
