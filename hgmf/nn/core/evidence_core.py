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
SELF_TRAINING_SHARES = (0.2, 0.9)  # with every row labelled, and with none
PLAIN_SHARE = 0.8
# Of the neighbours, the short walk and the long walk: where classes are tiny, and where they are large.
USUAL_GATES = ((0.4, 0.4, -1.3), (0.4, 0.4, -0.4))
JOINT_WEIGHT = 0.3


class EvidenceCore(FittedBuffers):
    """A stack of :class:`EvidenceLayer`, each of which reads the beliefs that the one before left.

    The first weighs the encoder's evidence alone. No layer needs a node's own earlier belief, so a new sample
    needs only the last layer and what the stored nodes sent in it.

    Args:
        task: What is predicted.
        num_modalities: The number of modalities.
        self_training: Whether the evidence is a :class:`KernelEncoder`'s, rather than plain scores.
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
        self_training: bool,
        num_layers: int,
        backend: Literal["auto", "fused", "scatter"] = "auto",
    ) -> None:
        super().__init__("mean", "intercept", "states", "hubness", "reliability")
        self.task, self.self_training = task, self_training
        weights, rounds = [1.0], num_layers
        if self_training:
            weights = [1.0] * num_modalities + [JOINT_WEIGHT]
            rounds = max(num_layers, SELF_TRAINING_ROUNDS)
        self.layers = nn.ModuleList(
            EvidenceLayer(
                2 if depth and self.self_training else 1,
                weights,
                task,
                num_modalities,
                graph=depth > rounds - num_layers,
                backend=backend,
            )
            for depth in range(rounds + 1)
        )

    def prepare(self, present: Tensor, labelled: Tensor, graph: Data | None, informative: float) -> None:
        """Sets the layers' priors from the shape of the data, and measures the graph's hubs.

        The joint source, which sees whole patterns, counts for more the more modalities are ``informative``.
        """
        shares, gates = [PLAIN_SHARE], None
        if self.self_training:
            least, most = SELF_TRAINING_SHARES
            taught = most - (most - least) * labelled.float().mean().item()
            shares = [1 - taught, taught]
        if graph is not None:
            sent, received = (ends.bincount(minlength=len(present)) for ends in graph.edge_index)
            self.hubness = ((1 + sent) / (1 + received)).log()
            # A region can be one class only where classes are larger than hyperedges. Elsewhere it is bias.
            class_size = present.sum().item() / present.shape[1] / self.task.num_classes
            small, large = torch.tensor(USUAL_GATES)
            gates = small.lerp(large, min(1, class_size / (2 * graph.k)) ** 2)
        for depth, layer in enumerate(cast(list[EvidenceLayer], list(self.layers))):
            layer.usual_weights[-1] *= 1 + informative
            if depth:
                layer.usual_shares.copy_(torch.tensor(shares))
            if layer.conv is not None and gates is not None:
                layer.usual_gates.copy_(gates)
                layer.mean.copy_(self.mean)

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
