"""Whether having a modality says anything about a sample."""

from collections.abc import Sequence

import torch
from torch import Tensor

CHANCE_MARGIN = 3.0


def informative_presence(values: Sequence[Tensor], present: Tensor) -> Tensor:
    """For each modality, from 0 if it seems to be missing at random to 1 if it clearly is not.

    A test is ordered for patients who look ill, and that shows in their other modalities. So this compares
    their means with and without the modality, against chance. It reads no labels, which may be too few.

    Args:
        values: Each modality's present rows, centred, with a mean squared norm of 1.
        present: ``[N, modalities]``.
    """
    surprise, count = present.new_zeros(2, present.shape[1], dtype=torch.float32)
    for x, has in zip(values, present.T):
        flags = present[has].to(x)
        flags = flags - flags.mean(0)
        variance = flags.square().sum(0)
        surprise += (flags.T @ x).square().sum(1) / variance.clamp(min=1e-6)
        count += variance > 0
    return (1 - CHANCE_MARGIN * count.clamp(min=1) / surprise).clamp(min=0)
