"""What recovery regresses on, and what it regresses."""

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers
from hgmf.nn.subsample import subsample

JITTER = 1e-4


class PrincipalAxes(FittedBuffers):
    """Scores on the leading principal axes, scaled to a mean squared norm of 1."""

    mean: Tensor
    axes: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__("mean", "axes", "scale")

    def fit(self, x: Tensor, rank: int) -> Tensor:
        """Fits at most ``rank`` axes to ``[rows, columns]``, and returns the scores."""
        self.mean = x.mean(0)
        centred = x - self.mean
        _, singular, axes = torch.svd_lowrank(centred, min(rank, *x.shape), niter=1)
        self.axes = axes.contiguous()
        self.scale = (singular.square().sum() / len(x)).sqrt().clamp(min=1e-6)
        return self(x)

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) @ self.axes / self.scale

    def inverse(self, scores: Tensor) -> Tensor:
        """The columns that some scores stand for."""
        return self.scale * scores @ self.axes.T + self.mean


class KernelFeatures(FittedBuffers):
    """Features whose inner product is a Gaussian kernel, by Nyström's method, plus a linear one.

    Inputs should have a mean squared norm near 1. The linear part reads them clipped to the training range.

    Args:
        gamma: The Gaussian kernel is ``exp(-gamma * squared distance)``.
        linear: The weight of the linear kernel.
    """

    bounds: Tensor
    landmarks: Tensor
    basis: Tensor

    def __init__(self, gamma: float, linear: float) -> None:
        super().__init__("bounds", "landmarks", "basis")
        self.gamma, self.linear = gamma, linear

    def fit(self, x: Tensor, landmarks: int) -> Tensor:
        """Picks at most so many landmarks among ``[rows, channels]``, and returns the features."""
        self.bounds, self.landmarks = torch.stack(x.aminmax(dim=0)), subsample(x, landmarks).clone()
        power, vectors = torch.linalg.eigh(self._kernel(self.landmarks).double())
        kept = power > JITTER
        self.basis = (vectors[:, kept] / power[kept].sqrt()).to(x).contiguous()
        return self(x)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.linear**0.5 * x.clamp(*self.bounds), self._kernel(x) @ self.basis], 1)

    def _kernel(self, x: Tensor) -> Tensor:
        squares = x.square().sum(1, keepdim=True) + self.landmarks.square().sum(1) - 2 * x @ self.landmarks.T
        return (-self.gamma * squares).exp()
