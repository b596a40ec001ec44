"""One round of the default core: a node's own evidence, plus its neighbours' votes behind gates."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.nn.conv.mbgat_conv import MBGATConv
from hgmf.nn.conv.terms import AttentionWeights
from hgmf.nn.core.neighbourhood import Neighbourhood
from hgmf.nn.core.random_walk import WALK_LENGTHS, Step
from hgmf.nn.task import Task

# Every parameter has a Gaussian prior about a usual value, with these standard deviations.
SCALE_SPREAD = 1.0
JOINT_SPREAD = 1.0
SHARE_SPREAD = 0.3
EXPONENT_SPREAD = 0.3
ATTENTION_SPREAD = 0.2
EDGE_SPREAD = 0.7
GATE_SPREAD = 0.3
USUAL_EXPONENTS = (0.2, 0.3)
KNEE = 15


class Verdict(NamedTuple):
    """A layer's scores, less the intercept, in their two parts.

    Attributes:
        own: What each source of evidence adds, ``[rows, sources, channels]``.
        graph: What the neighbours add, ``[rows, channels]``.
        attention: The attention on each edge, if it was asked for.
    """

    own: Tensor
    graph: Tensor
    attention: AttentionWeights | None = None

    @property
    def scores(self) -> Tensor:
        """The sum of the parts."""
        return self.own.sum(1) + self.graph


class EvidenceLayer(nn.Module):
    r"""Adds up a node's evidence :math:`f_{irs}` and three votes :math:`v_{id}` from the graph.

    .. math:: \mathrm{score}_i = t\, (c\, m_i^{-a} \sum_{r,s} u_r w_s f_{irs} + h_i^b \sum_d g_d v_{id})

    The node has :math:`m_i` modalities and :math:`h_i` hyperedges; :math:`r` runs over the groups of evidence
    and :math:`s` over its sources, and :math:`c` is the task's sharpness.

    The first vote is an :class:`MBGATConv` over the neighbours' beliefs. The others are the mean beliefs at
    the end of a short and of a long random walk. The gates :math:`g` may take either sign, and the long
    walk's is usually negative: what a whole region believes is mostly a bias that its samples share.

    Messages stay in the basis of the classes, so the layer has few parameters and a prior over all of them:
    with no labels to learn from, it is a sound layer as it stands.

    Args:
        groups: The number of groups of evidence.
        usual_weights: The prior weight of each source.
        task: What is predicted.
        num_modalities: The number of modalities.
        graph: Whether the layer reads neighbours at all.
        backend: That of :class:`MBGATConv`.

    Attributes:
        usual_shares: The prior share of each group.
        usual_gates: The prior weight of each vote, in a layer that reads the graph.
        mean: The mean target, from which such a layer measures its votes.
    """

    sharpness: Tensor
    usual_shares: Tensor
    usual_weights: Tensor
    usual_gates: Tensor
    mean: Tensor
    spreads: Tensor

    def __init__(
        self,
        groups: int,
        usual_weights: Sequence[float],
        task: Task,
        num_modalities: int,
        graph: bool,
        backend: Literal["auto", "fused", "scatter"] = "auto",
    ) -> None:
        super().__init__()
        self.register_buffer("sharpness", torch.tensor(task.sharpness))
        self.register_buffer("usual_shares", torch.tensor([1 / groups] * groups))
        self.register_buffer("usual_weights", torch.tensor(usual_weights))
        joint = torch.arange(len(usual_weights)) >= num_modalities
        self.register_buffer("spreads", torch.where(joint, JOINT_SPREAD, task.source_spread))
        self.scale = nn.Parameter(torch.zeros(()))
        self.shares = nn.Parameter(torch.zeros_like(self.usual_shares))
        self.weights = nn.Parameter(torch.zeros_like(self.usual_weights))
        self.exponents = nn.Parameter(torch.zeros(2))
        self.vote, self.conv = task.vote, None
        if graph:
            self.register_buffer("usual_gates", torch.zeros(1 + len(WALK_LENGTHS)))
            self.register_buffer("mean", torch.zeros(task.channels))
            self.gates = nn.Parameter(torch.zeros_like(self.usual_gates))
            self.conv = MBGATConv(
                task.channels + 1,
                task.channels + 1,
                edge_dim=Neighbourhood.edge_dim(num_modalities),
                type_dim=num_modalities,
                project=False,
                root_weight=False,
                inner_act=None,
                backend=backend,
            )
            for parameter in self.conv.parameters():
                nn.init.zeros_(parameter)

    def forward(
        self,
        evidence: Tensor,
        present: Tensor,
        neighbours: Neighbourhood | None = None,
        states: Tensor | None = None,
        return_attention_weights: bool = False,
    ) -> Verdict:
        """Scores some nodes.

        Args:
            evidence: ``[rows, groups, sources, channels]``. Groups that the layer lacks are ignored.
            present: ``[rows, modalities]``.
            neighbours: The edges into these nodes, for a layer that reads them.
            states: For each of their sources, its centred belief, 1 if that is a label and 0 if not, and its
                :func:`walk_means`.
            return_attention_weights: Whether to return them too.
        """
        usual = (KNEE * self.usual_shares).expm1().clamp(min=0.1).log() / KNEE  # The inverse of softplus.
        scale = (SCALE_SPREAD * self.scale).exp()
        shares = F.softplus(usual + SHARE_SPREAD * self.shares, beta=KNEE) * self.sharpness * scale
        weights = shares[:, None] * self.usual_weights * (self.spreads * self.weights).exp()
        discount, growth = self.exponents * EXPONENT_SPREAD + self.exponents.new_tensor(USUAL_EXPONENTS)
        own = (evidence[:, : len(weights)] * weights[..., None]).sum(1)
        own = own * present.sum(1)[:, None, None] ** -discount
        if self.conv is None or neighbours is None or states is None:
            return Verdict(own, torch.zeros_like(own[:, 0]))
        near, far = states.tensor_split([len(self.mean) + 1], 1)
        result = self.conv(
            (near, near.new_zeros(len(present), near.shape[1])),
            neighbours.edge_index,
            neighbours.node_type,
            neighbours.edge_attr,
            edge_weight=neighbours.edge_weight,
            type_attr=neighbours.type_attr,
            return_attention_weights=return_attention_weights,
        )
        message, attention = result if return_attention_weights else (result, None)
        source, target = neighbours.edge_index
        walked = Step.along(source, target, neighbours.edge_weight, len(present)).mean(far)
        heard = torch.cat([message[:, :-1], walked], 1).unflatten(1, (len(self.gates), -1))
        gates = self.usual_gates + GATE_SPREAD * self.gates
        support = neighbours.support[:, None]
        strength = scale * support.clamp(max=1) * support.clamp(min=1) ** growth
        return Verdict(own, strength * (gates @ self.vote(heard, self.mean)), attention)

    def usual_evidence(self, evidence: Tensor) -> Tensor:
        """Adds up ``[rows, groups, sources, channels]`` with the prior's weights."""
        weights = self.usual_shares[:, None] * self.usual_weights
        return (evidence[:, : len(weights)] * weights[..., None]).sum((1, 2))

    def penalty(self) -> Tensor:
        """The negative log prior of the parameters."""
        spreads = {"conv.weights": ATTENTION_SPREAD, "conv.lin_edge": EDGE_SPREAD}
        terms = [
            (parameter / spreads.get(name.rpartition(".")[0], 1)).square().sum()
            for name, parameter in self.named_parameters()
        ]
        return torch.stack(terms).sum() / 2

    @torch.no_grad()
    def start_from(self, earlier: "EvidenceLayer") -> None:
        """Copies every parameter that an earlier layer has in the same shape."""
        known = dict(earlier.named_parameters())
        for name, parameter in self.named_parameters():
            if name in known and known[name].shape == parameter.shape:
                parameter.copy_(known[name])
