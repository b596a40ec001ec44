"""A bidirectional LSTM."""

import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Tokens
from hgmf.nn.stems.padding import masked, unpad


class LSTMStem(nn.Module):
    """A bidirectional LSTM, giving a token per step.

    The input is ``[rows, length, in_channels]``. Its trailing padding is NaN, and changes nothing:
    the backward direction starts at each row's own last step.
    """

    def __init__(self, in_channels: int, channels: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.forwards = nn.LSTM(in_channels, channels - channels // 2, batch_first=True)
        self.backwards = nn.LSTM(in_channels, channels // 2, batch_first=True)
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(channels, channels))

    def forward(self, x: Tensor) -> Tokens:
        steps, mask = unpad(x)
        time = torch.arange(mask.shape[1], device=x.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - time, time)[..., None]
        behind = self.backwards(steps.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
        return masked(self.output(torch.cat([self.forwards(steps)[0], behind], -1)), mask)
