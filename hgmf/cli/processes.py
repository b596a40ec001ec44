"""Running under ``torchrun``."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


def is_first_process() -> bool:
    """Whether this is the process that prints and writes."""
    return not under_torchrun() or int(os.environ["RANK"]) == 0


@contextmanager
def process_group(device: str) -> Iterator[str]:
    """Joins the other processes, if there are any, and yields this one's device."""
    if not under_torchrun():
        yield device
        return
    import torch
    import torch.distributed as dist

    from hgmf.settings import check_device

    on_gpu = device.startswith("cuda")
    if on_gpu:
        device = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
        torch.cuda.set_device(check_device(device))
    if dist.is_initialized():  # A program that calls main() has a group of its own.
        yield device
        return
    dist.init_process_group("nccl" if on_gpu else "gloo")
    try:
        yield device
    finally:
        dist.destroy_process_group()


def under_torchrun() -> bool:
    """Whether torchrun started this process, as one of those that share a fit."""
    return "RANK" in os.environ and "WORLD_SIZE" in os.environ
