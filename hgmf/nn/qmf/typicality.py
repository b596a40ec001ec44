"""How much a cell looks like those seen in training."""

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers

MIN_ROWS = 20
MAX_RANK = 128
QUANTILE = 0.99
SHARPNESS = 4
FOLDS = 3
MIN_VARIANCE = 1e-3


class Typicality(FittedBuffers):
    r"""A factor that is 1 for an ordinary row and falls to 0 as a row leaves the training distribution.

    With :math:`d` the squared Mahalanobis distance under probabilistic PCA, and :math:`d_0` a high
    quantile of :math:`d` over held-out rows, the factor is :math:`\min(1, d_0 / d)^4`.
    It is 1 before fitting.
    """

    mean: Tensor
    axes: Tensor
    variance: Tensor
    limit: Tensor

    def __init__(self) -> None:
        super().__init__("mean", "axes", "variance", "limit")

    def fit(self, x: Tensor) -> None:
        """Fits on ``[rows, channels]`` in random order. Too few rows leave the factor at 1."""
        if len(x) < MIN_ROWS:
            return
        fold = torch.arange(len(x)) % FOLDS
        held_out = [_distance(x[fold == k], *_principal_axes(x[fold != k])) for k in range(FOLDS)]
        self.mean, self.axes, self.variance = (part.to(self.limit) for part in _principal_axes(x))
        self.limit = torch.cat(held_out).quantile(QUANTILE).clamp(min=1).to(self.limit)

    def forward(self, x: Tensor) -> Tensor:
        if not self.limit.numel():
            return x.new_ones(len(x))
        distance = _distance(x, self.mean, self.axes, self.variance)
        return (self.limit / distance.clamp(min=self.limit)) ** SHARPNESS


def _principal_axes(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The mean, the leading axes, and the variance along each followed by that of all other directions."""
    mean = x.mean(0)
    _, singular, vh = torch.linalg.svd(x - mean, full_matrices=False)
    spectrum = singular.square() / len(x)
    rank = min(MAX_RANK, len(x) // 4, x.shape[1])
    rest = spectrum[rank:].sum(0, keepdim=True) / max(1, x.shape[1] - rank)
    floor = MIN_VARIANCE * float(spectrum.sum() / x.shape[1]) + 1e-8
    return mean, vh[:rank].T, torch.cat([spectrum[:rank], rest]) + floor


def _distance(x: Tensor, mean: Tensor, axes: Tensor, variance: Tensor) -> Tensor:
    along = (x - mean) @ axes
    across = (x - mean - along @ axes.T).square().sum(1, keepdim=True)
    return (torch.cat([along.square(), across], 1) / variance).sum(1)
