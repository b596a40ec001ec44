"""How much a cell looks like those seen in training."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers

MIN_ROWS = 20
MAX_RANK = 128
MIN_VARIANCE = 1e-3
FOLDS = 3
QUANTILE = 0.99


class Typicality(FittedBuffers):
    r"""A factor that is 1 for an ordinary row, and falls with the share of the row that is noise.

    White noise of variance :math:`\sigma^2` adds :math:`\sigma^2 \mathrm{tr}\, \Sigma^{-1}` to the squared
    Mahalanobis distance, so the distance in excess of the usual gives an estimate of it. The share of
    signal is then :math:`1 - \sigma^2 / s`, where the row's own variance :math:`s` counts for at most the
    usual variance plus :math:`\sigma^2`.

    A pretrained network does not keep noise white. Given the features of pure noise, the share of signal is
    also at most one less the row's likeness to them: Fisher's discriminant, 0 at the mean and 1 at the noise.

    The factor is a power of the share. The usual distance and likeness are high quantiles over
    held-out rows. Before fitting, the factor is 1.

    Args:
        power: That power.
        max_likeness: The usual likeness from which on likeness is ignored.

    Attributes:
        noise: The features of pure noise, ``[channels]``; empty unless they are set before fitting.
    """

    noise: Tensor
    mean: Tensor
    axes: Tensor
    variance: Tensor
    usual: Tensor

    def __init__(self, power: float = 2, max_likeness: float = 0.5) -> None:
        super().__init__("noise", "mean", "axes", "variance", "usual")
        self.power, self.max_likeness = power, max_likeness

    def fit(self, x: Tensor) -> None:
        """Fits on ``[rows, channels]`` in random order. Too few rows leave the factor at 1."""
        if len(x) < MIN_ROWS:
            return
        fold, noise = torch.arange(len(x)) % FOLDS, self.noise.to(x)
        held_out = [_Gaussian.fit(x[fold != k]).statistics(x[fold == k], noise) for k in range(FOLDS)]
        self.mean, self.axes, self.variance = (part.to(self.usual) for part in _Gaussian.fit(x))
        self.usual = torch.cat(held_out).quantile(QUANTILE, dim=0).to(self.usual)

    def forward(self, x: Tensor) -> Tensor:
        if not self.usual.numel():
            return x.new_ones(len(x))
        gaussian = _Gaussian(self.mean, self.axes, self.variance)
        distance, likeness = (gaussian.statistics(x, self.noise) - self.usual).relu().T
        noise = distance / (1 / self.variance).sum()
        total = (x - self.mean).square().mean(1).minimum(self.variance.mean() + noise)
        share = (1 - noise / total.clamp(min=1e-12)).relu()
        if self.usual[1] < self.max_likeness:  # otherwise noise cannot be told from the training rows
            share = share.minimum((1 - likeness / (1 - self.usual[1])).relu())
        return share**self.power


class _Gaussian(NamedTuple):
    """Probabilistic PCA. ``variance`` is that along each axis, and then along each other direction."""

    mean: Tensor
    axes: Tensor
    variance: Tensor

    @classmethod
    def fit(cls, x: Tensor) -> Self:
        mean, width = x.mean(0), x.shape[1]
        _, singular, vh = torch.linalg.svd(x - mean, full_matrices=False)
        spectrum = singular.square() / len(x)
        rank = min(MAX_RANK, len(x) // 4, width - 1)
        rest = (spectrum[rank:].sum() / (width - rank)).expand(width - rank)
        floor = MIN_VARIANCE * spectrum.sum() / width + 1e-8
        return cls(mean, vh[:rank].T.contiguous(), torch.cat([spectrum[:rank], rest]) + floor)

    def whiten(self, x: Tensor) -> Tensor:
        centred = x - self.mean
        scale = self.variance.rsqrt()
        return (
            centred * scale[-1]
            + (centred @ self.axes * (scale[: self.axes.shape[1]] - scale[-1])) @ self.axes.T
        )

    def statistics(self, x: Tensor, noise: Tensor) -> Tensor:
        """Each row's squared distance, and its likeness to ``noise``, which is 0 if that is empty."""
        white = self.whiten(x)
        direction = self.whiten(noise) if noise.numel() else torch.zeros_like(self.mean)
        return torch.stack(
            [white.square().sum(1), white @ direction / direction.square().sum().clamp(min=1e-12)], 1
        )
