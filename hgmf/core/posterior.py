"""A layer's weights as departures from their prior."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.core.core import TrainingGraph
from hgmf.core.layer import LayerWeights

KNEE = 15  # of the softplus that keeps a share positive


class LayerPosterior(nn.Module):
    """Sets of :class:`LayerWeights`. Every parameter is in standard deviations from its prior.

    Args:
        training: It gives the terms and the priors.
        shares: The prior weight of the evidence from labels and from beliefs, ``[2]``.
        gates: The prior gates, ``[votes]``.
        sharpness: The prior factor from evidence to scores.
        start: The parameters to start from, each with a row per set; by default a set per episode, at zero.
    """

    def __init__(
        self,
        training: TrainingGraph,
        shares: Tensor,
        gates: Tensor,
        sharpness: float,
        start: dict[str, Tensor] | None = None,
    ) -> None:
        super().__init__()
        self.priors, self.sharpness, self.prior_gates = training.priors, sharpness, gates
        self.prior_shares = (KNEE * shares).expm1().clamp(min=0.1).log() / KNEE  # The inverse of softplus.
        terms = [(s, *term) for s, fit in enumerate(training.sources) for term in fit.terms]
        source, modality, self.prior_terms = shares.new_tensor(terms).T
        self.source, self.prior_sources = (
            source.long(),
            shares.new_tensor([fit.share for fit in training.sources]).log(),
        )
        self.term_spread = torch.where(modality < 0, self.priors.joint_spread, training.task.term_spread)
        self.gate_spread = torch.full_like(gates, self.priors.link_gate_spread)
        self.gate_spread[: len(self.priors.gates)] = self.priors.gate_spread
        widths = {"scale": 1, "shares": 2, "sources": len(training.sources), "terms": len(terms)}
        widths |= {"exponents": 2, "gates": len(gates)}
        zeros = {name: shares.new_zeros(training.episodes.count + 1, width) for name, width in widths.items()}
        self.z = nn.ParameterDict(
            {name: value.detach().clone() for name, value in (zeros | (start or {})).items()}
        )

    def forward(self) -> LayerWeights:
        priors, z = self.priors, self.z
        scale = (priors.scale_spread * z["scale"]).exp()
        shares = F.softplus(self.prior_shares + priors.share_spread * z["shares"], beta=KNEE)
        sources = (self.prior_sources + priors.source_spread * z["sources"]).softmax(1)
        terms = sources[:, self.source] * self.prior_terms * (self.term_spread * z["terms"]).exp()
        discount, growth = (priors.exponent_spread * z["exponents"]).T
        return LayerWeights(
            (self.sharpness * scale * shares)[:, :, None] * terms[:, None],
            priors.discount + discount,
            scale * (self.prior_gates + self.gate_spread * z["gates"]),
            priors.growth + growth,
        )

    def penalty(self) -> Tensor:
        """The negative log prior of each set."""
        return torch.cat(list(self.z.values()), 1).square().sum(1) / 2
