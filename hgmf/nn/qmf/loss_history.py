"""The ranking loss, and the record of past losses that it needs."""

import torch
from torch import Tensor, nn


class LossHistory(nn.Module):
    """The mean unimodal loss of each training cell over its visits.

    A mean rather than a sum, since modality dropout and sampling visit cells unequally often.

    Args:
        num_rows: The number of training samples.
        num_modalities: The number of modalities.
    """

    mean: Tensor
    visits: Tensor

    def __init__(self, num_rows: int, num_modalities: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(num_rows, num_modalities))
        self.register_buffer("visits", torch.zeros(num_rows, num_modalities))

    @torch.no_grad()
    def forward(self, rows: Tensor, loss: Tensor, valid: Tensor) -> Tensor:
        """Records a visit, in training mode only, and returns the rows' histories scaled to [0, 1].

        Args:
            rows: ``[rows]``, the samples' identities.
            loss: ``[rows, modalities]``.
            valid: ``[rows, modalities]``, the cells that have a loss.
        """
        if self.training:
            visits, mean = self.visits[rows] + valid, self.mean[rows]
            self.mean[rows] = torch.where(valid, mean + (loss - mean) / visits, mean)
            self.visits[rows] = visits
        high = self.mean.amax(0)
        low = torch.where(self.visits > 0, self.mean, high).amin(0)
        return ((self.mean[rows] - low) / (high - low).clamp(min=1e-12)).clamp(min=0)


def ranking_loss(weight: Tensor, difficulty: Tensor, valid: Tensor, margin: bool = True) -> Tensor:
    r"""Asks that, of two samples, the one with the worse history has the lower weight.

    In each modality every valid row :math:`i` is paired with the next, :math:`j`, cyclically:

    .. math:: \max(0, \mathrm{sign}(\kappa_i - \kappa_j)(w_i - w_j) \pm |\kappa_i - \kappa_j|)

    Args:
        weight: ``[rows, modalities]``.
        difficulty: ``[rows, modalities]``, the scaled histories :math:`\kappa`.
        valid: ``[rows, modalities]``, the cells that take part.
        margin: Whether the gap is added, as a margin, or subtracted, as in the authors' code.

    Returns:
        The mean over each modality's pairs, ``[modalities]``.
    """
    count = valid.sum(0).clamp(min=1)
    partner = (~valid).byte().argsort(dim=0, stable=True).gather(0, valid.cumsum(0) % count)
    gap = difficulty - difficulty.gather(0, partner)
    slack = gap.abs() if margin else -gap.abs()
    hinge = (gap.sign() * (weight - weight.gather(0, partner)) + slack).relu()
    return hinge.masked_fill(~valid, 0).sum(0) / count
