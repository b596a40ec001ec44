"""The metric in which a kernel compares rows."""

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers
from hgmf.nn.subsample import subsample

MAX_FIT_ROWS = 20_000
MIN_SHARE = 0.005


class Whitening(FittedBuffers):
    """Centres, evens out the leading principal axes, and scales to a mean squared norm of 1.

    Telling ``rank`` classes apart takes about as many directions, so an axis of variance ``s`` is divided by
    ``sqrt(s + t)``, where ``t`` is the variance of axis number ``rank``. Lesser axes keep their proportions.
    """

    centre: Tensor
    matrix: Tensor

    def __init__(self) -> None:
        super().__init__("centre", "matrix")

    def fit(self, x: Tensor, rank: int) -> None:
        """Fits on ``[rows, channels]``, without labels. A ``rank`` of 0 leaves the proportions alone."""
        x = subsample(x, MAX_FIT_ROWS)
        self.centre = x.mean(0)
        x = x - self.centre
        # In single precision, LAPACK fails on some matrices with many equal eigenvalues.
        variance, axes = (part.to(x) for part in torch.linalg.eigh((x.T @ x / len(x)).double()))
        variance = variance.clamp(min=0)
        level = max(float(variance[-min(rank, len(variance))]), MIN_SHARE * float(variance.sum()), 1e-12)
        if not rank:
            level = max(1e3 * float(variance[-1]), 1e-12)
        spread = (variance / (variance + level)).sum().clamp(min=1e-6)
        self.matrix = (axes / ((variance + level) * spread).sqrt()).contiguous()

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.centre) @ self.matrix
