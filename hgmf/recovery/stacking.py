"""Weights that combine several regressions, for every subset of the modalities that they read."""

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers
from hgmf.recovery.ridge import bands

MIN_ROWS = 10
PRIOR_ROWS = 2.0


class Stacking(FittedBuffers):
    """For each subset of a few modalities and each band, least squares on held-out predictions.

    A subset learns from every row that has all of it, and its weights are drawn towards a plain mean.
    One that too few rows have gives up its last modalities, so the best should come first.

    Attributes:
        weights: ``[subsets, regressions, bands]``. Subset ``s`` holds modality ``k`` if bit ``k`` is set.
        errors: The root mean squared error that remains, ``[subsets, bands]``.
    """

    weights: Tensor
    errors: Tensor

    def __init__(self) -> None:
        super().__init__("weights", "errors")

    def fit(self, predictions: Tensor, needs: Tensor, has: Tensor, y: Tensor) -> None:
        """Fits the weights.

        Args:
            predictions: ``[rows, regressions, components]``, zero where a regression lacks its modalities.
            needs: What each regression reads, ``[regressions, modalities]``.
            has: ``[rows, modalities]``.
            y: ``[rows, components]``.
        """
        count, band = len(needs), bands(y).double()
        member = _usable_subsets(has)
        rows = covers(member, has).double()
        columns = torch.cat([predictions, y[:, None]], 1).double()
        products = torch.stack([columns[..., own] @ columns[..., own].mT for own in band.T.bool()], 1)
        moments = torch.einsum("sn,nbpq->sbpq", rows, products)

        inside = covers(needs, member).T[:, None, :, None].double()
        prior = (PRIOR_ROWS * y.double().square().mean(0) @ band + 1e-9)[:, None, None]
        gram = inside * moments[..., :count, :count] * inside.mT
        equal = inside / inside.sum(2, keepdim=True).clamp(min=1)
        aim = inside * moments[..., :count, count:] + prior * equal
        weights = torch.linalg.solve(gram + prior * torch.eye(count).to(gram), aim)

        residual = torch.cat([weights, -weights.new_ones(*weights.shape[:2], 1, 1)], 2)
        squares = (residual.mT @ moments @ residual)[..., 0, 0] / rows.sum(1, keepdim=True) / band.sum(0)
        self.weights = weights[..., 0].mT.to(y).contiguous()
        self.errors = squares.clamp(min=1e-12).sqrt().to(y)

    def forward(self, predictions: Tensor, has: Tensor) -> tuple[Tensor, Tensor]:
        """The combined prediction and its expected error, each ``[rows, components]``."""
        subset, band = (has * _bits(has)).sum(1), bands(predictions)
        return (predictions * (self.weights[subset] @ band.T)).sum(1), self.errors[subset] @ band.T


def _bits(has: Tensor) -> Tensor:
    return 2 ** torch.arange(has.shape[1], device=has.device)


def covers(member: Tensor, has: Tensor) -> Tensor:
    """Whether each row has all of each subset, ``[subsets, rows]``."""
    return member.float() @ (~has).float().T == 0


def _usable_subsets(has: Tensor) -> Tensor:
    """The modalities that each subset keeps, ``[subsets, modalities]``."""
    subsets = torch.arange(2 ** has.shape[1], device=has.device)
    member = subsets[:, None] & _bits(has) > 0
    for last in reversed(range(has.shape[1])):
        member[covers(member, has).sum(1) < MIN_ROWS, last] = False
    return member
