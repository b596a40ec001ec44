"""Class descriptions as a source, for the modalities that are text."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from hgmf.sources.batches import Batches
from hgmf.sources.grounding.zero_shot import embed_descriptions
from hgmf.sources.source import Context, Output, Source, SourceFit, Term, Training

TEMPERATURE = 0.1
ANCHOR = 0.5  # the weight of a description, against all the beliefs in its class


class DescriptionSource(Source):
    r"""Compares each text with a prototype per class, which starts at the class's description.

    .. math:: p(c \mid x) \propto \exp(\cos(x, s_c) / T), \quad s_c = \kappa_c d_c + \sum_j b_{jc} x_j

    Among labels :math:`b`, the description :math:`d_c` counts as one more sample. Among beliefs it counts
    for a fixed share of its class, so that self-training cannot carry a prototype away from it.

    Args:
        context: What it is built from.
        temperature: :math:`T`.

    Attributes:
        prototypes: Of unit length, from labels and from beliefs, ``[text modalities, 2, classes, width]``.
        offset: The mean of :math:`p` over the training samples, ``[text modalities, 2, classes]``.
    """

    kind = "descriptions"
    prototypes: Tensor
    offset: Tensor

    def __init__(self, context: Context, temperature: float = TEMPERATURE) -> None:
        super().__init__(context)
        self.register_fitted("prototypes", "offset")
        self.temperature, self.texts = temperature, text_modalities(context.preprocessing.kinds)

    def config(self) -> dict[str, Any]:
        return {"temperature": self.temperature}

    @classmethod
    def wanted(cls, context: Context, samples: Batches, num_labels: int) -> bool:
        return any(context.descriptions) and bool(text_modalities(context.preprocessing.kinds))

    def fit(self, training: Training) -> SourceFit:
        episodes, samples, context = training.episodes, training.samples, self.context
        compact, present = samples.compact(), samples.present.to(samples.device)
        values = [F.normalize(compact[m]) for m in self.texts]
        described = [embed_descriptions(context.preprocessing, m, context.descriptions) for m in self.texts]
        width = max(x.shape[1] for x in values)
        self.prototypes = values[0].new_zeros(len(values), 2, context.task.channels, width)
        self.offset = values[0].new_zeros(self.prototypes.shape[:3])

        def evidence(function: int, weights: Tensor, anchor: float) -> Tensor:
            result = weights.new_zeros(*weights.shape[:2], len(values), weights.shape[2])
            for term, (x, description) in enumerate(zip(values, described)):
                has = present[:, self.texts[term]]
                weight = weights[:, has]  # [episodes, rows, classes]
                sums = weight.mT @ x + (1 + anchor * weight.sum(1))[..., None] * description.to(x)
                beliefs = (_cosines_without_self(x, weight, sums) / self.temperature).softmax(2)
                result[:, has, term] = beliefs - beliefs.mean(1, keepdim=True)
                self.prototypes[term, function, :, : x.shape[1]] = F.normalize(sums[-1])
                self.offset[term, function] = beliefs[-1].mean(0)
            return result

        def refit(beliefs: Tensor) -> Tensor:
            return evidence(
                1, (beliefs + episodes.mean).clamp(min=0).square() * episodes.pool[:, None], ANCHOR
            )

        labels = (episodes.visible * episodes.weight)[..., None] * episodes.target
        return SourceFit([Term(m, 1.0) for m in self.texts], evidence(0, labels, 0.0), refit)

    def forward(self, values: Sequence[Tensor], present: Tensor) -> Output:
        evidence = self.offset.new_zeros(len(present), 2, len(self.texts), self.offset.shape[2])
        for term, m in enumerate(self.texts):
            x = F.normalize(values[m][present[:, m]])
            cosines = torch.einsum("nd,rcd->nrc", x, self.prototypes[term, ..., : x.shape[1]])
            evidence[present[:, m], :, term] = (cosines / self.temperature).softmax(2) - self.offset[term]
        return Output(evidence, evidence[:, 0].sum(1))


def text_modalities(kinds: Sequence[str]) -> list[int]:
    """The places of the modalities that are text."""
    return [m for m, kind in enumerate(kinds) if kind == "text"]


def _cosines_without_self(x: Tensor, weight: Tensor, sums: Tensor) -> Tensor:
    """The cosine of each row with each class's sum less that row's part, ``[episodes, rows, classes]``."""
    products, own = x @ sums.mT, x.square().sum(1, keepdim=True)
    squares = sums.square().sum(2)[:, None] - 2 * weight * products + weight.square() * own
    return (products - weight * own) / squares.clamp(min=1e-4).sqrt()
