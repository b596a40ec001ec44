"""Residual channel-attention decoders, one per modality."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.nn.grouped_linear import GroupedLinear


class AttentionDecoder(nn.Module):
    r"""Corrects transferred features with a group of residual channel-attention blocks.

    .. math::
        v = \mathrm{Conv}(\mathrm{ReLU}(\mathrm{Conv}(x))), \qquad
        x' = x + v \odot \sigma(W_2 \mathrm{ReLU}(W_1 \mathrm{mean}_t\, v))

    The group adds its input to the result of the blocks and one convolution, and sits between two
    1x1 convolutions. Their result is added to the input, so a new decoder passes the transfer on.

    Args:
        num_modalities: The number of decoders.
        channels: The width of the input and output.
        blocks: The number of blocks.
        temporal: Whether convolutions span three time steps rather than one.
        reduction: How many times narrower the attention is than the channels.

    Shapes:
        The input and output are ``[modalities, rows, steps, channels]``.
    """

    def __init__(
        self, num_modalities: int, channels: int, blocks: int = 1, temporal: bool = True, reduction: int = 16
    ) -> None:
        super().__init__()
        self.entry = GroupedLinear(num_modalities, channels, channels)
        self.group = nn.Sequential(
            *(_Block(num_modalities, channels, temporal, reduction) for _ in range(blocks)),
            _convolution(num_modalities, channels, temporal),
        )
        self.exit = GroupedLinear(num_modalities, channels, channels, gain=0.1)

    def forward(self, x: Tensor) -> Tensor:
        h = self.entry(x)
        return x + self.exit(h + self.group(h))


class _Block(nn.Module):
    def __init__(self, groups: int, channels: int, temporal: bool, reduction: int) -> None:
        super().__init__()
        narrow = max(1, channels // reduction)
        self.body = nn.Sequential(
            _convolution(groups, channels, temporal), nn.ReLU(), _convolution(groups, channels, temporal)
        )
        self.gate = nn.Sequential(
            GroupedLinear(groups, channels, narrow),
            nn.ReLU(),
            GroupedLinear(groups, narrow, channels),
            nn.Sigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        v = self.body(x)
        return x + v * self.gate(v.mean(2, keepdim=True))


class _Window(nn.Module):
    """Sets each step beside its two neighbours, which turns a linear layer into a convolution."""

    def forward(self, x: Tensor) -> Tensor:
        padded = F.pad(x, (0, 0, 1, 1))
        return torch.cat([padded[:, :, :-2], x, padded[:, :, 2:]], -1)


def _convolution(groups: int, channels: int, temporal: bool) -> nn.Module:
    if temporal:
        return nn.Sequential(_Window(), GroupedLinear(groups, 3 * channels, channels))
    return GroupedLinear(groups, channels, channels)
