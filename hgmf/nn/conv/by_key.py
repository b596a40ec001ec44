"""Applies a different matrix to each kind of row."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor


def map_by_key(x: Tensor, key: Tensor, size: int, function: Callable[[int, Tensor], Tensor]) -> Tensor:
    """Calls `function(k, x[key == k])` for each k below `size`, and returns the rows in their first order."""
    order = key.argsort(stable=True)
    counts = key.new_zeros(size).index_add_(0, key, torch.ones_like(key))  # unlike bincount, of known length
    parts = x.index_select(0, order).split(counts.tolist())
    out = torch.cat([function(k, part) for k, part in enumerate(parts)])
    return out.index_select(0, order.argsort())


def typed_linear(x: Tensor, node_type: Tensor, matrices: Sequence[Tensor]) -> Tensor:
    """Multiplies each row by its type's matrix `[out, width]`, never reading columns past that width."""

    def multiply(k: int, rows: Tensor) -> Tensor:
        width, columns = matrices[k].size(1), x.size(1)
        if width > columns:
            torch._check_value(
                rows.size(0) == 0, lambda: f"x has {columns} columns, but nodes of type {k} need {width}"
            )
        return rows[:, :width] @ matrices[k][:, :columns].T

    return map_by_key(x, node_type, len(matrices), multiply)
