"""Canonical correlation analysis of many pairs of modalities at once."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

RIDGE = 2.0
MIN_ERRORS = 3.0
MAX_CORRELATION = 0.99


class Canonical(NamedTuple):
    """The canonical axes of each pair's two sides.

    Attributes:
        mean: ``[2, pairs, 1, rank]``.
        axes: ``[2, pairs, rank, rank]``.
    """

    mean: Tensor
    axes: Tensor

    @classmethod
    def fit(cls, sides: Tensor, weight: Tensor) -> Self:
        """Fits on whitened codes ``[2, pairs, rows, rank]``, whose rows have weights ``[pairs, rows]``."""
        rank = sides.shape[-1]
        count = weight.sum(1).clamp(min=1)[:, None, None]
        mean = weight[:, None] @ sides / count
        centred = (sides - mean) * (weight[..., None] / count).sqrt()
        identity = torch.eye(rank).to(sides)
        factor = torch.linalg.cholesky(centred.mT @ centred + (RIDGE * rank / count + 1e-3) * identity)
        whiten = torch.linalg.solve_triangular(factor, identity, upper=False).mT
        left, _, right = torch.linalg.svd(whiten[0].mT @ (centred[0].mT @ centred[1]) @ whiten[1])
        return cls(mean, whiten @ torch.stack([left, right.mT]))

    def variates(self, sides: Tensor) -> Tensor:
        """The canonical variates of some codes, in the same shape."""
        return (sides - self.mean) @ self.axes


def ratio_terms(variates: Tensor, weight: Tensor, groups: Tensor) -> Tensor:
    r"""The coefficients of :func:`log_ratio`, ``[2, pairs, rank]``, from held-out variates.

    If two variates :math:`u, v` of variance :math:`s` have correlation :math:`\rho`, the log ratio of their
    joint density to the product of their own is, up to a constant,

    .. math:: \frac{2 \rho u v - \rho^2 (u^2 + v^2)}{2 s (1 - \rho^2)}

    A correlation counts only if it is clear of its standard error, in which a group is one observation.
    """
    count = weight.sum(1, keepdim=True).clamp(min=1)
    variance = (weight[:, None] @ variates.square().mean(0))[:, 0] / count + 1e-6
    products = variates[0] * variates[1]
    covariance = (weight[:, None] @ products)[:, 0] / count
    deviations = weight[..., None] * (products - covariance[:, None])
    error = torch.zeros_like(deviations).index_add_(1, groups, deviations).square().sum(1).sqrt() / count
    correlation = (covariance / variance).clamp(max=MAX_CORRELATION) * (covariance > MIN_ERRORS * error)
    product = correlation / (variance * (1 - correlation.square()))
    return torch.stack([product, -product * correlation / 2])


def log_ratio(first: Tensor, second: Tensor, terms: Tensor) -> Tensor:
    """How much likelier two sides' variates are to share a sample than not, ``[pairs, rows]``."""
    product, square = terms[..., None]
    return ((first * second) @ product + (first.square() + second.square()) @ square)[..., 0]
