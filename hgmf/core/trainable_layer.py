"""The default core's MBGAT layer, in a form whose gradients reach an encoder."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.core.attention import Messages, NeighbourAttention
from hgmf.core.neighbourhood import Edges, Neighbourhood, StoredNodes, hubness
from hgmf.sources.source import Context
from hgmf.training.episodes import Episodes
from hypergraph.hypernode_graph import HypernodeGraph


class TrainableLayer(nn.Module):
    """Scores labelled nodes by their neighbours alone: by the labels and the features that those pass.

    Features enter twice, as in the core: they are passed, and attention reads how unlike they are. The
    layer starts untrained, since the fitted core has seen the labels that an encoder's fold hides.

    Args:
        context: It gives the task, the priors and the back end.
        graph: The graph of the training samples.
        episodes: The labels that its first episode sees are all that is read.
        width: That of the features.
    """

    def __init__(self, context: Context, graph: HypernodeGraph, episodes: Episodes, width: int) -> None:
        super().__init__()
        self.task, self.mean, visible = context.task, episodes.means[0], episodes.visible[0, :, None]
        self.labels = torch.cat([(episodes.target - self.mean) * visible, visible], 1)
        self.stored = StoredNodes(
            graph, hubness(graph), None, self.mean.new_tensor(context.priors.edge_weights)
        )
        self.attention = NeighbourAttention(
            self.task.channels, graph.present.shape[1], context.settings.backend
        )
        self.projection = nn.Linear(width, self.task.channels, bias=False)

    def forward(self, rows: Tensor, encode: Callable[[Tensor], Tensor]) -> Tensor:
        """The scores of some nodes. ``encode`` gives the features of any nodes, with their gradients."""
        graph, channels = self.stored.graph, self.task.channels
        edges = Edges.into(graph, rows)
        nodes = torch.cat([rows.to(edges.index), edges.index[0]]).unique()
        found = F.normalize(encode(nodes.cpu()))
        features = found.new_zeros(len(self.labels), found.shape[1]).index_put((nodes,), found)
        sent = F.pad(torch.cat([self.labels, self.projection(features)], 1), (0, 2 * channels))  # no walks
        around = Neighbourhood.gather(self.stored, edges, len(rows), None)
        messages = Messages.along(around, graph, sent, (features, features[rows]), graph.present[rows])
        votes = self.task.vote(self.attention(messages)[0], self.mean)
        return self.task.link(self.mean) + votes.sum(1)
