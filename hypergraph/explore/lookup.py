"""Translation between the user's names and a graph's numbers, and the indexes behind look-ups."""

from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from torch_geometric.data import Batch

from hypergraph.patterns import contains, groups

if TYPE_CHECKING:
    from hypergraph.hypernode_graph import HypernodeGraph

Modalities = str | int | Iterable[str]
"""A block or a pattern: ``"a+b"``, ``["a", "b"]``, or its row in the graph's ``blocks`` or ``patterns``."""


def check_count(name: str, value: Any, least: int = 1) -> None:
    """Raises a ValueError unless an argument is an integer of at least ``least``."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")


class Lookup:
    """NumPy views of a graph. Indexes are built on first use; after that a look-up costs what it returns."""

    def __init__(self, graph: "HypernodeGraph") -> None:
        if isinstance(graph, Batch):
            raise ValueError("a batch cannot be explored: take one graph out of it, as in batch[0]")
        self.names = np.array(graph.modality_names, dtype=object)
        self.ids = pd.RangeIndex(graph.num_nodes, name="id") if graph.ids is None else graph.ids
        self.patterns, self.blocks = graph.patterns.cpu().numpy(), graph.blocks.cpu().numpy()
        self.node_type = graph.node_type.cpu().numpy()
        self.centre, self.block = graph.hyperedge_centre.cpu().numpy(), graph.hyperedge_block.cpu().numpy()
        (self.source, self.target), self.edge_block, self.distance = (a.cpu().numpy() for a in graph.stars)
        self.classes = getattr(graph, "classes", [])
        self.codes = graph.y.cpu().numpy() if self.classes else np.full(len(self.ids), -1)
        self._labels = np.array([*self.classes, None], dtype=object)
        self._candidates: dict[int, np.ndarray] = {}

    @cached_property
    def pattern_names(self) -> np.ndarray:
        """Each pattern's modalities, joined by "+"."""
        return np.array(["+".join(self.names[mask]) for mask in self.patterns], dtype=object)

    @cached_property
    def block_names(self) -> np.ndarray:
        """Each block's modalities, joined by "+"."""
        return np.array(["+".join(self.names[mask]) for mask in self.blocks], dtype=object)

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
        """The hyperedges of each block."""
        return groups(self.block, len(self.blocks))

    @cached_property
    def hyperedges_by_pattern(self) -> list[np.ndarray]:
        """The hyperedges centred on each pattern."""
        return groups(self.node_type[self.centre], len(self.patterns))

    @cached_property
    def nodes_by_pattern(self) -> list[np.ndarray]:
        """The nodes of each pattern."""
        return groups(self.node_type, len(self.patterns))

    def candidates(self, block: int) -> np.ndarray:
        """Returns the nodes that have every modality of a block."""
        if block not in self._candidates:
            inside = contains(self.patterns, self.blocks[block])
            self._candidates[block] = np.flatnonzero(inside[self.node_type])
        return self._candidates[block]

    def centred_on(self, node: int) -> np.ndarray:
        """Returns the hyperedges whose centre is a node."""
        return np.arange(*np.searchsorted(self.centre, [node, node + 1]))

    def labels(self, nodes: Any) -> Any:
        """Returns the nodes' labels, None where unknown."""
        return self._labels[self.codes[nodes]]

    def describe(self, nodes: np.ndarray) -> pd.DataFrame:
        """Returns the pattern and any label of the nodes, indexed by id."""
        columns = {"pattern": self.pattern_names[self.node_type[nodes]]}
        return pd.DataFrame(
            columns | ({"label": self.labels(nodes)} if self.classes else {}), self.ids[nodes]
        )

    def node(self, sample: Any) -> int:
        """Returns the node of a sample, given by id or, in a graph without ids, by row number."""
        by_row = isinstance(self.ids, pd.RangeIndex)
        key = int(sample) if by_row and str(sample).isdecimal() else str(sample)
        if key not in self.ids:
            raise ValueError(f"no sample {sample!r}: ids run from {self.ids[0]!r} to {self.ids[-1]!r}")
        return self.ids.get_loc(key)

    def block_number(self, block: Modalities) -> int:
        """Returns a block's row in ``blocks``."""
        return self._number("block", block, self._block_numbers)

    def pattern_number(self, pattern: Modalities) -> int:
        """Returns a pattern's row in ``patterns``."""
        return self._number("pattern", pattern, self._pattern_numbers)

    @cached_property
    def _block_numbers(self) -> dict[frozenset[str], int]:
        return {frozenset(self.names[mask]): number for number, mask in enumerate(self.blocks)}

    @cached_property
    def _pattern_numbers(self) -> dict[frozenset[str], int]:
        return {frozenset(self.names[mask]): number for number, mask in enumerate(self.patterns)}

    def _number(self, kind: str, key: Any, numbers: dict[frozenset[str], int]) -> int:
        if isinstance(key, Integral):
            number = int(key)
        elif isinstance(key, str):
            number = numbers.get(frozenset([key] if key in self.names else key.split("+")), -1)
        else:
            number = numbers.get(frozenset(key), -1) if isinstance(key, Iterable) else -1
        if not 0 <= number < len(numbers):
            raise ValueError(f"no {kind} {key!r} in this graph: {kind}_table() lists them")
        return number
