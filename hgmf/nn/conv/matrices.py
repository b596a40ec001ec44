"""The input projections, whose widths may be left to the first call."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import UninitializedParameter, is_lazy
from torch_geometric.nn.inits import glorot


class Matrices(nn.ParameterList):
    """One parameter `[*shape, width]` for each width. A width of -1 is read from the first input."""

    def __init__(self, shape: tuple[int, ...], widths: Iterable[int]) -> None:
        super().__init__(
            UninitializedParameter() if width == -1 else nn.Parameter(torch.empty(*shape, width))
            for width in widths
        )
        self.shape = shape

    def reset_parameters(self) -> None:
        """Draws afresh those whose width is known."""
        for matrix in self:
            if not is_lazy(matrix):
                glorot(matrix)

    def materialize(self, nodes: list[tuple[Tensor, Tensor]]) -> None:
        """Gives each type that lacks a width that of the first `(x, node_type)` in which it occurs."""
        for k, matrix in enumerate(self):
            if isinstance(matrix, UninitializedParameter):
                x = next((x for x, node_type in nodes if (node_type == k).any()), nodes[0][0])
                matrix.materialize((*self.shape, x.size(1)))
                glorot(matrix)

    def _save_to_state_dict(self, destination: dict, prefix: str, keep_vars: bool) -> None:
        for k, matrix in enumerate(self):
            destination[f"{prefix}{k}"] = matrix if keep_vars or is_lazy(matrix) else matrix.detach()

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *others: Any) -> None:
        for k, matrix in enumerate(self):
            saved = state_dict.get(f"{prefix}{k}")
            if isinstance(matrix, UninitializedParameter) and saved is not None and not is_lazy(saved):
                matrix.materialize(saved.shape)
        super()._load_from_state_dict(state_dict, prefix, *others)
