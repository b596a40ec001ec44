"""What a relation does to its messages."""

import torch
from torch import Tensor, nn

GAIN_SPREAD = 0.1
GAIN_RATE = 4  # a gain may have to change sign, so a step of the optimiser moves it this much further


class Relations(nn.Module):
    """For each relation, gains and a shift for its messages, and an offset to the attention vectors.

    Args:
        count: The number of relations.
        out_channels: The width of a head.
        heads: The number of heads.
    """

    def __init__(self, count: int, out_channels: int, heads: int) -> None:
        super().__init__()
        if count < 1:
            raise ValueError(f"num_relations must be at least 1, not {count}")
        self.count = count
        self.gain = nn.Parameter(torch.empty(count, heads, out_channels))
        self.shift = nn.Parameter(torch.empty(count, heads, out_channels))
        self.att_offset = nn.Parameter(torch.empty(count, 4, heads, out_channels))

    def reset_parameters(self) -> None:
        """Draws gains that tell the relations apart, and clears the rest."""
        nn.init.normal_(self.gain, std=GAIN_SPREAD)
        nn.init.zeros_(self.shift)
        nn.init.zeros_(self.att_offset)

    def forward(self, x: Tensor, relation: Tensor) -> Tensor:
        """Turns each row `[N, H, C]` into its message along a relation."""
        gain = (1 + GAIN_RATE * self.gain).to(x.dtype).index_select(0, relation)
        return x * gain + self.shift.to(x.dtype).index_select(0, relation)
