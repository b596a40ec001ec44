"""Batches of sequences, whose trailing padding is NaN."""

from torch import Tensor

from hgmf.nn.encoders.encoding import Tokens


def unpad(x: Tensor) -> Tokens:
    """Reads ``[rows, length, width]`` as tokens; ``[rows, width]`` is one token a row."""
    steps = x[:, None] if x.dim() == 2 else x
    mask = ~steps[..., 0].isnan()
    return masked(steps, mask)


def masked(states: Tensor, mask: Tensor) -> Tokens:
    """Tokens whose states are zero on padding."""
    return Tokens(states.masked_fill(~mask[..., None], 0), mask)
