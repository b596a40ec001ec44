"""The stem for vectors and for frozen features."""

from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Tokens
from hgmf.nn.stems.padding import masked, unpad


class VectorStem(nn.Module):
    """A two-layer perceptron on a vector ``[rows, in_channels]``, or on each of a row's tokens."""

    def __init__(self, in_channels: int, channels: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(in_channels, channels), nn.GELU(), nn.Dropout(dropout), nn.Linear(channels, channels)
        )

    def forward(self, x: Tensor) -> Tokens:
        states, mask = unpad(x)
        return masked(self.layers(states), mask)
