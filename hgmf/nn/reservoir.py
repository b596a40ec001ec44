"""Bounded samples for the closed-form fitting that follows training."""

import torch
from torch import Tensor

MAX_ROWS = 2048
MAX_ELEMENTS = 2**23


class Reservoir:
    """A uniform sample, of bounded size, of the rows of a stream of batches.

    Attributes:
        columns: The kept rows of each tensor given to :meth:`add`, on the CPU and in random order.
            Empty until a row has been added.
    """

    def __init__(self) -> None:
        self.columns: list[Tensor] = []
        self._keys = torch.zeros(0)
        self._generator = torch.Generator().manual_seed(0)

    def add(self, *columns: Tensor) -> None:
        """Offers the rows of some row-aligned tensors."""
        if not len(columns[0]):
            return
        capacity = min(MAX_ROWS, max(64, MAX_ELEMENTS // sum(column[0].numel() for column in columns)))
        offered = [column.cpu() for column in columns]
        if self.columns:
            offered = [torch.cat(pair) for pair in zip(self.columns, offered)]
        keys = torch.cat([self._keys, torch.rand(len(columns[0]), generator=self._generator)])
        self._keys, kept = keys.topk(min(capacity, len(keys)))
        self.columns = [column[kept] for column in offered]
