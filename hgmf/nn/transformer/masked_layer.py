"""A transformer layer with an additive attention mask."""

import torch.nn.functional as F
from torch import Tensor, nn


class MaskedLayer(nn.Module):
    r"""A pre-norm layer whose attention is :math:`\mathrm{softmax}(QK^T / \sqrt{d} + A)\,V`.

    Attention is the only step that mixes tokens, so :math:`A_{ij} = -\infty` hides token j from token i.
    """

    def __init__(self, channels: int, heads: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, 3 * channels))
        self.mix = nn.Linear(channels, channels)
        self.feed = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, 2 * channels),
            nn.GELU(),
            nn.Linear(2 * channels, channels),
            nn.Dropout(dropout),
        )

    def forward(self, x: Tensor, bias: Tensor, keep: int | None = None) -> Tensor:
        """Updates tokens.

        Args:
            x: ``[rows, length, channels]``.
            bias: :math:`A`, ``[rows, length, length]``, with a finite entry for every query.
            keep: If given, only this many leading tokens are updated and returned.
        """
        query, key, value = self.project(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(query[:, :, :keep], key, value, bias[:, None, :keep])
        x = x[:, :keep] + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.feed(x)
