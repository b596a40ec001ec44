"""HGMF's graph layers and head, as published."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data

from hgmf.nn.conv.mbgat_conv import MBGATConv
from hgmf.nn.core.neighbourhood import Edges
from hgmf.nn.encoders.encoding import Encoding
from hgmf.nn.fitted_buffers import FittedBuffers


class PublishedCore(FittedBuffers):
    """MBGAT layers with weights per pair of patterns, on the features of :class:`OuterProductFusion`.

    Args:
        num_modalities: The number of modalities. There is a type for each non-empty subset.
        channels: The width of a factor and of each layer.
        out_channels: The width of the scores.
        num_layers: The number of layers, at least 1.
        dropout: The dropout rate on each layer's input.
        activation: Both activations of each layer. The paper has ``"sigmoid"``.
        backend: That of :class:`MBGATConv`.

    Attributes:
        features: The stored nodes' input to the first layer.
        hidden: Their output from each layer, ``[layers, N, channels]``.
    """

    features: Tensor
    hidden: Tensor

    def __init__(
        self,
        num_modalities: int,
        channels: int,
        out_channels: int,
        num_layers: int,
        dropout: float = 0.0,
        activation: str = "sigmoid",
        backend: Literal["auto", "fused", "scatter"] = "auto",
    ) -> None:
        super().__init__("features", "hidden")
        self.dropout = dropout
        widths = [channels * (2 ** pattern.bit_count() - 1) for pattern in range(1, 2**num_modalities)]
        self.convs = nn.ModuleList(
            MBGATConv(
                channels if depth else widths,
                channels,
                len(widths),
                weights="pair",
                act=activation,
                inner_act=activation,
                backend=backend,
            )
            for depth in range(num_layers)
        )
        self.head = nn.Linear(channels, out_channels)

    def transduce(self, features: Tensor, graph: Data) -> Tensor:
        """Scores every node of the graph. In evaluation mode, keeps what new nodes will attach to."""
        x, hidden, node_type = features, [], _pattern_number(graph.present)
        for conv in self.convs:
            x = conv(F.dropout(x, self.dropout, self.training), graph.edge_index, node_type)
            hidden.append(x)
        if not self.training:
            self.features, self.hidden = features, torch.stack(hidden)
        return self.head(x)

    def forward(
        self, encoding: Encoding, present: Tensor, graph: Data, edges: Edges
    ) -> tuple[Tensor, Tensor]:
        """Returns the scores and embeddings of new nodes, each joined to itself and its hyperedges."""
        source, target = edges.index.unique(dim=1)
        sources, source = source.unique(return_inverse=True)
        own = torch.arange(len(present), device=present.device)
        edge_index = torch.stack([torch.cat([source, own + len(sources)]), torch.cat([target, own])])
        node_type = _pattern_number(torch.cat([graph.present[sources], present])), _pattern_number(present)
        x = encoding.features
        for conv, stored in zip(self.convs, [self.features, *self.hidden]):
            x = conv((torch.cat([stored[sources], x]), x), edge_index, node_type)
        return self.head(x), x


def _pattern_number(present: Tensor) -> Tensor:
    return (present * 2 ** torch.arange(present.shape[1], device=present.device)).sum(1) - 1
