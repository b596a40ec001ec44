"""A small convolutional network for images."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Tokens


class ImageStem(nn.Module):
    """Three strided convolutions, pooled to ``grid`` by ``grid`` patch tokens.

    The input is ``[rows, 3, height, width]``, between 0 and 1. Rows never share statistics.
    """

    def __init__(self, channels: int, dropout: float = 0.0, grid: int = 3) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for before, after in pairwise((3, 16, 32, 64)):
            self.layers.extend([nn.Conv2d(before, after, 3, 2, 1), nn.GroupNorm(4, after), nn.GELU()])
        self.layers.append(nn.AdaptiveAvgPool2d(grid))
        self.position = nn.Parameter(torch.zeros(grid * grid, 64))
        self.output = nn.Sequential(nn.GELU(), nn.Dropout(dropout), nn.Linear(64, channels))

    def forward(self, x: Tensor) -> Tokens:
        states = self.output(self.layers(2 * x - 1).flatten(2).mT + self.position)
        return Tokens(states, states.new_ones(states.shape[:2], dtype=torch.bool))
