"""The graph of samples, typed by missing pattern and joined by k-NN hyperedges."""

import os
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from hypergraph import parts
from hypergraph.embedding import coverage
from hypergraph.explore import diagnostics, export, tables
from hypergraph.explore.explorer import Explorer
from hypergraph.explore.summary import summary_html
from hypergraph.files import storage
from hypergraph.files.upgrade import upgrade_graph
from hypergraph.relations import Links
from hypergraph.samples.alignment import is_default_index, text_ids
from hypergraph.samples.given_index import index_from_state, index_state
from hypergraph.search.graph_search import Attachment, GraphSearch
from hypergraph.structure import GraphStructure


class HypernodeGraph(GraphStructure):
    """Samples typed by missing pattern, and joined by k-NN hyperedges and the user's own relations.

    Make one with :func:`hypergraph.build_graph`, :func:`hypergraph.from_hyperedges` or
    :func:`hypergraph.from_hif`. :class:`~hypergraph.structure.GraphStructure` lists its attributes.
    """

    def attach(self, X: Any, exclude: Any = None) -> Attachment:
        """Finds the hyperedges that new rows would centre, leaving the graph as it is.

        A row's edges do not depend on the other rows, and its pattern may be a new one.

        Args:
            X: The new rows, in any form that :func:`hypergraph.build_graph` takes.
            exclude: For each row, a stored node that it must not meet, or -1. A stored row that excludes
                itself gets its stored star edges.
        """
        return Attachment(*(part.to(self.edge_index.device) for part in self.search.attach(X, exclude)))

    def set_ids(self, ids: pd.Index | None, index: pd.Index | None) -> None:
        """Names the samples, by their ids as text and by the same as they were given."""
        self["ids"], self._lookup = ids, None
        self._index = None if index is ids else index

    def set_labels(self, y: Any, continuous: bool = False) -> None:
        """Stores labels for tables, diagnostics and plots. Fractional numbers are put in quartiles.

        Args:
            y: One label per node, NaN or None if unknown; or a Series indexed by id.
            continuous: Whether whole numbers go in quartiles too.
        """
        if self.ids is not None and label_ids(y) is not None:
            y = y.set_axis(text_ids(y.index, "y")).reindex(self.ids)
        if np.shape(y) != (self.num_nodes,):
            raise ValueError(
                f"y needs one label for each of {self.num_nodes} samples, not shape {np.shape(y)}"
            )
        labels = pd.Series(np.asarray(y, dtype=object)).convert_dtypes()
        if continuous or pd.api.types.is_float_dtype(labels):
            labels = pd.qcut(labels.astype(float), 4, duplicates="drop").cat.rename_categories(str)
        codes, classes = pd.factorize(labels, sort=True)
        self.y, self.classes = torch.as_tensor(codes, device=self.present.device), classes.tolist()
        self._lookup = None

    def representatives(self, n: int) -> np.ndarray | pd.Index:
        """Returns the ``n`` samples to label first, best first: their ids as given, or row numbers.

        They are typical, unlike each other and rich in modalities. Labels play no part.
        """
        nodes = self.cover(n)
        return nodes if self.sample_index is None else self.sample_index[nodes]

    def cover(self, n: int, covered: Any = None, need: Any = None, allowed: Any = None) -> np.ndarray:
        """Returns the nodes that :func:`hypergraph.embedding.coverage.cover` picks."""
        modalities = dict(zip(self.modality_names, self.search.features.modalities))
        return coverage.cover(modalities, self.links, self.num_nodes, n, covered, need, allowed)

    def explore(self, sample: Any = None) -> Explorer:
        """Returns a notebook widget for walking through the graph, starting at a sample."""
        return Explorer(self, sample)

    pattern_table = tables.pattern_table
    block_table = tables.block_table
    hyperedge_table = tables.hyperedge_table
    sample_table = tables.sample_table
    neighbours = tables.neighbours

    subgraph = parts.subgraph
    select = parts.select

    diagnose = diagnostics.diagnose
    label_agreement = diagnostics.label_agreement
    hubs = diagnostics.hubs
    isolated = diagnostics.isolated
    components = diagnostics.components
    pattern_flow = diagnostics.pattern_flow

    to_scipy = export.to_scipy
    to_networkx = export.to_networkx
    to_hetero_data = export.to_hetero_data
    to_hif_dict = export.to_hif_dict
    to_hif = export.to_hif

    _repr_html_ = summary_html

    def state(self) -> dict[str, Any]:
        """Returns the whole graph as a tree for :func:`hypergraph.files.storage.write`."""
        attributes = self.to_dict()
        if self.ids is not None:
            attributes["ids"] = self.ids.to_numpy()
        return {
            "attributes": attributes,
            "index": None if self.sample_index is self.ids else index_state(self._index),
            "search": self._search.state() if hasattr(self, "_search") else None,
            "links": {name: links.state() for name, links in self.links.items()},
        }

    @classmethod
    def from_state(cls, tree: dict[str, Any]) -> Self:
        """Restores what :meth:`state` returned."""
        graph = cls(**tree["attributes"])
        if graph.ids is not None:
            graph["ids"] = pd.Index(graph.ids, name="id")
        if tree.get("index"):
            graph._index = index_from_state(tree["index"])
        if tree["search"]:
            graph._search = GraphSearch.from_state(tree["search"])
        graph._links = {name: Links.from_state(links) for name, links in tree["links"].items()}
        return graph

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the graph, with the features that :meth:`attach` needs, to one file."""
        storage.write(path, "graph", self.state())


def label_ids(y: Any) -> pd.Index | None:
    """Returns the ids that labels are indexed by, or None if they go by position."""
    return y.index if isinstance(y, pd.Series) and not is_default_index(y.index) else None


def load_graph(path: str | os.PathLike[str]) -> HypernodeGraph:
    """Reads a graph that :meth:`HypernodeGraph.save` wrote."""
    return HypernodeGraph.from_state(storage.read(path, "graph", upgrade_graph))
