"""The default core: rounds of belief passing."""

from typing import Any

import torch
from torch import Tensor

from hgmf.core.attention import NeighbourAttention, RelationAttention, collect
from hgmf.core.belief_passing import BeliefPassing
from hgmf.core.core import Core, Nodes, Prediction, TrainingGraph, Transduction
from hgmf.core.features import FeatureMap
from hgmf.core.layer import LayerWeights, weighed
from hgmf.core.neighbourhood import Edges, StoredNodes
from hgmf.sources.source import Context
from hypergraph.hypernode_graph import HypernodeGraph


class EvidenceCore(Core):
    """Rounds of :mod:`hgmf.core.layer`, each of which reads the beliefs that the one before left.

    The first weighs the sources' evidence alone. The graph then adds four votes: MBGAT's attention over the
    neighbours' beliefs and over their features, and the mean beliefs at the end of a short and of a long
    random walk. The long walk's gate is usually negative: what a whole region believes is mostly a bias that
    its samples share.

    No round needs a node's own earlier belief, so a new sample needs only the last round's weights, and what
    the stored nodes sent in it. Those are all that the core keeps.

    Args:
        context: It gives the task, the modalities and the settings.
        embed_features: Whether a node's embedding starts with its features, rather than with its evidence.
        num_relations: The number of the user's relations.

    Attributes:
        terms, discount, gates, growth: The last round's :class:`LayerWeights`.
        term_modality: The modality of each term, or -1.
        mean: The mean training target.
        intercept: What is added to the scores.
        sent: What each stored node sends in each relation; see :func:`collect`.
        features: The stored nodes' standardised features.
        hubness, reliability, edge_weights: See :class:`StoredNodes`. The second is empty for ``None``.
    """

    kind = "evidence"
    term_modality: Tensor
    mean: Tensor
    intercept: Tensor
    sent: Tensor
    features: Tensor
    hubness: Tensor
    reliability: Tensor
    edge_weights: Tensor

    def __init__(self, context: Context, embed_features: bool = False, num_relations: int = 0) -> None:
        super().__init__(*LayerWeights._fields, "term_modality", "mean", "intercept", "sent", "features")
        self.register_fitted("hubness", "reliability", "edge_weights")
        self.context, self.embed_features = context, embed_features
        self.feature_map = FeatureMap()
        shape = context.task.channels, len(context.preprocessing.names), context.settings.backend
        self.attention = RelationAttention(NeighbourAttention(*shape) for _ in range(1 + num_relations))

    def config(self) -> dict[str, Any]:
        return {"embed_features": self.embed_features, "num_relations": len(self.attention) - 1}

    @torch.no_grad()
    def fit(self, training: TrainingGraph) -> Transduction:
        episodes, num_layers = training.episodes, self.context.settings.num_layers
        state, rounds = BeliefPassing(training, self.feature_map), max(num_layers, training.priors.rounds)
        for depth in range(rounds + 1):
            state.advance(graph=depth > rounds - num_layers)
        if state.sent is not None:
            if training.priors.attention:
                state.attend(self.attention)
            _, self.hubness, reliability, self.edge_weights = state.stored[-1]
            self.reliability = self.reliability if reliability is None else reliability
            self.sent, self.features = state.sent[-1].clone(), state.features[-1].clone()
        self.terms, self.discount, self.gates, self.growth = (part[-1:].clone() for part in state.weights)
        self.term_modality, self.mean = state.term_modality, episodes.mean.clone()
        self.intercept = state.intercept[-1, 0].clone()

        scores = state.scores
        parts = (
            episodes.unseen(state.evidence.sum(3)).flatten(1),
            episodes.unseen(state.heard),
            episodes.unseen(scores),
        )
        return Transduction(scores, torch.cat(parts, 1))

    def forward(
        self,
        nodes: Nodes,
        graph: HypernodeGraph | None,
        edges: Edges | None,
        return_attention_weights: bool = False,
    ) -> Prediction:
        weights = LayerWeights(self.terms, self.discount, self.gates, self.growth)
        evidence = weighed(nodes.evidence, self.term_modality, nodes.reliability)
        own = weights.own(evidence, nodes.present)[0]
        heard, attention = torch.zeros_like(own), []
        if graph is not None and edges is not None:
            reliability = self.reliability if self.reliability.numel() else None
            stored = StoredNodes(graph, self.hubness, reliability, self.edge_weights)
            ends = self.features, self.feature_map(nodes.features)
            messages, support = collect(stored, edges, self.sent, ends, nodes.present, nodes.reliability)
            means, attention = self.attention(messages, return_attention_weights)
            heard = weights.graph(self.context.task.vote(means, self.mean), support)[0]
        scores = own + heard + self.intercept
        start = nodes.features if self.embed_features else evidence.sum(2).flatten(1)
        return Prediction(scores, torch.cat([start, heard, scores], 1), attention)

    def recall(self, rows: Tensor, present: Tensor) -> Nodes:
        scale = self.feature_map.scale
        features = self.features[rows] / scale.masked_fill(scale == 0, 1) + self.feature_map.centre
        evidence = self.mean.new_zeros(len(rows), *self.terms.shape[1:], len(self.mean))
        return Nodes(
            evidence, features, present, self.reliability[rows] if self.reliability.numel() else None
        )
