"""Edges in the order that the fused kernel walks, computed once per graph."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from xxhash import xxh3_128_digest

from hgmf.nn.conv.checks import check_range
from hgmf.nn.conv.jit import compiled
from hgmf.nn.conv.self_loops import with_self_loops


class SortedEdges(NamedTuple):
    """Edges by target, with each target's neighbours grouped by type.

    Attributes:
        edge_ptr: Where each target's edges start, `[N_dst + 1]`.
        edge_id: Each edge's column in `edge_index`, or beyond it for an added self loop.
        source: Each edge's source.
        group: Each edge's group, counted from 0 for each target.
        group_ptr: Where each target's groups start, `[N_dst + 1]`.
        group_type: The type of each group's sources.
        most_edges: The most edges that any target has.
        most_groups: The most groups that any target has.
    """

    edge_ptr: np.ndarray
    edge_id: np.ndarray
    source: np.ndarray
    group: np.ndarray
    group_ptr: np.ndarray
    group_type: np.ndarray
    most_edges: int
    most_groups: int

    def split(self, parts: int) -> list[tuple[int, int]]:
        """Cuts the targets into ranges of about equal work, whatever their degrees."""
        if parts == 1:
            return [(0, len(self.edge_ptr) - 1)]
        work = self.edge_ptr + self.group_ptr + np.arange(len(self.edge_ptr))
        cuts = np.searchsorted(work, work[-1] * np.arange(parts + 1) // parts).tolist()
        return list(zip(cuts, cuts[1:]))


_cache: WeakKeyDictionary[torch.UntypedStorage, tuple[tuple, SortedEdges]] = WeakKeyDictionary()


def sorted_edges(
    edge_index: Tensor, type_src: Tensor, num_dst: int, num_types: int, own_source: int | None = None
) -> SortedEdges:
    """Checks and sorts the edges, or returns the last result for this tensor if nothing has changed.

    An entry lives as long as the tensor's storage. It is verified by a digest of the contents, because
    torch's version counter misses writes made through NumPy, and inference tensors have none.
    """
    edges, types = edge_index.contiguous().numpy(), type_src.contiguous().numpy()
    digests = xxh3_128_digest(edges.data), xxh3_128_digest(types.data)
    key = *digests, edges.dtype, num_dst, num_types, own_source
    storage = edge_index.untyped_storage()
    entry = _cache.get(storage)
    if entry is None or entry[0] != key:
        check_range(edge_index[0], len(types), "edge_index[0]")
        check_range(edge_index[1], num_dst, "edge_index[1]")
        check_range(type_src, num_types, "node_type")
        if own_source is not None:
            edges = with_self_loops(torch.from_numpy(edges), own_source, num_dst).numpy()
        entry = _cache[storage] = key, _sort(edges.astype(np.int64, copy=False), types, num_dst, num_types)
    return entry[1]


def _sort(edges: np.ndarray, types: np.ndarray, num_dst: int, num_types: int) -> SortedEdges:
    degree = np.bincount(edges[1], minlength=num_dst)
    edge_ptr, group_ptr = np.append(0, degree.cumsum()), np.zeros(num_dst + 1, np.int64)
    edge_id = np.empty(edges.shape[1], np.uint64)
    source, group, group_type = (np.empty(edges.shape[1], np.uint32) for _ in range(3))
    arrays = edge_ptr, edge_id, source, group, group_ptr
    _count_and_group(edges, types, edge_ptr.copy(), np.full(num_types, -1), *arrays, group_type)
    most = int(degree.max(initial=0)), int(np.diff(group_ptr).max(initial=0))
    return SortedEdges(*arrays, group_type[: group_ptr[-1]].copy(), *most)


@compiled
def _count_and_group(
    edges: np.ndarray,
    types: np.ndarray,
    next_slot: np.ndarray,
    last_group: np.ndarray,
    edge_ptr: np.ndarray,
    edge_id: np.ndarray,
    source: np.ndarray,
    group: np.ndarray,
    group_ptr: np.ndarray,
    group_type: np.ndarray,
) -> None:
    """A stable counting sort by target; then groups are numbered as their types first appear."""
    for e in range(edges.shape[1]):
        slot = next_slot[edges[1, e]]
        next_slot[edges[1, e]] = slot + 1
        edge_id[slot], source[slot] = e, edges[0, e]
    count = 0
    for i in range(len(edge_ptr) - 1):
        first = count
        for e in range(edge_ptr[i], edge_ptr[i + 1]):
            q = types[source[e]]
            new = last_group[q] < first
            g = count if new else last_group[q]
            last_group[q], group_type[g], group[e] = g, q, g - first
            count += new
        group_ptr[i + 1] = count
