import numpy as np
import pytest
import torch

from hgmf.tasks.heads.cox import RidgeCox, RiskSets


def cohort(size, weights, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(size, len(weights)))
    failure, censoring = rng.exponential(np.exp(-x @ weights)), rng.exponential(2, size)
    return x, np.minimum(failure, censoring), (failure < censoring).astype(float)


def test_the_loss_and_its_gradient_are_those_of_the_dense_partial_likelihood():
    x, time, event = cohort(30, [1.0])
    time, scores = time.round(1), torch.tensor(x[:, 0], requires_grad=True)
    at_risk = torch.tensor(time[None] >= time[:, None])
    dense = ((scores.exp() * at_risk).sum(1).log() - scores) @ torch.tensor(event)
    loss, gradient = RiskSets(time, event).loss(x[:, 0])
    assert loss == pytest.approx(dense.item())
    np.testing.assert_allclose(gradient, torch.autograd.grad(dense, scores)[0], atol=1e-10)


def test_the_true_log_hazard_ratios_are_recovered():
    np.testing.assert_allclose(RidgeCox().fit(*cohort(3000, [1, -0.5, 0])).coef_, [1, -0.5, 0], atol=0.07)


def test_noise_is_shrunk_more_than_without_a_choice_of_penalty():
    noise = cohort(60, np.zeros(30))
    chosen, weak = RidgeCox().fit(*noise).coef_, RidgeCox(penalties=(0.01,)).fit(*noise).coef_
    assert np.linalg.norm(chosen) < np.linalg.norm(weak) / 3
