"""Parts of a graph, as graphs. These are methods of the graph."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from hypergraph.lookup import check_count
from hypergraph.patterns import find_patterns
from hypergraph.sampling import positions_of, sample_neighbourhood
from hypergraph.structure import GraphStructure

Graph = TypeVar("Graph", bound=GraphStructure)


def subgraph(graph: Graph, subset: Any) -> Graph:
    """Keeps some nodes, given by number or as a mask, in their original order.

    A hyperedge stays if its centre does, with the members that are left. Samples keep their ids, or their
    row numbers as ids. Blocks keep their numbers; patterns are numbered afresh.
    """
    given = np.array(subset.cpu().numpy() if isinstance(subset, Tensor) else subset)
    if given.size and given.dtype.kind not in "biu":
        raise ValueError("subgraph takes node numbers or a mask; for ids, use select")
    if given.dtype == bool and given.shape != (graph.num_nodes,):
        raise ValueError(
            f"a mask needs one entry for each of {graph.num_nodes} nodes, not shape {given.shape}"
        )
    nodes = torch.as_tensor(given, device=graph.present.device)
    nodes = nodes.nonzero().flatten() if nodes.dtype == torch.bool else nodes.long().unique()
    if not len(nodes) or nodes[0] < 0 or nodes[-1] >= graph.num_nodes:
        raise ValueError(f"a subgraph needs one or more nodes from 0 to {graph.num_nodes - 1}")
    rows = nodes.cpu().numpy()
    part = graph.to_dict() | {"num_nodes": len(nodes), "ids": graph.lookup.ids[rows].astype(str)}
    for key in {"present", "x", "y"}.intersection(part):
        part[key] = graph[key][nodes]
    found = find_patterns(part["present"].cpu().numpy())
    part["patterns"], part["node_type"] = (torch.as_tensor(array, device=nodes.device) for array in found)
    hyperedges, part["hyperedge_centre"] = positions_of(nodes, graph.hyperedge_centre)
    part["hyperedge_block"] = graph.hyperedge_block[hyperedges]
    for prefix in ["edge", "star"] if "star_index" in graph else ["edge"]:
        source, target = graph[f"{prefix}_index"]
        edges, targets = positions_of(nodes, target)
        inside = torch.isin(source[edges], nodes)
        edges = edges[inside]
        part[f"{prefix}_index"] = torch.stack([torch.searchsorted(nodes, source[edges]), targets[inside]])
        for key in f"{prefix}_block", f"{prefix}_distance":
            part[key] = graph[key][edges]
    result = type(graph)(**part)
    result._links = {name: links[rows] for name, links in graph.links.items()}
    return result


def select(graph: Graph, samples: Iterable[Any], hops: int = 0) -> Graph:
    """Returns the subgraph of some samples, given by id, and of their neighbours within ``hops`` edges."""
    check_count("hops", hops, 0)
    if isinstance(samples, str) or not isinstance(samples, Iterable):
        samples = [samples]
    nodes = torch.tensor([graph.lookup.node(sample) for sample in samples], dtype=torch.long).unique()
    given = graph.lookup.given
    for _ in range(hops):
        hyperedges = np.unique(given.by_sample[nodes.numpy()].indices)
        linked = torch.from_numpy(given.incidence[:, hyperedges].indices)
        nodes = torch.cat([sample_neighbourhood(graph, nodes, 1).nodes.cpu(), linked]).unique()
    return subgraph(graph, nodes)
