import numpy as np
import torch
from scipy.stats import multivariate_normal, norm

from hgmf.reliability.canonical import Canonical, log_ratio, ratio_terms


def test_the_log_ratio_is_that_of_the_gaussian_densities_up_to_a_constant():
    torch.manual_seed(0)
    correlation = np.array([0.9, 0.5, 0.0])
    u = torch.randn(50_000, 3)
    v = (
        u * torch.tensor(correlation).float()
        + torch.randn(50_000, 3) * torch.tensor(1 - correlation**2).sqrt()
    )
    rotation = torch.linalg.qr(torch.randn(3, 3)).Q
    sides, weight = torch.stack([u + 1, v.float() @ rotation])[:, None], torch.ones(1, 50_000)

    variates = Canonical.fit(sides, weight).variates(sides)
    ours = log_ratio(*variates, ratio_terms(variates, weight, torch.arange(50_000)))[0, :500].numpy()

    exact = sum(
        multivariate_normal(cov=[[1, r], [r, 1]]).logpdf(np.c_[a, b]) - norm.logpdf(a) - norm.logpdf(b)
        for r, a, b in zip(correlation, u[:500].T, v[:500].T)
    )
    assert np.std(ours - exact) < 0.03 * np.std(exact)
