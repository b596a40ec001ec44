"""Bringing sequences of unequal length onto one time grid."""

import torch
from torch import Tensor


def resample(states: Tensor, mask: Tensor, steps: int) -> Tensor:
    """Averages each row over ``steps`` equal parts of its own length, whatever the padding.

    Args:
        states: ``[rows, length, channels]``; anything where ``mask`` is false.
        mask: ``[rows, length]``, true on a prefix of each row.
        steps: The length of the result, which may exceed a row's.

    Returns:
        ``[rows, steps, channels]``, zero for an empty row.

    Example:
        >>> states = torch.tensor([[[1.0], [3.0], [5.0], [7.0], [99.0]]])
        >>> resample(states, states[..., 0] < 99, 2).flatten()
        tensor([2., 6.])
    """
    states = states.masked_fill(~mask[..., None], 0)
    if not mask.shape[1]:
        return states.new_zeros(len(states), steps, states.shape[2])
    length = mask.sum(1)[:, None, None]
    edges = length * torch.arange(steps + 1, device=mask.device)[:, None]
    step = (edges // steps).clamp(max=mask.shape[1] - 1)
    index = step.expand(-1, -1, states.shape[2])
    unspent = (step + 1 - edges / steps).to(states)
    integral = states.cumsum(1).gather(1, index) - unspent * states.gather(1, index)
    return integral.diff(dim=1) * steps / length.clamp(min=1)


def mean_of_others(x: Tensor, weight: Tensor) -> Tensor:
    """For each modality, the weighted mean of the others; its own value where there is no other.

    Args:
        x: ``[modalities, rows, steps, channels]``, finite.
        weight: ``[modalities, rows]``, non-negative.
    """
    weight = weight[..., None, None]
    others = _sum_of_others(weight)
    return torch.where(others > 0, _sum_of_others(weight * x) / others.clamp(min=1e-12), x)


def _sum_of_others(x: Tensor) -> Tensor:
    """Adds prefix and suffix sums: subtracting from the total would lose small terms to rounding."""
    zero = torch.zeros_like(x[:1])
    return torch.cat([zero, x[:-1].cumsum(0)]) + torch.cat([x[1:].flip(0).cumsum(0).flip(0), zero])
