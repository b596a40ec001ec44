"""The MBGAT layer of the default core."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.core.links import Reach
from hgmf.core.neighbourhood import Edges, Neighbourhood, StoredNodes
from hgmf.core.random_walk import Step
from hgmf.nn.conv.mbgat_conv import MBGATConv
from hgmf.nn.conv.terms import AttentionWeights
from hypergraph.hypernode_graph import HypernodeGraph

NUM_VOTES = 4


class Messages(NamedTuple):
    """A bipartite graph from some stored nodes to some targets, with all that they send.

    Attributes:
        near: Each source's centred belief, 1 if that is a label and else 0, and its projected features.
        far: The mean, for each target, of the beliefs at the end of the short and of the long walk.
        edge_index: ``[2, E]``, in the order of the neighbourhood's edges.
        node_type: The types of the sources and of the targets.
        type_attr: The modalities of each type.
        edge_attr: The edge's geometry, each modality's share in its block, how unlike the features at its
            ends are, and its trust.
        edge_weight: The prior attention.
    """

    near: Tensor
    far: Tensor
    edge_index: Tensor
    node_type: tuple[Tensor, Tensor]
    type_attr: Tensor
    edge_attr: Tensor
    edge_weight: Tensor

    @classmethod
    def along(
        cls,
        around: Neighbourhood,
        graph: HypernodeGraph,
        sent: Tensor,
        features: tuple[Tensor, Tensor],
        present: Tensor,
    ) -> Self:
        """Collects the messages to some targets.

        Args:
            around: The edges into the targets.
            graph: The stored graph.
            sent: What every stored node sends: ``near``, then its beliefs one step short of each walk.
            features: The standardised features of every stored node, and of the targets.
            present: The targets' modalities.
        """
        (source, target), channels = around.edges.index, (sent.shape[1] - 1) // NUM_VOTES
        sources, local = source.unique(return_inverse=True)
        edge_index = torch.stack([local, target])
        near, far = sent[sources].tensor_split([2 * channels + 1], 1)
        types, source_type = graph.node_type[sources].unique(return_inverse=True)
        target_type = len(types) + torch.arange(len(present), device=present.device)

        shares = graph.blocks / graph.blocks.sum(1, keepdim=True)
        gap = (features[0][source] - features[1][target]).square().sum(1)
        likeness = torch.stack([gap.log1p(), around.trust], 1)
        return cls(
            near,
            Step.along(edge_index, around.weight, len(present)).mean(far),
            edge_index,
            (source_type, target_type),
            torch.cat([graph.patterns[types], present]).to(near),
            torch.cat([around.geometry, shares[around.edges.block].to(near), likeness], 1),
            around.weight,
        )

    @classmethod
    def linked(cls, reach: Reach, sent: Tensor, features: tuple[Tensor, Tensor], present: Tensor) -> Self:
        """The same along one of the user's relations. Each link has a source of its own, and no pattern."""
        target, _, weight, _ = (torch.from_numpy(part).to(sent.device) for part in reach.pairs())
        target, weight, channels = target.long(), weight.to(sent), (sent.shape[1] - 1) // NUM_VOTES
        edge_index = torch.stack([torch.arange(len(target), device=sent.device), target])
        near, far = reach.received(sent).tensor_split([2 * channels + 1], 1)
        edge_attr = sent.new_zeros(len(target), 6 + present.shape[1])
        edge_attr[:, 2] = sent.new_tensor(reach.sizes()).log1p()
        edge_attr[:, -2] = (reach.received(features[0]) - features[1][target]).square().sum(1).log1p()
        return cls(
            near,
            Step.along(edge_index, weight, len(present)).mean(far),
            edge_index,
            (torch.zeros_like(target), 1 + torch.arange(len(present), device=sent.device)),
            F.pad(present.to(sent), (0, 0, 1, 0)),
            edge_attr,
            weight,
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Several such graphs side by side."""
        nodes, types, shifted = parts[0].edge_index.new_zeros(2, 1), 0, []
        for part in parts:
            shifted.append((part.edge_index + nodes, part.node_type[0] + types, part.node_type[1] + types))
            nodes = nodes + nodes.new_tensor([[len(part.near)], [len(part.far)]])
            types += len(part.type_attr)
        edge_index, source_type, target_type = (torch.cat(column, -1) for column in zip(*shifted))
        near, far, _, _, *attributes = zip(*parts)
        ends = source_type, target_type
        return cls(torch.cat(near), torch.cat(far), edge_index, ends, *map(torch.cat, attributes))


def collect(
    stored: StoredNodes,
    edges: Edges,
    sent: Tensor,
    features: tuple[Tensor, Tensor],
    present: Tensor,
    reliability: Tensor | None,
) -> tuple[list[Messages], Tensor]:
    """The messages to some targets from their neighbours and along each relation, and the support of each.

    Args:
        stored: The stored nodes.
        edges: What joins them to the targets.
        sent: What they send to neighbours and along each relation, ``[relations + 1, N, width]``.
        features: See :meth:`Messages.along`.
        present: The targets' modalities.
        reliability: The targets' reliability.
    """
    around = Neighbourhood.gather(stored, edges, len(present), reliability)
    messages = [Messages.along(around, stored.graph, sent[0], features, present)]
    messages += [Messages.linked(reach, own, features, present) for reach, own in zip(edges.links, sent[1:])]
    support = [around.support, *(reach.support().to(around.support) for reach in edges.links)]
    return messages, torch.stack(support, 1)


class NeighbourAttention(nn.Module):
    """Attends over a node's neighbours, by their beliefs, features, reliability, distance, block and pattern.

    Its weights start at zero, where it takes the mean by the prior attention.

    Args:
        channels: The width of a belief.
        num_modalities: The number of modalities.
        backend: That of :class:`~hgmf.nn.MBGATConv`. Here ``"auto"`` is scatter, which is as fast on so few
            channels, and needs no compiling.
    """

    def __init__(
        self, channels: int, num_modalities: int, backend: Literal["auto", "fused", "scatter"]
    ) -> None:
        super().__init__()
        self.channels = channels
        self.conv = MBGATConv(
            2 * channels + 1,
            2 * channels + 1,
            edge_dim=6 + num_modalities,
            type_dim=num_modalities,
            weights="shared",
            project=False,
            root_weight=False,
            inner_act=None,
            backend="fused" if backend == "fused" else "scatter",
        )
        for parameter in self.conv.parameters():
            nn.init.zeros_(parameter)

    def forward(
        self, messages: Messages, return_attention_weights: bool = False
    ) -> tuple[Tensor, AttentionWeights | None]:
        """What each target hears, ``[rows, votes, channels]``: beliefs, features and the two walks."""
        near = messages.near
        result = self.conv(
            (near, near.new_zeros(len(messages.far), near.shape[1])),
            messages.edge_index,
            messages.node_type,
            messages.edge_attr,
            edge_weight=messages.edge_weight,
            type_attr=messages.type_attr,
            return_attention_weights=return_attention_weights,
        )
        mean, attention = result if return_attention_weights else (result, None)
        beliefs, _, features = mean.tensor_split([self.channels, self.channels + 1], 1)
        return torch.cat([beliefs, features, messages.far], 1).unflatten(1, (NUM_VOTES, -1)), attention


class RelationAttention(nn.ModuleList):
    """A :class:`NeighbourAttention` for the k-NN neighbours, and one for each of the user's relations."""

    def forward(
        self, messages: Sequence[Messages], return_attention_weights: bool = False
    ) -> tuple[Tensor, list[AttentionWeights | None]]:
        """What each target hears in each relation that has messages, ``[rows, votes, channels]``."""
        heard, weights = zip(*(layer(own, return_attention_weights) for layer, own in zip(self, messages)))
        return torch.cat(heard, 1), list(weights)
