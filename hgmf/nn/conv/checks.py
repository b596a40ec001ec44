"""Checks of the input, which turn what would be a bad memory access into an error, and of the context."""

import torch
from torch import Tensor
from torch.autograd import forward_ad


def check_range(index: Tensor, size: int, name: str) -> None:
    """Raises ValueError unless `index` holds integers from 0 to `size - 1`."""
    if index.is_floating_point() or index.dtype == torch.bool:
        raise ValueError(f"{name} must hold integers, not {index.dtype}")
    if index.numel():
        for value in map(int, torch.aminmax(index)):
            if not 0 <= value < size:
                raise ValueError(f"{name} holds {value}, outside the range [0, {size})")


def checked_index(index: Tensor, size: int, name: str) -> Tensor:
    """Returns `index` as int64, once it has passed `check_range`."""
    if torch.compiler.is_compiling():
        return _checked_copy(index, size, name)
    check_range(index, size, name)
    return index.long()


@torch.library.custom_op("hgmf::checked_index", mutates_args=())
def _checked_copy(index: Tensor, size: int, name: str) -> Tensor:
    """As an operator with an output, the check stays in a compiled graph, ahead of every use of the index."""
    check_range(index, size, name)
    return index.to(torch.long, copy=True, memory_format=torch.contiguous_format)


@_checked_copy.register_fake
def _(index: Tensor, size: int, name: str) -> Tensor:
    return index.new_empty(index.shape, dtype=torch.long)


def check_shape(tensor: Tensor, name: str, shape: tuple, reason: str) -> None:
    """Raises ValueError unless the tensor has this shape."""
    if tensor.shape != shape:
        raise ValueError(f"{name} has shape {list(tensor.shape)}, but {reason}")


def check_pairs(index: Tensor, name: str) -> None:
    """Raises ValueError unless `index` has two rows."""
    if index.dim() != 2 or index.size(0) != 2:
        raise ValueError(f"{name} must have shape [2, E], not {list(index.shape)}")


def is_transformed() -> bool:
    """Whether `torch.func` or forward-mode autograd is at work. They follow plain torch operations only."""
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0
