"""The stored nodes in search space, and the rule that gives any row its hyperedges."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from hypergraph.patterns import find_patterns, queried_blocks
from hypergraph.samples.modality import Modality
from hypergraph.search.block_index import BlockIndex
from hypergraph.search.features import Features
from hypergraph.search.inverted_file import Cells

QUERY_CELLS = 1 << 24
MIN_BATCH = 8192
KEPT_CELLS = 1 << 25


class Attachment(NamedTuple):
    """Edges from stored nodes to the rows that queried them, sorted by row, block and distance.

    Attributes:
        edge_index: The stored node and the row of each edge, ``[2, E]``.
        edge_block: The block in which each edge was found.
        edge_distance: Its distance in that block, where 1 is the mean over random pairs.
    """

    edge_index: Tensor
    edge_block: Tensor
    edge_distance: Tensor


@dataclass
class GraphSearch:
    """Finds hyperedges among the stored nodes, for those nodes themselves or for new rows.

    Attributes:
        features: The stored nodes.
        blocks: The modalities of each block, ``[B, M]``.
        k: The size of a hyperedge, centre included.
        bounded: Whether a row queries one joint block, or all that it contains.
        cells: Per block, the cells of its approximate index, or None if it is searched exactly.
        groups: Each stored node's group, from 0, if a node must not meet its own.
    """

    features: Features
    blocks: np.ndarray
    k: int
    bounded: bool
    cells: list[Cells | None]
    groups: np.ndarray | None = None
    _indexes: dict[int, BlockIndex] = field(default_factory=dict, repr=False)

    def connect(self, distributed: bool) -> tuple[Attachment, Tensor, Tensor]:
        """Returns the stored nodes' edges, and the centre and block of each hyperedge.

        Indexes are kept for :meth:`attach` while they are small, and else dropped to keep memory low.
        """
        modalities = self.features.modalities
        queried = self._queried(modalities)
        results, cells = {}, 0
        for block, rows in queried.items():
            index = self._shared_index(block) if distributed else self.new_index(block)
            self.cells[block] = index.index.cells
            if distributed:
                share = np.array_split(rows, dist.get_world_size())[dist.get_rank()]
                shares: list[Any] = [None] * dist.get_world_size()
                dist.all_gather_object(shares, self._query(index, block, modalities, share, share))
                distances, nodes = zip(*shares)
                results[block] = np.concatenate(distances), np.concatenate(nodes)
            else:
                results[block] = self._query(index, block, modalities, rows, rows)
            cells += index.index.vectors.size
            if cells <= KEPT_CELLS:
                self._indexes[block] = index
            del index
        centres = np.concatenate([np.empty(0, dtype=np.int64), *queried.values()])
        blocks = np.repeat(np.fromiter(queried, np.int64), [len(rows) for rows in queried.values()])
        order = np.argsort(centres, kind="stable")
        edges = _assemble(len(modalities[0]), queried, results)
        return edges, torch.from_numpy(centres[order]), torch.from_numpy(blocks[order])

    def attach(self, X: Any, exclude: Any) -> Attachment:
        """Returns the edges of new rows. Each index is built on first use, and kept."""
        modalities = self.features.transform(X)
        count, stored = len(modalities[0]), len(self.features.modalities[0])
        exclude = np.full(count, -1) if exclude is None else np.asarray(exclude)
        if exclude.shape != (count,) or not ((exclude >= -1) & (exclude < stored)).all():
            raise ValueError(
                f"exclude needs one stored node (0 to {stored - 1}) or -1 for each of {count} rows"
            )
        queried = self._queried(modalities)
        results = {}
        for block, rows in queried.items():
            if block not in self._indexes:
                self._indexes[block] = self.new_index(block)
            results[block] = self._query(self._indexes[block], block, modalities, rows, exclude[rows])
        return _assemble(count, queried, results)

    def new_index(self, block: int) -> BlockIndex:
        """Builds the index of a block."""
        return BlockIndex(self.select(block, self.features.modalities), self.k, self.cells[block])

    def select(self, block: int, modalities: list[Modality]) -> list[Modality]:
        """Picks a block's modalities out of all of them."""
        return [modalities[column] for column in np.flatnonzero(self.blocks[block])]

    def _shared_index(self, block: int) -> BlockIndex:
        """Builds one and the same index on every rank: k-means may round differently on other machines."""
        index = self.new_index(block) if dist.get_rank() == 0 else None
        cells = [index.index.cells if index else None]
        dist.broadcast_object_list(cells)
        self.cells[block] = cells[0]
        return index or self.new_index(block)

    def _queried(self, modalities: list[Modality]) -> dict[int, np.ndarray]:
        """Returns the rows that query each block, for the blocks that have any."""
        patterns, types = find_patterns(np.column_stack([modality.present for modality in modalities]))
        queried = queried_blocks(patterns, self.blocks, self.bounded)
        return {block: np.flatnonzero(mask[types]) for block, mask in enumerate(queried) if mask.any()}

    def _query(
        self, index: BlockIndex, block: int, modalities: list[Modality], rows: np.ndarray, exclude: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        distance = np.empty((len(rows), index.index.k - 1), dtype=np.float32)
        nodes = np.empty(distance.shape, dtype=np.int32)
        # Only a large index gains from large batches. Small ones stay in the processor's cache.
        step = max(1, min(QUERY_CELLS // index.index.vectors.shape[1], max(MIN_BATCH, 10 * len(index.nodes))))
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            queries = index.embed(self.select(block, modalities), rows[part])
            distance[part], nodes[part] = index.search(queries, exclude[part], self.groups)
        return distance, nodes

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_indexes": {}}

    def state(self) -> dict[str, Any]:
        """Returns a tree for :func:`hypergraph.files.storage.write`."""
        tree = {name: getattr(self, name) for name in ("blocks", "k", "bounded", "cells", "groups")}
        return tree | {"features": self.features.state()}

    @classmethod
    def from_state(cls, tree: dict[str, Any]) -> Self:
        """Restores what :meth:`state` returned."""
        cells = [Cells(*block) if block else None for block in tree["cells"]]
        features = Features.from_state(tree["features"])
        return cls(features, tree["blocks"], tree["k"], tree["bounded"], cells, tree["groups"])


def _assemble(
    count: int, queried: dict[int, np.ndarray], results: dict[int, tuple[np.ndarray, np.ndarray]]
) -> Attachment:
    """Writes each block's results straight to their sorted places."""
    degree = np.zeros(count, dtype=np.int64)
    for block, rows in queried.items():
        degree[rows] += (results[block][1] >= 0).sum(axis=1)
    cursor = degree.cumsum() - degree
    edge_index = np.empty((2, degree.sum()), dtype=np.int64)
    edge_block = np.empty(degree.sum(), dtype=np.int64)
    edge_distance = np.empty(degree.sum(), dtype=np.float32)
    for block, rows in queried.items():
        distance, nodes = results.pop(block)
        found = nodes >= 0
        places = (cursor[rows, None] + np.arange(nodes.shape[1]))[found]
        counts = found.sum(axis=1)
        edge_index[0][places], edge_index[1][places] = nodes[found], np.repeat(rows, counts)
        edge_block[places], edge_distance[places] = block, distance[found]
        cursor[rows] += counts
    return Attachment(*map(torch.from_numpy, (edge_index, edge_block, edge_distance)))
