"""Bounded random subsets of rows."""

import torch
from torch import Tensor


def subsample(x: Tensor, limit: int) -> Tensor:
    """At most ``limit`` rows, drawn at random, since a stride could fall in step with their order."""
    return x if len(x) <= limit else x[torch.randperm(len(x))[:limit].to(x.device)]
