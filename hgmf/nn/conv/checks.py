"""Index checks, which turn what would be a bad memory access into an error."""

import torch
from torch import Tensor


def check_range(index: Tensor, size: int, name: str) -> None:
    """Raises ValueError unless `index` holds integers from 0 to `size - 1`."""
    if index.is_floating_point() or index.dtype == torch.bool:
        raise ValueError(f"{name} must hold integers, not {index.dtype}")
    if index.numel():
        for value in map(int, torch.aminmax(index)):
            if not 0 <= value < size:
                raise ValueError(f"{name} holds {value}, outside the range [0, {size})")


@torch.library.custom_op("hgmf::checked_index", mutates_args=())
def checked_index(index: Tensor, size: int, name: str) -> Tensor:
    """Returns an int64 copy of `index` that passed `check_range`.

    As an operator with an output, the check stays in a compiled graph, ahead of every use of the index.
    """
    check_range(index, size, name)
    return index.to(torch.long, copy=True, memory_format=torch.contiguous_format)


@checked_index.register_fake
def _(index: Tensor, size: int, name: str) -> Tensor:
    return index.new_empty(index.shape, dtype=torch.long)
