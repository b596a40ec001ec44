import numpy as np
import pytest
import torch
from sklearn.gaussian_process.kernels import Matern

from hgmf.nn.encoders import kernel_ridge
from hgmf.nn.encoders.kernel_ridge import KernelRidge, RidgeSolver
from hgmf.nn.episodes import Episodes

ROWS, LABELLED = 40, 24


@pytest.fixture
def problem(monkeypatch):
    monkeypatch.setattr(kernel_ridge, "PENALTIES", (0.1,))
    monkeypatch.setattr(kernel_ridge, "JITTER", 0)
    torch.manual_seed(0)
    x, labelled = torch.randn(ROWS, 5, dtype=torch.float64) / 5**0.5, torch.arange(ROWS) < LABELLED
    target = torch.randn(ROWS, 2, dtype=torch.float64) * labelled[:, None]
    episodes = Episodes(target, labelled, torch.where(labelled, torch.arange(ROWS) % 3, -1))
    kernel = Matern(1 / kernel_ridge.INVERSE_LENGTH, nu=1.5)(x.numpy())
    return x, episodes, kernel


def refitted(kernel, seen, target, penalty):
    weights = np.linalg.solve(kernel[np.ix_(seen, seen)] + penalty * np.eye(seen.sum()), target[seen])
    return kernel[:, seen] @ weights


def test_each_episode_is_a_refit_without_its_fold(problem):
    x, episodes, kernel = problem
    ridge = KernelRidge()
    found = RidgeSolver(ridge, x.__getitem__, torch.arange(ROWS), episodes, ROWS).from_labels()
    for e, seen in enumerate(episodes.visible.numpy()):
        expected = refitted(kernel, seen, (episodes.target - episodes.target[seen].mean(0)).numpy(), 0.1)
        np.testing.assert_allclose(found[:, e], expected - expected.mean(0), atol=5e-3)
    np.testing.assert_allclose(ridge(x)[:, 0], found[:, -1], atol=1e-9)


def test_self_training_leaves_each_rows_own_belief_out(problem):
    x, episodes, kernel = problem
    beliefs = torch.randn(4, ROWS, 2, dtype=torch.float64)
    solver = RidgeSolver(KernelRidge(), x.__getitem__, torch.arange(ROWS), episodes, ROWS)
    found = solver.from_beliefs(beliefs)
    penalty, others = kernel_ridge.SELF_TRAINING_PENALTY, ~np.eye(ROWS, dtype=bool)
    expected = np.array([refitted(kernel, others[i], beliefs[1].numpy(), penalty)[i] for i in range(ROWS)])
    np.testing.assert_allclose(found[:, 1], expected - expected.mean(0), atol=5e-3)


def test_few_landmarks_approximate_the_exact_fit_to_a_smooth_target():
    torch.manual_seed(0)
    x = torch.randn(600, 2) / 2**0.5
    episodes = Episodes(x[:, :1].sin(), torch.ones(600, dtype=torch.bool), torch.arange(600) % 5)
    exact, rough = (
        RidgeSolver(KernelRidge(), x.__getitem__, torch.arange(600), episodes, count).from_labels()
        for count in (600, 60)
    )
    assert (exact - rough).square().mean() < 0.01 * exact.var()
