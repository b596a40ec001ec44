"""HGMF's intra-hypernode encoder, as published."""

import math

import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Draft
from hgmf.nn.encoders.stage import Stage


class OuterProductFusion(Stage):
    r"""One factor for every non-empty subset S of a sample's modalities (Chen and Zhang, KDD 2020).

    The composition is our reconstruction from published summaries:

    .. math::
        h^{\{m\}} &= \mathrm{ReLU}(U_{mm} \mathrm{vec}(h^m h^{m\top})) + \mathrm{ReLU}(U_m h^m) \\
        h^S &= \mathrm{ReLU}(U_S \mathrm{vec}(\otimes_{m \in S} h^m))

    The features are a sample's factors side by side, in the order of the subsets read as binary numbers,
    padded with zeros on the right. Weights grow exponentially with ``num_modalities``.

    Args:
        num_modalities: The number of modalities.
        in_channels: The width of the tokens.
        factor_channels: The width of a factor.
        out_channels: The width of the scores, which are read off the sum of the factors.
    """

    def __init__(
        self, num_modalities: int, in_channels: int, factor_channels: int, out_channels: int
    ) -> None:
        super().__init__()
        self.subsets = [[m for m in range(num_modalities) if s >> m & 1] for s in range(1, 2**num_modalities)]
        self.linear = nn.ModuleList(nn.Linear(in_channels, factor_channels) for _ in range(num_modalities))
        self.products = nn.ModuleList(
            nn.Linear(math.prod([in_channels] * max(2, len(subset))), factor_channels)
            for subset in self.subsets
        )
        self.head = nn.Linear(factor_channels, out_channels)

    def forward(self, draft: Draft) -> None:
        pooled = [tokens.pooled() for tokens in draft.tokens]
        factors = pooled[0].new_zeros(len(draft.present), len(self.subsets), self.head.in_features)
        filled = torch.zeros(len(factors), dtype=torch.long, device=factors.device)
        for subset, product in zip(self.subsets, self.products):
            rows = draft.present[:, subset].all(1).nonzero()[:, 0]
            parts = [pooled[m][rows] for m in subset]
            if len(subset) == 1:
                factor = product(_outer(parts * 2)).relu() + self.linear[subset[0]](parts[0]).relu()
            else:
                factor = product(_outer(parts)).relu()
            factors[rows, filled[rows]] = factor
            filled[rows] += 1
        draft.features, draft.scores = factors.flatten(1), self.head(factors.sum(1))


def _outer(parts: list[Tensor]) -> Tensor:
    result = parts[0]
    for part in parts[1:]:
        result = (result[:, :, None] * part[:, None]).flatten(1)
    return result
