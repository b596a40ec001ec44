"""Pretrained models as functions from a batch to tokens, the first of which sums up the row."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Tokens
from hgmf.nn.stems.padding import masked

WINDOWS_AT_A_TIME = 32


def _weighted_mean(words: Tokens) -> Tensor:
    weights = words.mask.cumsum(1) * words.mask
    return (words.states * weights[..., None]).sum(1) / weights.sum(1, keepdim=True)


# From a window's tokens, and the model's whole output, to one vector. Named as in sentence-transformers.
POOLINGS: dict[str, Callable[[Tokens, Any], Tensor]] = {
    "mean": lambda words, _: words.pooled(),
    "cls": lambda words, _: words.states[:, 0],
    "max": lambda words, _: words.states.masked_fill(~words.mask[..., None], -torch.inf).amax(1),
    "lasttoken": lambda words, _: words.states[torch.arange(len(words.mask)), words.mask.sum(1) - 1],
    "weightedmean": lambda words, _: _weighted_mean(words),
    "pooler": lambda _, output: output.pooler_output,
}


class TextBackbone(nn.Module):
    """From token ids ``[rows, length]``, padded with -1, to a summary and then tokens.

    A long row is read window by window. Its summary is their mean, by length, and its tokens are those of
    the first window and then one for each other window.

    Args:
        model: The encoder.
        head: What follows the pooling, such as CLIP's projection.
        pooling: A key of ``POOLINGS``.
        window: The length of the windows that the ids hold end to end; ``None`` if there is only one.
        fill: For a model that was trained on full windows with no mask, the id that fills them.
    """

    def __init__(
        self, model: nn.Module, head: nn.Module, pooling: str, window: int | None, fill: int | None
    ) -> None:
        super().__init__()
        self.model, self.head = model, head
        self.pooling, self.window, self.fill = pooling, window, fill

    def forward(self, ids: Tensor) -> Tokens:
        window = self.window or ids.shape[1]
        window = min(window, ids.shape[1]) if self.fill is None else window
        windows = F.pad(ids, (0, -ids.shape[1] % window), value=-1).unflatten(1, (-1, window))
        sizes = (windows >= 0).sum(2)
        first, words = self._read(windows[:, 0])
        others, used = first.new_zeros(len(ids), sizes.shape[1] - 1, first.shape[1]), sizes[:, 1:] > 0
        if used.any():
            chunks = windows[:, 1:][used].split(WINDOWS_AT_A_TIME)
            others[used] = torch.cat([self._read(chunk)[0] for chunk in chunks])
        shares = sizes / sizes.sum(1, keepdim=True)
        summary = (torch.cat([first[:, None], others], 1) * shares[..., None]).sum(1)
        summary = F.normalize(summary, dim=-1) * math.sqrt(summary.shape[-1])
        mask = F.pad(torch.cat([words.mask, used], 1), (1, 0), value=True)
        return masked(torch.cat([summary[:, None], self.head(words.states), others], 1), mask)

    def _read(self, ids: Tensor) -> tuple[Tensor, Tokens]:
        mask = ids >= 0
        attention = mask.long() if self.fill is None else None
        output = self.model(input_ids=ids.masked_fill(~mask, self.fill or 0), attention_mask=attention)
        words = masked(output.last_hidden_state, mask)
        return self.head(POOLINGS[self.pooling](words, output)), words


class ImageBackbone(nn.Module):
    """From images ``[rows, 3, size, size]`` to a summary and then a grid of patches.

    Args:
        model: The encoder.
        head: What follows the pooling, such as CLIP's projection.
        pooler: Whether the summary is the model's own pooled output. If not, it is the class token where
            there is one, and otherwise the mean patch.
        mean: What is subtracted from each channel.
        std: What each is then divided by.
        grid: Patches are pooled to ``grid`` by ``grid`` tokens.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        model: Any,
        head: nn.Module,
        pooler: bool,
        mean: Sequence[float],
        std: Sequence[float],
        grid: int,
    ) -> None:
        super().__init__()
        self.model, self.head = model, head
        self.pooler, self.grid = pooler, grid
        self.shuffles = "noise" in inspect.signature(model.forward).parameters
        self.register_buffer("mean", torch.tensor(mean).view(-1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(-1, 1, 1))

    def forward(self, pixels: Tensor) -> Tokens:
        output = self.model(pixel_values=(pixels - self.mean) / self.std, **self._patch_order(pixels))
        states = output.last_hidden_state
        if states.dim() == 4:
            patches, summary = states, states.mean((2, 3))
        else:
            side = math.isqrt(states.shape[1])
            patches = states[:, -side * side :].mT.unflatten(2, (side, side))
            summary = states[:, 0] if states.shape[1] > side * side else states.mean(1)
        summary = output.pooler_output.flatten(1) if self.pooler else summary
        grid = F.adaptive_avg_pool2d(patches, self.grid).flatten(2).mT
        states = self.head(torch.cat([summary[:, None], grid], 1))
        return Tokens(states, states.new_ones(states.shape[:2], dtype=torch.bool))

    def _patch_order(self, pixels: Tensor) -> dict[str, Tensor]:
        """A masked autoencoder sorts its patches by noise: rising noise leaves them in place."""
        if not self.shuffles:
            return {}
        count = (pixels.shape[-1] // self.model.config.patch_size) ** 2
        return {"noise": torch.arange(count, device=pixels.device).expand(len(pixels), -1)}
