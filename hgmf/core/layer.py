r"""One round of the default core: a node's own evidence, plus its neighbours' votes behind gates.

.. math:: \mathrm{score}_i = m_i^{-a} \sum_{r,t} w_{rt}\, q_{it} f_{irt} + h_i^b \sum_v g_v u_{iv}

Node :math:`i` has :math:`m_i` modalities and :math:`h_i` hyperedges' worth of support. Its evidence :math:`f`
comes from labels or from beliefs (:math:`r`), in terms :math:`t` of reliability :math:`q`.
Each :math:`u` is a vote from the graph.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class LayerWeights(NamedTuple):
    """Several sets of a layer's weights, which are applied side by side.

    Attributes:
        terms: :math:`w`, ``[sets, 2, terms]``.
        discount: :math:`a`, ``[sets]``.
        gates: :math:`g`, ``[sets, votes]``. They may take either sign.
        growth: :math:`b`, ``[sets]``.
    """

    terms: Tensor
    discount: Tensor
    gates: Tensor
    growth: Tensor

    def select(self, number: int) -> "LayerWeights":
        """One of the sets."""
        return LayerWeights(*(part[number, None] for part in self))

    def own(self, evidence: Tensor, present: Tensor) -> Tensor:
        """From weighed evidence ``[rows, 2, terms, channels]`` to scores ``[sets, rows, channels]``."""
        total = torch.einsum("srt,nrtc->snc", self.terms, evidence)
        count = present.sum(1).clamp(min=1)
        return total * (count ** -self.discount[:, None])[..., None]

    def graph(self, votes: Tensor, support: Tensor) -> Tensor:
        """From votes ``[rows, votes, channels]`` to scores ``[sets, rows, channels]``.

        ``support`` is ``[rows, relations]``. Relations that the gates have, and it lacks, are not heard.
        """
        strength = support.clamp(max=1) * support.clamp(min=1) ** self.growth[:, None, None]
        gates = self.gates[:, : votes.shape[1]].unflatten(1, (support.shape[1], -1))
        totals = torch.einsum("srv,nrvc->snrc", gates, votes.unflatten(1, gates.shape[1:]))
        return (totals * strength[..., None]).sum(2)


def weighed(evidence: Tensor, term_modality: Tensor, reliability: Tensor | None) -> Tensor:
    """Scales each term of ``[..., rows, r, terms, channels]`` by the reliability of its one modality."""
    if reliability is None:
        return evidence
    padded = torch.cat([reliability, torch.ones_like(reliability[:, :1])], 1)  # for the modality -1
    return evidence * padded[:, None, term_modality, None]
