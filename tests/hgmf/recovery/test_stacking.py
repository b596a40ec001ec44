import numpy as np
import torch

from hgmf.recovery.stacking import Stacking


def test_each_subset_gets_the_weights_and_the_error_of_the_gaussian_posterior():
    torch.manual_seed(0)
    y = torch.randn(20_000, 1)
    has = torch.rand(20_000, 2) < 0.7
    stacking = Stacking()
    stacking.fit(
        (y[:, None] + torch.randn(20_000, 2, 1) * torch.tensor([[1], [0.5]])) * has[..., None],
        torch.eye(2).bool(),
        has,
        y,
    )
    np.testing.assert_allclose(
        stacking.weights[..., 0], [[0, 0], [1 / 2, 0], [0, 4 / 5], [1 / 6, 4 / 6]], atol=0.02
    )
    np.testing.assert_allclose(stacking.errors[:, 0] ** 2, [1, 1 / 2, 1 / 5, 1 / 6], atol=0.02)


def test_predictors_never_seen_together_fall_back_on_the_first():
    torch.manual_seed(0)
    y, has = torch.randn(100, 1), torch.eye(2, dtype=torch.bool).repeat(50, 1)
    stacking = Stacking()
    stacking.fit(y[:, None] * has[..., None], torch.eye(2).bool(), has, y)
    combined, _ = stacking(torch.tensor([[[3.0], [7.0]]]), torch.tensor([[True, True]]))
    np.testing.assert_allclose(combined, [[3]], atol=1e-4)
