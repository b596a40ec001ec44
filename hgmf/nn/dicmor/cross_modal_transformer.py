"""Attention from each sequence to the other modalities."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch_geometric.nn import PositionalEncoding

from hgmf.nn.dicmor.resample import mean_of_others, resample
from hgmf.nn.encoders.encoding import Tokens
from hgmf.nn.grouped_linear import GroupedLinear


class CrossModalTransformer(nn.Module):
    """Refines each sequence by pre-norm attention to itself and to the other modalities.

    Queries and keys lie on a common grid of ``steps`` parts of each row's length. The keys are the
    weighted mean of the other modalities, each projected in its own way, so the cost is linear in the
    number of modalities and in the length. The update of each part is added to the tokens within it.

    Args:
        sequences: For each modality, whether it is a sequence.
        channels: The width of the tokens.
        steps: The size of the grid.
        dropout: The dropout rate.
        heads: The most attention heads.
    """

    position: Tensor

    def __init__(
        self, sequences: Sequence[bool], channels: int, steps: int, dropout: float = 0.0, heads: int = 2
    ) -> None:
        super().__init__()
        self.queried = [m for m, sequence in enumerate(sequences) if sequence]
        self.keys = nn.Sequential(GroupedLinear(len(sequences), channels, channels), nn.LayerNorm(channels))
        heads = math.gcd(heads, channels)
        self.layers = nn.ModuleList(
            nn.TransformerDecoderLayer(
                channels, heads, 2 * channels, dropout, batch_first=True, norm_first=True
            )
            for _ in self.queried
        )
        self.gain = nn.Parameter(torch.full((len(self.queried), channels), 0.1))
        position = PositionalEncoding(channels + channels % 2)(torch.arange(steps))[:, :channels]
        self.register_buffer("position", position, persistent=False)

    def forward(self, tokens: Sequence[Tokens], weight: Tensor) -> list[Tokens]:
        """Returns new tokens with the same masks. ``weight``, ``[modalities, rows]``, scales the keys."""
        steps = len(self.position)
        grid = torch.stack([resample(*entry, steps) for entry in tokens])
        memory = mean_of_others(self.keys(grid), weight) + self.position
        refined = list(tokens)
        for m, layer, gain in zip(self.queried, self.layers, self.gain):
            states, mask = tokens[m]
            query = grid[m] + self.position
            update = gain * (layer(query, memory[m]) - query)
            part = (mask.cumsum(1) - 0.5) * steps / mask.sum(1, keepdim=True).clamp(min=1)
            update = update.gather(1, part.long().clamp(min=0)[..., None].expand_as(states))
            refined[m] = Tokens(states + update * mask[..., None], mask)
        return refined
