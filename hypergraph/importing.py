"""Graphs of hyperedges that were made elsewhere."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hypergraph.build import build_graph
from hypergraph.hypernode_graph import HypernodeGraph
from hypergraph.relations.pairs import to_pairs
from hypergraph.relations.parsing import by_name
from hypergraph.samples.conversion import as_text


def from_hyperedges(hyperedges: Any, nodes: Any = None, y: Any = None) -> HypernodeGraph:
    """Makes a graph of given hyperedges alone. To add features, pass them to :func:`build_graph` instead.

    Args:
        hyperedges: A ``hyperedge_index``, an incidence matrix or any other form that
            :func:`~hypergraph.relations.parse_links` takes, or a dict of those by name.
        nodes: The nodes' number or ids. By default, those that the hyperedges hold.
        y: Labels, as for :func:`build_graph`.

    Example:
        >>> graph = from_hyperedges({"paper": {"p1": ["ann", "bob"], "p2": ["bob", "cy"]}})
        >>> graph.neighbours("bob").index.tolist()
        ['ann', 'cy']
    """
    if nodes is None:
        nodes = _nodes_of(hyperedges)
    index = pd.RangeIndex(nodes) if np.ndim(nodes) == 0 else pd.Index(nodes, name="id")
    graph = build_graph({"features": pd.Series(np.nan, index)}, hyperedges=hyperedges)
    if y is not None:
        graph.set_labels(y)
    return graph


def from_hif(source: str | os.PathLike[str] | Mapping[str, Any]) -> HypernodeGraph:
    """Reads a file or a dict in the Hypergraph Interchange Format. Direction is not kept.

    The attribute ``label`` of nodes gives the labels, and ``block`` of edges sorts them into relations.
    """
    try:
        record = source if isinstance(source, Mapping) else json.loads(Path(source).read_bytes())
        labels = {entry["node"]: entry.get("attrs", {}).get("label") for entry in record.get("nodes", [])}
        edges = {entry["edge"]: entry for entry in record.get("edges", [])}
        rows = [_membership(entry, edges.get(entry["edge"], {})) for entry in record["incidences"]]
    except (json.JSONDecodeError, AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"this is not in the Hypergraph Interchange Format: {error!r}") from error
    table = pd.DataFrame(rows, columns=["relation", "node", "edge", "weight"], dtype=object)
    table = table.drop_duplicates(["node", "edge"])
    relations = {name: part.drop(columns="relation") for name, part in table.groupby("relation", sort=False)}
    nodes = list(labels | dict.fromkeys(table["node"]))
    y = [labels.get(node) for node in nodes] if any(v is not None for v in labels.values()) else None
    return from_hyperedges(relations or {"hyperedges": []}, nodes, y)


def _membership(incidence: dict[str, Any], edge: dict[str, Any]) -> tuple[str, Any, Any, float]:
    relation = str(edge.get("attrs", {}).get("block", "hyperedges"))
    return relation, incidence["node"], incidence["edge"], incidence.get("weight", 1) * edge.get("weight", 1)


def _nodes_of(hyperedges: Any) -> int | np.ndarray:
    relations = [to_pairs(value) for value in by_name(hyperedges).values()]
    if not relations:
        raise ValueError("no hyperedges were given")
    if any(pairs.named for pairs in relations):
        return pd.unique(np.concatenate([as_text(pd.Series(pairs.first)) for pairs in relations]))
    return max(pairs.shape[0] if pairs.shape else int(pairs.first.max(initial=-1)) + 1 for pairs in relations)
