"""Pretrained models as functions from a batch to tokens, the first of which sums up the row."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Tokens
from hgmf.nn.stems.padding import masked


class TextBackbone(nn.Module):
    """From token ids ``[rows, length]``, padded with -1, to the mean token and then every token."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor) -> Tokens:
        mask = ids >= 0
        states = self.model(input_ids=ids.clamp(min=0), attention_mask=mask.long()).last_hidden_state
        words = masked(states, mask)
        summary = F.normalize(words.pooled(), dim=-1) * math.sqrt(states.shape[-1])
        return Tokens(torch.cat([summary[:, None], words.states], 1), F.pad(mask, (1, 0), value=True))


class ImageBackbone(nn.Module):
    """From images ``[rows, 3, size, size]``, between 0 and 1, to a summary and then a grid of patches.

    The summary is the model's class token where it has one, and otherwise the mean patch.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, model: nn.Module, mean: Sequence[float], std: Sequence[float], grid: int) -> None:
        super().__init__()
        self.model = model
        self.grid = grid
        self.register_buffer("mean", torch.tensor(mean).view(-1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(-1, 1, 1))

    def forward(self, pixels: Tensor) -> Tokens:
        states = self.model(pixel_values=(pixels - self.mean) / self.std).last_hidden_state
        if states.dim() == 4:
            patches, summary = states, states.mean((2, 3))
        else:
            side = math.isqrt(states.shape[1])
            patches = states[:, -side * side :].mT.unflatten(2, (side, side))
            summary = states[:, 0] if states.shape[1] > side * side else states.mean(1)
        states = torch.cat([summary[:, None], F.adaptive_avg_pool2d(patches, self.grid).flatten(2).mT], 1)
        return Tokens(states, states.new_ones(states.shape[:2], dtype=torch.bool))
