"""Self loops, which both back ends add as they read the edges."""

import torch
from torch import Tensor


def with_self_loops(edge_index: Tensor, own_source: int, num_dst: int) -> Tensor:
    """Appends an edge from source `own_source + i` to each target i that has none."""
    source, target = edge_index.long()
    own = (source == target + own_source).long()
    lacking = (target.new_zeros(num_dst).index_add_(0, target, own) == 0).nonzero().squeeze(1)
    return torch.stack([torch.cat([source, lacking + own_source]), torch.cat([target, lacking])])
