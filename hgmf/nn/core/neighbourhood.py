"""The edges into a set of target nodes, in the form that the cores read."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

USUAL_EDGE_WEIGHTS = (-2.0, 0.0, -0.5, 0.0)  # relative distance, distance, hubness, joint block


class Edges(NamedTuple):
    """Edges from stored nodes to targets numbered from 0, sorted by target and block.

    Attributes:
        index: The stored node and the target of each edge, ``[2, E]``.
        block: The block of each edge, ``[E]``.
        distance: Its distance in that block, ``[E]``.
    """

    index: Tensor  # type: ignore[assignment]
    block: Tensor
    distance: Tensor


class StoredNodes(NamedTuple):
    """What a neighbourhood needs to know about the graph.

    Attributes:
        node_type: ``[N]``.
        patterns: ``[types, modalities]``.
        blocks: ``[blocks, modalities]``.
        hubness: The log of how often each node is a neighbour, against how many it has, ``[N]``.
        reliability: ``[N, modalities]``, or ``None``.
        k: The size of a hyperedge.
    """

    node_type: Tensor
    patterns: Tensor
    blocks: Tensor
    hubness: Tensor
    reliability: Tensor | None
    k: int


class Neighbourhood(NamedTuple):
    """A bipartite graph from the neighbours of some targets to those targets.

    Attributes:
        sources: The stored node behind each source, plus ``N`` times its episode.
        edge_index: ``[2, E]``, in the order of the given edges.
        node_type: The types of the sources and of the targets.
        type_attr: The modalities of each type.
        edge_attr: Distance against the rest of the hyperedge, distance, the source's hubness, whether the
            block is a joint one, and each modality's share in the block.
        edge_weight: The prior attention, which favours near neighbours that are no hubs, times the
            reliability of the block's weakest modality at the two ends.
        support: The number of hyperedges' worth of reliability that reaches each target.
    """

    sources: Tensor
    edge_index: Tensor
    node_type: tuple[Tensor, Tensor]
    type_attr: Tensor
    edge_attr: Tensor
    edge_weight: Tensor
    support: Tensor

    @staticmethod
    def edge_dim(num_modalities: int) -> int:
        """The width of ``edge_attr``."""
        return 4 + num_modalities

    @classmethod
    def gather(
        cls,
        stored: StoredNodes,
        edges: Edges,
        present: Tensor,
        reliability: Tensor | None,
        episode: Tensor | None = None,
    ) -> Self:
        """Builds the neighbourhood, at a cost that does not depend on the number of stored nodes.

        Args:
            stored: The graph.
            edges: The edges into the targets.
            present: The targets' modalities.
            reliability: The targets' reliability, if the encoder gives one.
            episode: The episode whose neighbours each target sees, if they differ.
        """
        (source, target), size = edges.index, len(stored.node_type)
        keys = source if episode is None else source + size * episode[target]
        sources, local = keys.unique(return_inverse=True)
        types, source_type = stored.node_type[sources % size].unique(return_inverse=True)
        target_type = len(types) + torch.arange(len(present), device=present.device)

        _, hyperedge, sizes = (target * len(stored.blocks) + edges.block).unique_consecutive(
            return_inverse=True, return_counts=True
        )
        distance = edges.distance + 1e-6
        usual = distance.new_zeros(len(sizes)).index_add_(0, hyperedge, distance) / sizes
        in_block = stored.blocks[edges.block]
        width = in_block.sum(1).to(distance)
        columns = [
            distance / usual[hyperedge],
            distance.sqrt().clamp(max=2),
            stored.hubness[source],
            width > 1,
        ]
        edge_attr = torch.cat([torch.stack(columns, 1), in_block / width[:, None]], 1)

        trust = torch.ones_like(distance)
        if reliability is not None and stored.reliability is not None:
            both = reliability[target].clamp(max=1) * stored.reliability[source].clamp(max=1)
            trust = both.masked_fill(~in_block, 1).amin(1).clamp(min=1e-6)
        support = distance.new_zeros(len(present)).index_add_(0, target, trust)
        return cls(
            sources,
            torch.stack([local, target]),
            (source_type, target_type),
            torch.cat([stored.patterns[types], present]).to(distance),
            edge_attr,
            trust * (edge_attr[:, :4] @ distance.new_tensor(USUAL_EDGE_WEIGHTS)).exp(),
            support / max(stored.k - 1, 1),
        )
