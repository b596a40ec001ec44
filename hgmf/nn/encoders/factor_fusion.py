"""HGMF's intra-hypernode encoder, factorised so that it is linear in the number of modalities."""

import torch
import torch.nn.functional as F
from torch import nn

from hgmf.nn.encoders.encoding import Draft
from hgmf.nn.encoders.stage import Stage


class FactorFusion(Stage):
    r"""Sums a linear and a self-interaction factor per modality, and one cross-modal factor.

    Each outer product of :class:`OuterProductFusion` is replaced by an elementwise product of projections,
    which is a low-rank form of its weight tensor. The cross-modal products of all subsets then sum to

    .. math:: \prod_m (1 + p_m) - 1 - \sum_m p_m

    Args:
        num_modalities: The number of modalities.
        channels: The width of the tokens and of the features.
        out_channels: The width of the scores.
        dropout: The dropout rate before the scores.
    """

    def __init__(self, num_modalities: int, channels: int, out_channels: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(num_modalities, channels, 4 * channels) / channels**0.5)
        self.bias = nn.Parameter(torch.zeros(num_modalities, 1, 4 * channels))
        self.cross = nn.Linear(channels, channels, bias=False)
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(channels, out_channels))

    def forward(self, draft: Draft) -> None:
        pooled = torch.stack([tokens.pooled() for tokens in draft.tokens])
        has = torch.stack([tokens.mask.any(1) for tokens in draft.tokens])[..., None]
        scale = has.to(pooled)
        if draft.reliability is not None:
            scale = scale * torch.where(draft.present, draft.reliability, 1).T[..., None]
        linear, left, right, shared = torch.baddbmm(self.bias, pooled, self.weight).chunk(4, -1)
        own = (scale * (F.gelu(linear) + left.tanh() * right.tanh())).sum(0)
        # Dividing by the number of modalities keeps the product bounded however many there are.
        shared = 2 * scale * shared.tanh() / has.sum(0).clamp(min=1)
        draft.features = own + self.cross((1 + shared).prod(0) - 1 - shared.sum(0))
        scores = self.head(draft.features)
        draft.scores = scores if draft.scores is None else draft.scores + scores
