"""What a graph holds, and how it behaves among PyG's tools."""

from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.data.storage import GlobalStorage

from hypergraph.lookup import Lookup
from hypergraph.relations import Links
from hypergraph.search.graph_search import Attachment, GraphSearch

_INTERLOCKED = ("present", "node_type", "edge_index", "edge_block", "edge_distance")


class GraphStructure(Data):
    """A PyG ``Data`` with one node per sample: the base of :class:`~hypergraph.HypernodeGraph`.

    In a ``Batch``, the graphs' patterns and blocks are stacked, and ``node_type`` and the block numbers are
    shifted to match. The stored features and the links stay on the CPU when the graph moves.

    Attributes:
        present: Which modalities each node has, ``[N, M]``.
        node_type: Each node's row of ``patterns``, ``[N]``. See :meth:`types_like` for several graphs.
        patterns: The missing patterns that occur, commonest first, ``[P, M]``.
        blocks: The modalities of each block, ``[B, M]``.
        edge_index: Source and target of each k-NN edge, sorted by target, ``[2, E]``.
        edge_block: Each edge's block, ``[E]``.
        edge_distance: Its distance in that block, where 1 is the mean over random pairs, ``[E]``.
        hyperedge_centre: Each k-NN hyperedge's centre, in ascending order, ``[H]``.
        hyperedge_block: Each k-NN hyperedge's block, ``[H]``.
        y: Each node's place in ``classes``, or -1 if unlabelled; None without labels.
        classes: The distinct labels.
        modality_names: The names of the ``M`` modalities.
        k: The size of a full hyperedge, centre included.
    """

    def __init__(self, **attributes: Any) -> None:
        super().__init__()
        self.__dict__["_store"] = _GuardedStorage(_parent=self, **attributes)

    @property
    def ids(self) -> pd.Index | None:
        """The samples' ids, or None if they go by row number."""
        return self._store.get("ids")

    @property
    def sample_index(self) -> pd.Index | None:
        """The ids as they were given, which may be integers or dates; ``ids`` holds them as text."""
        given = getattr(self, "_index", None)
        return self.ids if given is None else given

    @property
    def links(self) -> dict[str, Links]:
        """The user's own relations by name, which stand beside the k-NN edges of ``edge_index``."""
        return getattr(self, "_links", {})

    @property
    def search(self) -> GraphSearch:
        """The stored features and their indexes."""
        if not hasattr(self, "_search"):
            raise ValueError("only a whole graph keeps its features, not a batch or a subgraph")
        return self._search

    @property
    def lookup(self) -> Lookup:
        """The indexes behind tables, diagnostics and plots, built on first use."""
        if getattr(self, "_lookup", None) is None:
            self._lookup: Lookup | None = Lookup(self)
        return cast(Lookup, self._lookup)

    @property
    def stars(self) -> Attachment:
        """The edges from a k-NN hyperedge's other members to its centre, however the graph is connected."""
        if "star_index" in self:
            return Attachment(self.star_index, self.star_block, self.star_distance)
        return Attachment(self.edge_index, self.edge_block, self.edge_distance)

    @property
    def num_hyperedges(self) -> int:
        """The number of hyperedges: those of the k-NN blocks, then the user's, where an edge is a pair."""
        return len(self.hyperedge_centre) + (self.lookup.given.incidence.shape[1] if self.links else 0)

    @property
    def hyperedge_index(self) -> Tensor:
        """Node and hyperedge of each membership, as ``HypergraphConv`` takes them.

        First come the centres, then the other members of their hyperedges, and then the user's links.
        """
        (member, centre), block, _ = self.stars
        keys = self.hyperedge_centre * len(self.blocks) + self.hyperedge_block
        parts = [
            torch.stack([self.hyperedge_centre, torch.arange(len(keys), device=keys.device)]),
            torch.stack([member, torch.searchsorted(keys, centre * len(self.blocks) + block)]),
        ]
        if self.links:
            given = self.lookup.given.incidence.tocoo()
            parts.append(keys.new_tensor(np.stack([given.row, given.col + len(keys)])))
        return torch.cat(parts, dim=1)

    def types_like(self, reference: "GraphStructure") -> Tensor:
        """Returns each node's type as ``reference`` numbers it, so that one layer can serve several graphs.

        Modalities are matched by name, and either graph may be a batch. A pattern that ``reference`` lacks
        gets the type ``len(reference.patterns)``.
        """
        known = reference._pattern_sets()
        first = {pattern: number for number, pattern in reversed(list(enumerate(known)))}
        numbers = [first.get(pattern, len(known)) for pattern in self._pattern_sets()]
        return self.node_type.new_tensor(numbers)[self.node_type]

    def to_data(self) -> Data:
        """Returns a plain ``Data`` of the nodes and the k-NN ``edge_index``, for PyG's transforms."""
        keys = [key for key in ("x", "y", "present", "node_type", "edge_index") if key in self]
        return Data(num_nodes=self.num_nodes, **{key: self[key] for key in keys})

    def _pattern_sets(self) -> list[frozenset[str]]:
        graphs = self.to_data_list() if hasattr(self, "to_data_list") else [self]
        return [
            frozenset(name for name, has in zip(graph.modality_names, pattern) if has)
            for graph in graphs
            for pattern in graph.patterns.tolist()
        ]

    def __inc__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        if self.links:
            raise ValueError("a batch cannot hold the user's relations: join the data, and build one graph")
        if key == "node_type":
            return len(self.patterns)
        if key.endswith("_block"):
            return len(self.blocks)
        if key == "hyperedge_centre":
            return self.num_nodes
        return super().__inc__(key, value, *args, **kwargs)


class _GuardedStorage(GlobalStorage):
    """Refuses changes to the tensors that hyperedges are read from. They may be copied and moved."""

    def __setitem__(self, key: str, value: Any) -> None:
        if key in _INTERLOCKED and key in self and not _is_copy(self[key], value):
            raise _refusal(key)
        super().__setitem__(key, value)

    def __delitem__(self, key: str) -> None:
        if key in _INTERLOCKED and key in self:
            raise _refusal(key)
        super().__delitem__(key)


def _is_copy(old: Tensor, new: Any) -> bool:
    if not isinstance(new, Tensor) or new.shape != old.shape:
        return False
    return (
        new is old
        or new.is_meta
        or (new.device, new.dtype) != (old.device, old.dtype)
        or torch.equal(old, new)
    )


def _refusal(key: str) -> ValueError:
    return ValueError(
        f"{key} cannot be changed, since the graph's hyperedges are read from it: "
        "apply the transform to graph.to_data(), or take a part with graph.subgraph()"
    )
