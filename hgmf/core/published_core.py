"""HGMF's graph layers and head, as published."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.core.core import Core, Nodes, Prediction
from hgmf.core.neighbourhood import Edges
from hgmf.nn.conv.mbgat_conv import MBGATConv
from hgmf.nn.conv.terms import AttentionWeights
from hgmf.sources.source import Context
from hypergraph.hypernode_graph import HypernodeGraph


class PublishedCore(Core):
    """MBGAT layers with weights per pair of patterns, on the features of :class:`OuterProductFusion`.

    Args:
        context: It gives the modalities, each non-empty subset of which is a type, and the settings.
        activation: Both activations of each layer. The paper has ``"sigmoid"``.

    Attributes:
        features: The stored nodes' input to the first layer.
        hidden: Their output from each layer, ``[layers, N, channels]``.
    """

    kind = "published"
    features: Tensor
    hidden: Tensor

    def __init__(self, context: Context, *, activation: str = "sigmoid") -> None:
        super().__init__("features", "hidden")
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

    def config(self) -> dict[str, Any]:
        return {"activation": self.activation}

    def transduce(self, features: Tensor, graph: HypernodeGraph) -> tuple[Tensor, Tensor]:
        """Every node's scores and embedding. In evaluation mode, keeps what new nodes will attach to."""
        x, hidden, node_type = features, [], _pattern_number(graph.present)
        for conv in self.convs:
            x = conv(F.dropout(x, self.dropout, self.training), graph.edge_index, node_type)
            hidden.append(x)
        if not self.training:
            self.features, self.hidden = features, torch.stack(hidden)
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
        for conv, stored in zip(self.convs, [self.features, *self.hidden]):
            arguments = (torch.cat([stored[sources], x]), x), edge_index, node_type
            x = conv(*arguments)
        attention = None
        if return_attention_weights:
            weights = conv(*arguments, return_attention_weights=True)[1]
            attention = AttentionWeights(
                edges.index, weights.alpha[joined] / copies[joined, None], weights.beta[joined]
            )
        return Prediction(self.head(x), x, [attention])

    def recall(self, rows: Tensor, present: Tensor) -> Nodes:
        return Nodes(self.features.new_zeros(len(rows), 0), self.features[rows], present)


def _pattern_number(present: Tensor) -> Tensor:
    return (present * 2 ** torch.arange(present.shape[1], device=present.device)).sum(1) - 1
