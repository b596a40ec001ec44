"""HGMF's graph layers and head, as published."""

from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.core.core import Core, Nodes, Prediction
from hgmf.core.neighbourhood import Edges
from hgmf.nn.conv.mbgat_conv import MBGATConv
from hgmf.nn.conv.pair_weights import PairWeights
from hgmf.nn.conv.terms import AttentionWeights
from hgmf.sources.source import Context
from hypergraph.hypernode_graph import HypernodeGraph

MIN_VARIANCE = 1e-5
PATTERN_LR_SCALE = 0.1


class PublishedCore(Core):
    """MBGAT layers with weights per pair of patterns, on the features of :class:`OuterProductFusion`.

    Each layer's output is standardised over the nodes. Without that, each sigmoid shrinks the differences
    between nodes fourfold and adds a constant, until the head sees the same input from every node.

    Args:
        context: It gives the modalities, each non-empty subset of which is a type, and the settings.
        activation: Both activations of each layer. The paper has ``"sigmoid"``.

    Attributes:
        features: The stored nodes' input to the first layer.
        hidden: Their output from each layer, ``[layers, N, channels]``.
        centre, scale: What standardises that output, ``[layers, channels]``.
    """

    kind = "published"
    features: Tensor
    hidden: Tensor
    centre: Tensor
    scale: Tensor

    def __init__(self, context: Context, *, activation: str = "sigmoid") -> None:
        super().__init__("features", "hidden", "centre", "scale")
        settings, num_modalities = context.settings, len(context.preprocessing.names)
        self.dropout, self.activation, channels = settings.dropout, activation, settings.hidden_channels
        widths = [channels * (2 ** pattern.bit_count() - 1) for pattern in range(1, 2**num_modalities)]
        self.convs = nn.ModuleList(
            MBGATConv(
                channels if depth else widths,
                channels,
                len(widths),
                weights="pair",
                act=activation,
                inner_act=activation,
                backend=settings.backend,
            )
            for depth in range(settings.num_layers)
        )
        self.head = nn.Linear(channels, context.task.channels)
        for depth, conv in enumerate(self.convs):
            _start_alike(cast(PairWeights, conv.weights), first=not depth)

    def config(self) -> dict[str, Any]:
        return {"activation": self.activation}

    def transduce(self, features: Tensor, graph: HypernodeGraph) -> tuple[Tensor, Tensor]:
        """Every node's scores and embedding. In evaluation mode, keeps what new nodes will attach to."""
        x, layers, node_type = features, [], _pattern_number(graph.present)
        for conv in self.convs:
            x = conv(F.dropout(x, self.dropout, self.training), graph.edge_index, node_type)
            centre, scale = x.mean(0), (x.var(0, correction=0) + MIN_VARIANCE).rsqrt()
            x = (x - centre) * scale
            layers.append((x, centre, scale))
        if not self.training:
            self.features = features
            self.hidden, self.centre, self.scale = map(torch.stack, zip(*layers))
        return self.head(x), x

    def forward(
        self,
        nodes: Nodes,
        graph: HypernodeGraph | None,
        edges: Edges | None,
        return_attention_weights: bool = False,
    ) -> Prediction:
        """Joins each new node to itself and, once each, to the members of its hyperedges."""
        if graph is None or edges is None:
            raise ValueError("HGMF as published needs its graph")
        (source, target), joined, copies = edges.index.unique(dim=1, return_inverse=True, return_counts=True)
        sources, source = source.unique(return_inverse=True)
        x, present = nodes.features, nodes.present
        own = torch.arange(len(present), device=present.device)
        edge_index = torch.stack([torch.cat([source, own + len(sources)]), torch.cat([target, own])])
        node_type = _pattern_number(torch.cat([graph.present[sources], present])), _pattern_number(present)
        for conv, stored, centre, scale in zip(
            self.convs, [self.features, *self.hidden], self.centre, self.scale
        ):
            arguments = (torch.cat([stored[sources], x]), x), edge_index, node_type
            x = (conv(*arguments) - centre) * scale
        attention = None
        if return_attention_weights:
            weights = conv(*arguments, return_attention_weights=True)[1]
            attention = AttentionWeights(
                edges.index, weights.alpha[joined] / copies[joined, None], weights.beta[joined]
            )
        return Prediction(self.head(x), x, [attention])

    def recall(self, rows: Tensor, present: Tensor) -> Nodes:
        return Nodes(self.features.new_zeros(len(rows), 0), self.features[rows], present)


@torch.no_grad()
def _start_alike(weights: PairWeights, first: bool) -> None:
    """Starts every pattern with the same map, and lets them part slowly.

    Drawn apart, each pattern's weights put it in a space of its own, which only its own labels can align
    with the head. The first layer maps a subset's factor in the same way in every pattern that has it.
    """
    count, channels = len(weights.v), weights.v.shape[-1]
    factors = torch.randn(count + 1, channels, channels) / channels**0.5
    for pattern, matrices in enumerate(weights.w, 1):
        own = [factors[subset] for subset in range(1, count + 1) if subset & pattern == subset]
        matrices.copy_(torch.cat(own, 1) if first else torch.eye(channels))
    weights.v.zero_()
    for parameter in weights.parameters():
        vars(parameter)["lr_scale"] = PATTERN_LR_SCALE


def _pattern_number(present: Tensor) -> Tensor:
    return (present * 2 ** torch.arange(present.shape[1], device=present.device)).sum(1) - 1
