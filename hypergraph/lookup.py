"""Translation between the user's names and a graph's numbers, and the indexes behind look-ups."""

from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from torch_geometric.data import Batch, Data

from hypergraph.patterns import contains, groups
from hypergraph.relations.incidence import Incidence

Modalities = str | int | Iterable[str]
"""A block or a pattern: ``"a+b"``, ``["a", "b"]``, or its row in the graph's ``blocks`` or ``patterns``.

Wherever a block is asked for, the name of one of the user's relations serves too.
"""


class Band(NamedTuple):
    """Samples that are joined to one sample in one way.

    Attributes:
        block: The number of the block or relation.
        name: Its name, with that of the hyperedge if it is the user's.
        members: The other samples, nearest first in a block.
        distance: Their distances; NaN in a relation.
    """

    block: int
    name: str
    members: np.ndarray
    distance: np.ndarray


def check_count(name: str, value: Any, least: int = 1) -> None:
    """Raises a ValueError unless an argument is an integer of at least ``least``."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")


class Lookup:
    """NumPy views of a graph. Indexes are built on first use; after that a look-up costs what it returns.

    The user's relations are numbered on from the blocks, and their hyperedges from the k-NN ones.
    """

    def __init__(self, graph: Data) -> None:
        if isinstance(graph, Batch):
            raise ValueError("a batch cannot be explored: take one graph out of it, as in batch[0]")
        self.names = np.array(graph.modality_names, dtype=object)
        self.ids = pd.RangeIndex(graph.num_nodes, name="id") if graph.ids is None else graph.ids
        self.patterns, self.blocks = graph.patterns.cpu().numpy(), graph.blocks.cpu().numpy()
        self.node_type = graph.node_type.cpu().numpy()
        self.centre, self.block = graph.hyperedge_centre.cpu().numpy(), graph.hyperedge_block.cpu().numpy()
        (self.source, self.target), self.edge_block, self.distance = (a.cpu().numpy() for a in graph.stars)
        self.links = graph.links
        self.classes = getattr(graph, "classes", [])
        self.codes = graph.y.cpu().numpy() if self.classes else np.full(len(self.ids), -1)
        self._labels = np.array([*self.classes, None], dtype=object)
        self._candidates: dict[int, np.ndarray] = {}

    @cached_property
    def pattern_names(self) -> np.ndarray:
        """Each pattern's modalities, joined by "+"."""
        return np.array(["+".join(self.names[mask]) or "(none)" for mask in self.patterns], dtype=object)

    @cached_property
    def block_names(self) -> np.ndarray:
        """Each block's modalities, joined by "+", and then the relations' names."""
        names = ["+".join(self.names[mask]) for mask in self.blocks]
        return np.array(
            names + [f"{name} (links)" if name in names else name for name in self.links], dtype=object
        )

    @cached_property
    def given(self) -> Incidence:
        """The hyperedges of the user's relations."""
        return Incidence.of(self.links.values(), len(self.ids))

    @cached_property
    def hyperedge_block(self) -> np.ndarray:
        """The block or relation of every hyperedge."""
        return np.concatenate([self.block, len(self.blocks) + self.given.relation])

    @cached_property
    def starts(self) -> np.ndarray:
        """Hyperedge ``h`` has the star edges ``starts[h] : starts[h + 1]``."""
        keys = self.target * len(self.blocks) + self.edge_block
        return np.append(np.searchsorted(keys, self.centre * len(self.blocks) + self.block), len(keys))

    @cached_property
    def hyperedges_by_member(self) -> sp.csr_array:
        """Row ``i`` marks the hyperedges that hold node ``i`` other than as their centre."""
        entries = np.ones(len(self.source), dtype=bool), self.source, self.starts
        return sp.csc_array(entries, shape=(len(self.ids), len(self.centre))).tocsr()

    @cached_property
    def hyperedges_by_block(self) -> list[np.ndarray]:
        """The hyperedges of each block and relation."""
        return groups(self.hyperedge_block, len(self.block_names))

    @cached_property
    def hyperedges_by_pattern(self) -> list[np.ndarray]:
        """The hyperedges centred on each pattern."""
        return groups(self.node_type[self.centre], len(self.patterns))

    @cached_property
    def nodes_by_pattern(self) -> list[np.ndarray]:
        """The nodes of each pattern."""
        return groups(self.node_type, len(self.patterns))

    def candidates(self, block: int) -> np.ndarray:
        """Returns the nodes that have every modality of a block, or a link in a relation."""
        if block not in self._candidates:
            if block < len(self.blocks):
                inside = contains(self.patterns, self.blocks[block])[self.node_type]
            else:
                inside = self.given.marks(block - len(self.blocks)).sum(axis=1)
            self._candidates[block] = np.flatnonzero(inside)
        return self._candidates[block]

    def centred_on(self, node: int) -> np.ndarray:
        """Returns the hyperedges whose centre is a node."""
        return np.arange(*np.searchsorted(self.centre, [node, node + 1]))

    def members(self, hyperedge: int) -> np.ndarray:
        """Returns the nodes of a hyperedge: of a k-NN one, the centre and then the nearest first."""
        if hyperedge >= len(self.centre):
            return self.given.members(hyperedge - len(self.centre))
        return np.append(self.centre[hyperedge], self.source[slice(*self.starts[hyperedge : hyperedge + 2])])

    def bands(self, node: int) -> list[Band]:
        """Returns the hyperedges that a node centres, and the user's that hold it.

        All its edges in one relation make one band.
        """
        bands = []
        for hyperedge in self.centred_on(node):
            block, edges = int(self.block[hyperedge]), slice(*self.starts[hyperedge : hyperedge + 2])
            bands.append(Band(block, self.block_names[block], self.source[edges], self.distance[edges]))
        fellows: dict[tuple[int, Any], list[np.ndarray]] = {}
        for hyperedge in self.given.holding(node):
            key = len(self.blocks) + int(self.given.relation[hyperedge]), self.given.names[hyperedge]
            fellows.setdefault(key, []).append(self.given.members(hyperedge))
        for (block, name), parts in fellows.items():
            members = np.setdiff1d(np.concatenate(parts), node)
            title = self.block_names[block] + ("" if name is None else f": {name}")
            bands.append(Band(block, title, members, np.full(len(members), np.nan, dtype=np.float32)))
        return bands

    def pair_counts(self, codes: np.ndarray, size: int, block: int | None = None) -> sp.csr_array:
        """Counts the pairs of a node (rows) and a neighbour (columns) by their codes, skipping code -1.

        The count is over one block or relation, or over all.
        """
        own, other = codes[self.target], codes[self.source]
        counted = (own >= 0) & (other >= 0) & (True if block is None else self.edge_block == block)
        ones = np.ones(np.count_nonzero(counted), dtype=np.int64)
        counts = sp.csr_array((ones, (own[counted], other[counted])), shape=(size, size))
        return counts + self.given.pair_counts(
            codes, size, None if block is None else block - len(self.blocks)
        )

    def labels(self, nodes: Any) -> Any:
        """Returns the nodes' labels, None where unknown."""
        return self._labels[self.codes[nodes]]

    def describe(self, nodes: np.ndarray) -> pd.DataFrame:
        """Returns the pattern and any label of the nodes, indexed by id."""
        table = pd.DataFrame({"pattern": self.pattern_names[self.node_type[nodes]]}, self.ids[nodes])
        if self.classes:
            table["label"] = pd.Series(self.labels(nodes), table.index, dtype=object)
        return table

    def node(self, sample: Any) -> int:
        """Returns the node of a sample, given by id or, in a graph without ids, by row number."""
        by_row = isinstance(self.ids, pd.RangeIndex)
        words = str(sample) if str(sample) in self.ids else str(sample).strip()
        key = int(words) if by_row and words.isdecimal() else words
        if key not in self.ids:
            known = f"rows run from 0 to {len(self.ids) - 1}" if by_row else f"ids look like {self.ids[0]!r}"
            raise ValueError(f"no sample {sample!r}: {known}")
        return self.ids.get_loc(key)

    def block_number(self, block: Modalities) -> int:
        """Returns a block's row in ``blocks``, or a relation's number after those."""
        return self._number("block", block, self._block_numbers)

    def pattern_number(self, pattern: Modalities) -> int:
        """Returns a pattern's row in ``patterns``."""
        return self._number("pattern", pattern, self._pattern_numbers)

    @cached_property
    def _block_numbers(self) -> dict[frozenset[str], int]:
        keys = [*(self.names[mask] for mask in self.blocks), *self.block_names[len(self.blocks) :, None]]
        return {frozenset(key): number for number, key in enumerate(keys)}

    @cached_property
    def _pattern_numbers(self) -> dict[frozenset[str], int]:
        return {
            frozenset(self.names[mask].tolist() or ["(none)"]): number
            for number, mask in enumerate(self.patterns)
        }

    def _number(self, kind: str, key: Any, numbers: dict[frozenset[str], int]) -> int:
        if isinstance(key, Integral):
            number = int(key)
        elif isinstance(key, str):
            number = numbers.get(frozenset([key]), numbers.get(frozenset(key.split("+")), -1))
        else:
            number = numbers.get(frozenset(key), -1) if isinstance(key, Iterable) else -1
        if not 0 <= number < len(numbers):
            raise ValueError(f"no {kind} {key!r} in this graph: {kind}_table() lists them")
        return number
