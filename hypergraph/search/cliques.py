"""The published edges, HHᵀ, in which all members of a hyperedge are joined."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hypergraph.search.graph_search import Attachment, GraphSearch
from hypergraph.search.nearest import CHUNK_CELLS, pair_distances


def clique_edges(search: GraphSearch, incidence: sp.csc_array, hyperedge_block: Tensor) -> Attachment:
    """Joins all members of each hyperedge, every node to itself included.

    A pair is kept once, with the block in which it is closest of those that join it.
    """
    count = incidence.shape[0]
    found = []
    for block in hyperedge_block.unique().tolist():
        members = incidence[:, np.flatnonzero(hyperedge_block == block)]
        target, source = (members @ members.T).nonzero()
        if search.groups is not None:
            apart = (search.groups[source] != search.groups[target]) | (source == target)
            target, source = target[apart], source[apart]
        distance = _distances(search, block, source, target)
        found.append((target.astype(np.int64) * count + source, np.full(len(source), block), distance))
    pair, blocks, distance = map(np.concatenate, zip(*found))
    order = np.lexsort((distance, pair))
    order = order[np.diff(pair[order], prepend=-1) > 0]
    edge_index = np.stack([pair[order] % count, pair[order] // count])
    return Attachment(*map(torch.from_numpy, (edge_index, blocks[order], distance[order])))


def _distances(search: GraphSearch, block: int, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    index = search.new_index(block)
    vectors = index.embed(search.select(block, search.features.modalities), index.nodes)
    pairs = np.searchsorted(index.nodes, np.column_stack([source, target]))
    parts = np.array_split(pairs, 1 + len(pairs) * vectors.shape[1] // CHUNK_CELLS)
    return np.concatenate([pair_distances(vectors, vectors[part[:, 0]], part[:, 1:])[:, 0] for part in parts])
