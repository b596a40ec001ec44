"""A graph in the forms that other libraries take. These are methods of the graph."""

import json
import os
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from hypergraph.explore.tables import sample_table
from hypergraph.files.atomic import atomic_path
from hypergraph.structure import GraphStructure

if TYPE_CHECKING:
    import networkx as nx


def to_scipy(graph: GraphStructure) -> sp.csc_array:
    """Returns the incidence matrix H, of shape ``[nodes, hyperedges]``."""
    index = graph.hyperedge_index.cpu().numpy()
    ones = np.ones(index.shape[1], dtype=np.float32)
    return sp.csc_array((ones, tuple(index)), shape=(graph.num_nodes, graph.num_hyperedges))


def to_networkx(graph: GraphStructure, bipartite: bool = False) -> "nx.Graph":
    """Returns a networkx graph of the samples, named by id, with their ``pattern`` and any ``label``.

    Args:
        graph: The graph.
        bipartite: If False, the result is a ``MultiDiGraph`` of ``edge_index``, with each edge's ``block``
            and ``distance``, and of the user's edges both ways, with their ``weight``.
            If True, a ``Graph`` that joins samples to nodes ``("hyperedge", number)``.
    """
    import networkx as nx

    look = graph.lookup
    if bipartite:
        result = nx.Graph()
        result.add_nodes_from(_samples(graph), bipartite=0)
        result.add_nodes_from(((("hyperedge", h), attrs) for h, attrs in _hyperedges(graph)), bipartite=1)
        result.add_edges_from((sample, ("hyperedge", h), attrs) for sample, h, attrs in _memberships(graph))
        return result
    result = nx.MultiDiGraph()
    result.add_nodes_from(_samples(graph))
    sources, targets = (look.ids[nodes].tolist() for nodes in graph.edge_index.cpu().numpy())
    edges = zip(
        sources, targets, look.block_names[graph.edge_block.cpu().numpy()], graph.edge_distance.tolist()
    )
    result.add_edges_from((u, v, {"block": block, "distance": distance}) for u, v, block, distance in edges)
    for name, links in graph.links.items():
        if links.kind == "edges":
            pairs = links.step.receive.tocoo()
            ends = look.ids[pairs.row].tolist(), look.ids[pairs.col].tolist()
            result.add_weighted_edges_from(zip(*ends, pairs.data.tolist()), block=name)
    return result


def to_hetero_data(graph: GraphStructure, x: Tensor | None = None) -> HeteroData:
    """Returns a ``HeteroData`` with node types ``pattern0``, ``pattern1``... and edge types by pair.

    Each node type has ``n_id``, its nodes in this graph, and their rows of ``x`` and of any labels.
    """
    if x is not None and len(x) != graph.num_nodes:
        raise ValueError(f"x has {len(x)} rows, but the graph has {graph.num_nodes} nodes")
    result = HeteroData()
    place = torch.empty_like(graph.node_type)
    for pattern, members in enumerate(graph.lookup.nodes_by_pattern):
        nodes = torch.as_tensor(members, device=place.device)
        place[nodes] = torch.arange(len(nodes), device=place.device)
        rows = {key: values[nodes] for key, values in {"x": x, "y": graph.y}.items() if values is not None}
        result[f"pattern{pattern}"].update({"num_nodes": len(nodes), "n_id": nodes} | rows)
    source, target = graph.node_type[graph.edge_index]
    pair, order = (source * len(graph.patterns) + target).sort(stable=True)
    pairs, counts = pair.unique_consecutive(return_counts=True)
    for number, edges in zip(pairs.tolist(), order.split(counts.tolist())):
        sender, receiver = divmod(number, len(graph.patterns))
        store = result[f"pattern{sender}", "to", f"pattern{receiver}"]
        store.edge_index = place[graph.edge_index[:, edges]]
        store.edge_block, store.edge_distance = graph.edge_block[edges], graph.edge_distance[edges]
    return result


def to_hif_dict(graph: GraphStructure) -> dict[str, Any]:
    """Returns the hyperedges in the Hypergraph Interchange Format."""
    return {
        "network-type": "undirected",
        "metadata": {"modalities": list(graph.modality_names), "k": int(graph.k)},
        "nodes": [{"node": sample, "attrs": attrs} for sample, attrs in _samples(graph)],
        "edges": [{"edge": h, "attrs": attrs} for h, attrs in _hyperedges(graph)],
        "incidences": [
            {"edge": h, "node": sample} | (attrs if "weight" in attrs else {"attrs": attrs})
            for sample, h, attrs in _memberships(graph)
        ],
    }


def to_hif(graph: GraphStructure, path: str | os.PathLike[str]) -> None:
    """Writes the hyperedges as a JSON file in the Hypergraph Interchange Format."""
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps(to_hif_dict(graph), default=str, allow_nan=False))


def _samples(graph: GraphStructure) -> list[tuple[Any, dict[str, Any]]]:
    rows = sample_table(graph).to_dict("index")
    return [(sample, {key: v for key, v in row.items() if not pd.isna(v)}) for sample, row in rows.items()]


def _hyperedges(graph: GraphStructure) -> list[tuple[int, dict[str, Any]]]:
    look = graph.lookup
    pairs = zip(look.ids[look.centre].tolist(), look.block_names[look.block])
    centred = [{"centre": centre, "block": block} for centre, block in pairs]
    named = zip(look.given.names, look.block_names[look.hyperedge_block[len(centred) :]])
    given = [{"block": block} | ({} if name is None else {"name": name}) for name, block in named]
    return list(enumerate(centred + given))


def _memberships(graph: GraphStructure) -> list[tuple[Any, int, dict[str, float]]]:
    look = graph.lookup
    nodes, hyperedges = graph.hyperedge_index.cpu().numpy()
    attrs = [{"distance": distance} for distance in [0.0] * len(look.centre) + look.distance.tolist()]
    attrs += [{"weight": weight} for weight in look.given.incidence.data.tolist()]
    return list(zip(look.ids[nodes].tolist(), hyperedges.tolist(), attrs))
