"""Neighbourhoods of a few nodes, at a cost that does not depend on the size of the graph."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import Data


class Subgraph(NamedTuple):
    """A sampled neighbourhood.

    Attributes:
        nodes: Its nodes in the whole graph: the seeds, then hop by hop.
        edge_index: Its edges, as positions in ``nodes``, sorted by target.
        edge_ids: Its edges' positions in the whole graph.
    """

    nodes: Tensor
    edge_index: Tensor
    edge_ids: Tensor


def positions_of(values: Tensor, ascending: Tensor) -> tuple[Tensor, Tensor]:
    """Returns every position in a sorted tensor that holds one of the values, and which value that is."""
    values = values.contiguous()
    starts = torch.searchsorted(ascending, values)
    lengths = torch.searchsorted(ascending, values, right=True) - starts
    owner = torch.repeat_interleave(lengths)
    shift = starts - (lengths.cumsum(0) - lengths)
    return torch.arange(len(owner), device=starts.device) + shift[owner], owner


def sample_neighbourhood(
    graph: Data,
    seeds: Tensor,
    hops: int,
    fanout: int | None = None,
    generator: torch.Generator | None = None,
) -> Subgraph:
    """Collects what ``hops`` rounds of message passing need in order to compute the seeds.

    Args:
        graph: A graph whose ``edge_index`` is sorted by target, as a ``HypernodeGraph``'s is.
        seeds: Distinct nodes.
        hops: How many steps to walk against the edges.
        fanout: The most incoming edges kept per node, drawn without replacement; None keeps all.
        generator: The CPU generator for those draws.
    """
    source, target = graph.edge_index
    nodes = frontier = torch.as_tensor(seeds, dtype=torch.long, device=source.device)
    if len(nodes.unique()) < len(nodes) or ((nodes < 0) | (nodes >= graph.num_nodes)).any():
        raise ValueError(f"seeds must be distinct nodes from 0 to {graph.num_nodes - 1}")
    edge_ids, targets = [nodes[:0]], [nodes[:0]]
    for _ in range(hops):
        edges, owner = positions_of(frontier, target)
        if fanout is not None:
            noise = torch.randint(1 << 31, edges.shape, generator=generator).to(edges.device)
            keep = edges - torch.searchsorted(target, frontier)[owner] < fanout
            edges, owner = edges[torch.argsort(owner << 31 | noise)][keep], owner[keep]
        edge_ids.append(edges)
        targets.append(owner + len(nodes) - len(frontier))
        reached = source[edges].unique()
        frontier = reached[~torch.isin(reached, nodes, assume_unique=True)]
        nodes = torch.cat([nodes, frontier])
    edges = torch.cat(edge_ids)
    ascending, order = nodes.sort()
    sources = order[torch.searchsorted(ascending, source[edges])]
    return Subgraph(nodes, torch.stack([sources, torch.cat(targets)]), edges)
