import math
from itertools import combinations

import torch
import torch.nn.functional as F

from hgmf.nn.encoders.encoding import Draft, Tokens
from hgmf.nn.encoders.factor_fusion import FactorFusion
from hgmf.nn.encoders.modular_encoder import drop_modalities
from hgmf.nn.encoders.outer_product_fusion import OuterProductFusion

PRESENT = torch.tensor([[1, 1, 1], [1, 0, 1], [0, 1, 0]], dtype=torch.bool)


def fused(fusion):
    h = torch.randn(3, 3, 4) * PRESENT[..., None]
    draft = Draft([], PRESENT, [Tokens(h[:, [m]], PRESENT[:, [m]]) for m in range(3)])
    fusion(draft)
    return h, draft.features


def test_published_factors_are_those_of_a_samples_own_subsets():
    torch.manual_seed(0)
    fusion = OuterProductFusion(3, 4, 5, 2)
    h, features = fused(fusion)
    a, _, c = h[1]
    expected = [
        fusion.products[0b001 - 1](torch.outer(a, a).flatten()).relu() + fusion.linear[0](a).relu(),
        fusion.products[0b100 - 1](torch.outer(c, c).flatten()).relu() + fusion.linear[2](c).relu(),
        fusion.products[0b101 - 1](torch.outer(a, c).flatten()).relu(),
        torch.zeros(4 * 5),
    ]
    torch.testing.assert_close(features[1], torch.cat(expected))
    triple = torch.einsum("i,j,k->ijk", *h[0]).flatten()
    torch.testing.assert_close(features[0, -5:], fusion.products[-1](triple).relu())


def test_the_factorised_form_sums_over_every_subset_without_listing_them():
    torch.manual_seed(0)
    fusion = FactorFusion(3, 4, 2)
    h, features = fused(fusion)
    for row, has in enumerate(PRESENT):
        parts = [(h[row, m] @ fusion.weight[m]).chunk(4) for m in has.nonzero()[:, 0]]
        own = sum(F.gelu(linear) + left.tanh() * right.tanh() for linear, left, right, _ in parts)
        shared = [2 * part[3].tanh() / len(parts) for part in parts]
        cross = sum((math.prod(s) for size in (2, 3) for s in combinations(shared, size)), torch.zeros(4))
        torch.testing.assert_close(features[row], own + fusion.cross(cross))


def test_modality_dropout_keeps_one_of_each_samples_own_modalities():
    torch.manual_seed(0)
    present = PRESENT.repeat(200, 1)
    kept = drop_modalities(present, 0.9)
    assert kept.any(1).all() and not (kept & ~present).any()
    assert kept.sum() < 1.05 * len(present)
