"""One linear layer per modality, applied in a single product."""

import torch
from torch import Tensor, nn


class GroupedLinear(nn.Module):
    """Independent linear maps, from ``[groups, ..., in_channels]`` to ``[groups, ..., out_channels]``.

    Args:
        groups: The number of maps.
        in_channels: The width of the input.
        out_channels: The width of the output.
        gain: The scale of the initial weights. With 0 the layer starts by returning zeros.
    """

    def __init__(self, groups: int, in_channels: int, out_channels: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(groups, in_channels, out_channels) * gain / in_channels**0.5)
        self.bias = nn.Parameter(torch.zeros(groups, 1, out_channels))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x.flatten(1, -2), self.weight).unflatten(1, x.shape[1:-1])
