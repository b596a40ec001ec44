"""The edges into a set of target nodes, in the form that the cores read."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from hgmf.core.links import Reach
from hypergraph.hypernode_graph import HypernodeGraph
from hypergraph.sampling import positions_of


class Edges(NamedTuple):
    """Edges from stored nodes to targets numbered from 0, sorted by target and block.

    Attributes:
        index: The stored node and the target of each edge, ``[2, E]``.
        block: The block of each edge, ``[E]``.
        distance: Its distance in that block, ``[E]``.
        links: What reaches the targets in each of the user's relations; empty for nothing at all.
    """

    index: Tensor  # type: ignore[assignment]
    block: Tensor
    distance: Tensor
    links: tuple[Reach, ...] = ()

    @classmethod
    def into(cls, graph: HypernodeGraph, nodes: Tensor) -> Self:
        """The edges into some stored nodes, less any self loop. It takes no search."""
        source, target = graph.edge_index
        edges, owner = positions_of(nodes.to(target.device), target)
        other = source[edges] != target[edges]
        edges, owner = edges[other], owner[other]
        links = Reach.along((links.step for links in graph.links.values()), nodes, stored=True)
        return cls(
            torch.stack([source[edges], owner]), graph.edge_block[edges], graph.edge_distance[edges], links
        )

    def none(self) -> "Edges":
        """No edge at all."""
        return Edges(self.index[:, :0], self.block[:0], self.distance[:0])


class StoredNodes(NamedTuple):
    """What the prior attention needs to know of the stored nodes.

    Attributes:
        graph: Their graph.
        hubness: The log of how often each node is a neighbour, against how many it has, ``[N]``.
        reliability: How far what each modality of each node sends is trusted, or ``None``.
        edge_weights: See :class:`~hgmf.Priors`.
    """

    graph: HypernodeGraph
    hubness: Tensor
    reliability: Tensor | None
    edge_weights: Tensor


class Neighbourhood(NamedTuple):
    """Edges into some targets, with the attention that each gets before anything is learnt.

    Attributes:
        edges: The edges.
        geometry: For each, its distance against the rest of its hyperedge, its distance, its source's
            hubness, and whether its block is a joint one, ``[E, 4]``.
        trust: The reliability of its block's weakest modality at the two ends, ``[E]``.
        weight: Its prior attention, which favours near and trusted neighbours that are no hubs, ``[E]``.
        support: The number of hyperedges' worth of trust that reaches each target.
    """

    edges: Edges
    geometry: Tensor
    trust: Tensor
    weight: Tensor
    support: Tensor

    @classmethod
    def gather(cls, stored: StoredNodes, edges: Edges, num_targets: int, reliability: Tensor | None) -> Self:
        """Weighs the edges, at a cost that does not depend on the number of stored nodes."""
        (source, target), blocks = edges.index, stored.graph.blocks
        keys = target * len(blocks) + edges.block
        _, hyperedge, sizes = keys.unique_consecutive(return_inverse=True, return_counts=True)
        distance = edges.distance + 1e-6
        mean_distance = distance.new_zeros(len(sizes)).index_add_(0, hyperedge, distance) / sizes
        relative, joint = distance / mean_distance[hyperedge], (blocks.sum(1) > 1)[edges.block]
        geometry = torch.stack([relative, distance.sqrt().clamp(max=2), stored.hubness[source], joint], 1)

        trust = torch.ones_like(distance)
        ends = [(stored.reliability, source), (reliability, target)]
        if factors := [values.clamp(max=1)[end] for values, end in ends if values is not None]:
            both = factors[0] * factors[1] if len(factors) > 1 else factors[0]
            trust = both.masked_fill(~blocks[edges.block], 1).amin(1).clamp(min=1e-6)
        support = distance.new_zeros(num_targets).index_add_(0, target, trust) / max(stored.graph.k - 1, 1)
        return cls(edges, geometry, trust, trust * (geometry @ stored.edge_weights).exp(), support)


def hubness(graph: HypernodeGraph) -> Tensor:
    """See :class:`StoredNodes`."""
    sent, received = (ends.bincount(minlength=len(graph.present)) for ends in graph.edge_index)
    return ((1 + sent) / (1 + received)).log()
