"""Temporal convolution."""

import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Tokens
from hgmf.nn.stems.padding import masked, unpad


class ConvStem(nn.Module):
    """A convolution over time and two dilated residual ones, giving a token per step.

    The input is ``[rows, length, in_channels]``. Its trailing padding is NaN, and changes nothing.
    """

    def __init__(self, in_channels: int, channels: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.first = nn.Conv1d(in_channels, channels, 3, padding=1)
        self.rest = nn.ModuleList(nn.Conv1d(channels, channels, 3, padding=d, dilation=d) for d in (2, 4))
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tokens:
        steps, mask = unpad(x)
        keep = mask[:, None]
        states = self.first(steps.mT) * keep
        for conv in self.rest:
            states = (states + F.gelu(conv(F.gelu(states)))) * keep
        return masked(self.dropout(states.mT), mask)
