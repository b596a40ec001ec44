"""This process's place among the ranks that share a fit. Unless that was asked for, it is the only one."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import torch.distributed as dist

T = TypeVar("T")
_shared = ContextVar("shared", default=False)


@contextmanager
def sharing(wanted: bool) -> Iterator[None]:
    """Shares the work of the block among the ranks of ``torch.distributed``, if that is wanted."""
    if wanted and not dist.is_initialized():
        raise ValueError("distributed=True needs torch.distributed.init_process_group to be called first")
    token = _shared.set(wanted)
    try:
        yield
    finally:
        _shared.reset(token)


def rank() -> int:
    """This process's number."""
    return dist.get_rank() if _shared.get() else 0


def world_size() -> int:
    """The number of processes."""
    return dist.get_world_size() if _shared.get() else 1


def from_first_rank(value: T) -> T:
    """The first rank's ``value``, on every rank."""
    box = [value]
    if _shared.get():
        dist.broadcast_object_list(box)
    return box[0]


def from_every_rank(value: T) -> list[T]:
    """Each rank's ``value``, on every rank."""
    values: list[Any] = [value] * world_size()
    if _shared.get():
        dist.all_gather_object(values, value)
    return values
