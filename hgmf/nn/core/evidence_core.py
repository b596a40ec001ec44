"""The default core: rounds of belief passing."""

from typing import Literal, cast

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from hgmf.nn.core.evidence_layer import EvidenceLayer, Verdict
from hgmf.nn.core.neighbourhood import Edges, Neighbourhood, StoredNodes
from hgmf.nn.encoders.encoding import Encoding
from hgmf.nn.fitted_buffers import FittedBuffers
from hgmf.nn.task import Task

SELF_TRAINING_ROUNDS = 3
SHARES = (0.35, 0.65)
JOINT_WEIGHT = 0.3


class EvidenceCore(FittedBuffers):
    """A stack of :class:`EvidenceLayer`, each of which reads the beliefs that the one before left.

    The first weighs the encoder's evidence alone. A node's scores never read its own earlier belief, so a
    new sample needs only the last layer and the beliefs that the stored nodes had before it.

    Args:
        task: What is predicted.
        num_modalities: The number of modalities.
        num_sources: The sources of a self-training encoder's evidence, or ``None`` for plain scores.
        num_layers: The number of layers that read the graph.
        backend: That of :class:`MBGATConv`.

    Attributes:
        mean: The mean training target.
        intercept: What is added to the last layer's scores.
        states: What each stored node sends in the last layer.
        hubness: See :class:`StoredNodes`.
        reliability: The stored nodes' reliability; empty if the encoder gives none.
    """

    mean: Tensor
    intercept: Tensor
    states: Tensor
    hubness: Tensor
    reliability: Tensor

    def __init__(
        self,
        task: Task,
        num_modalities: int,
        num_sources: int | None,
        num_layers: int,
        backend: Literal["auto", "fused", "scatter"] = "auto",
    ) -> None:
        super().__init__("mean", "intercept", "states", "hubness", "reliability")
        self.task = task
        shares, weights, rounds = (0.8,), [1.0], num_layers
        if num_sources is not None:
            shares, weights = SHARES, [1.0] * num_modalities + [JOINT_WEIGHT] * (num_sources - num_modalities)
            rounds = max(num_layers, SELF_TRAINING_ROUNDS)
        self.layers = nn.ModuleList(
            EvidenceLayer(
                shares if depth else (1.0,),
                weights,
                task.channels,
                num_modalities,
                task.sharpness,
                graph=depth > rounds - num_layers,
                backend=backend,
            )
            for depth in range(rounds + 1)
        )

    def evidence(self, encoding: Encoding) -> Tensor:
        """The encoder's evidence, or else its scores as a single source on the same scale."""
        if encoding.evidence is not None:
            return encoding.evidence
        return ((encoding.scores - self.task.link(self.mean)) / self.task.sharpness)[:, None, None]

    def stored(self, graph: Data) -> StoredNodes:
        """What the layers need of the graph that the core was trained on."""
        reliability = self.reliability if self.reliability.numel() else None
        return StoredNodes(graph.node_type, graph.patterns, graph.blocks, self.hubness, reliability, graph.k)

    def judge(
        self,
        encoding: Encoding,
        present: Tensor,
        graph: Data | None,
        edges: Edges | None,
        return_attention_weights: bool = False,
    ) -> Verdict:
        """The last layer's verdict on new nodes, which ``edges`` attach to ``graph``."""
        neighbours = states = None
        if graph is not None and edges is not None:
            neighbours = Neighbourhood.gather(self.stored(graph), edges, present, encoding.reliability)
            states = self.states[neighbours.sources]
        layer = cast(EvidenceLayer, self.layers[-1])
        return layer(self.evidence(encoding), present, neighbours, states, return_attention_weights)

    def forward(
        self, encoding: Encoding, present: Tensor, graph: Data | None, edges: Edges | None
    ) -> tuple[Tensor, Tensor]:
        """Returns the scores and the fused embedding of new nodes."""
        verdict = self.judge(encoding, present, graph, edges)
        scores = verdict.scores + self.intercept
        return scores, torch.cat([encoding.features, verdict.graph, scores], 1)
