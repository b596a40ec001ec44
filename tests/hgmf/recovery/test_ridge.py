import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from hgmf.recovery.ridge import PENALTIES, BandRidge


@pytest.mark.parametrize("fold", [None, torch.arange(20) % 3])
def test_each_band_gets_scikit_learns_ridge_of_least_held_out_error(fold):
    torch.manual_seed(0)
    x = torch.randn(20, 4).double()
    y = x[:, :3] * torch.tensor([5, 0.3, 0.3]) + torch.randn(20, 3) + 2
    ridge = BandRidge()
    held_out, groups = ridge.fit(x, y, fold), np.arange(20) if fold is None else fold.numpy()
    for band in ([0], [1, 2]):
        a, b = x.numpy(), y[:, band].numpy()
        tried = {
            alpha: cross_val_predict(Ridge(alpha), a, b, groups=groups, cv=LeaveOneGroupOut()).reshape(
                b.shape
            )
            for alpha in PENALTIES.tolist()
        }
        best = min(tried, key=lambda alpha: np.square(tried[alpha] - b).sum())
        np.testing.assert_allclose(held_out[:, band], tried[best], atol=1e-6)
        np.testing.assert_allclose(
            ridge(x)[:, band], Ridge(best).fit(a, b).predict(a).reshape(b.shape), atol=1e-6
        )
