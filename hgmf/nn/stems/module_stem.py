"""A user's own network as a stem."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from hgmf.nn.encoders.encoding import Tokens
from hgmf.nn.stems.padding import masked


def module_tokens(module: nn.Module, x: Tensor) -> Tensor:
    """Runs a module and reads its output, or the first of several, as ``[rows, length, width]``."""
    output = module(x)
    if isinstance(output, Mapping):  # as the models of `transformers` return
        output = tuple(output.values())
    if isinstance(output, tuple | list) and output:
        output = output[0]
    if not isinstance(output, Tensor):
        raise ValueError(f"the module must return a tensor, not {type(output).__name__}")
    if output.dim() not in (2, 3, 4) or len(output) != len(x):
        raise ValueError(f"the module must return 2 to 4 axes, rows first, not {list(output.shape)}")
    if output.dim() == 4:
        return output.flatten(2).mT
    return output[:, None] if output.dim() == 2 else output


class ModuleStem(nn.Module):
    """Wraps any module, which never sees padding, an absent row or an empty batch.

    Args:
        module: Returns ``[rows, width]``, ``[rows, length, width]`` or ``[rows, width, height, breadth]``.
        width: The width of that output.
        channels: The width to which it is projected.
        dropout: The dropout rate before the projection.
        ragged: Whether the second axis of the input ends in padding: NaN, or -1 among token ids.
            The module is then called once for each length that occurs.
        window: If given, it reads a longer row in pieces of this length, whose tokens are joined.
    """

    def __init__(
        self,
        module: nn.Module,
        width: int,
        channels: int,
        dropout: float = 0.0,
        ragged: bool = False,
        window: int | None = None,
    ) -> None:
        super().__init__()
        self.module = module
        self.width = width
        self.ragged = ragged
        self.window = window
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, channels))

    def forward(self, x: Tensor) -> Tokens:
        if not len(x):
            states = torch.zeros(0, 1, self.width, device=x.device)
        elif self.ragged:
            states = self._by_length(x)
        else:
            states = self._run(x)
        mask = ~states.isnan().all(-1) if self.ragged else torch.ones_like(states[..., 0], dtype=torch.bool)
        return masked(self.output(masked(states, mask).states), mask)

    def _by_length(self, x: Tensor) -> Tensor:
        lengths = (~x[..., 0].isnan() if x.is_floating_point() else x >= 0).sum(1)
        outputs: dict[int, Tensor] = {}
        for length in lengths.unique().tolist():
            rows = (lengths == length).nonzero()[:, 0]
            pieces = x[rows, :length].split(self.window or length, dim=1)
            outputs.update(zip(rows.tolist(), torch.cat([self._run(piece) for piece in pieces], 1)))
        return pad_sequence([outputs[row] for row in range(len(x))], True, torch.nan)

    def _run(self, x: Tensor) -> Tensor:
        # Batch normalisation cannot train on a single row.
        self.module.train(self.training and len(x) > 1)
        return module_tokens(self.module, x)
