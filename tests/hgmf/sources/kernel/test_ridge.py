from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.gaussian_process.kernels import Matern

from hgmf import Priors
from hgmf.sources.kernel import solver
from hgmf.sources.kernel.solver import Inputs, RidgeSolver
from hgmf.training.episodes import Episodes

PRIORS = Priors(penalties=(0.1,))
ROWS, LABELLED = 40, 24


@pytest.fixture
def problem(monkeypatch):
    monkeypatch.setattr(solver, "JITTER", 0)
    torch.manual_seed(0)
    x, labelled = torch.randn(ROWS, 5, dtype=torch.float64) / 5**0.5, torch.arange(ROWS) < LABELLED
    target = torch.randn(ROWS, 2, dtype=torch.float64).where(labelled[:, None], torch.nan)
    episodes = Episodes.of(target, torch.where(labelled, torch.arange(ROWS) % 3, -1))
    kernel = Matern(1 / PRIORS.inverse_length, nu=1.5)(x.numpy())
    return x, episodes, kernel


def solver_for(x, episodes, landmarks, priors=PRIORS):
    return RidgeSolver(Inputs(x.__getitem__, torch.arange(len(x))), episodes, priors, landmarks)


def refitted(kernel, seen, target, penalty):
    weights = np.linalg.solve(kernel[np.ix_(seen, seen)] + penalty * np.eye(seen.sum()), target[seen])
    return kernel[:, seen] @ weights


def test_each_episode_is_a_refit_without_its_fold(problem):
    x, episodes, kernel = problem
    fitter = solver_for(x, episodes, ROWS)
    ridge, found = fitter.ridge, fitter.from_labels()
    for e, seen in enumerate(episodes.visible.numpy()):
        expected = refitted(kernel, seen, (episodes.target - episodes.target[seen].mean(0)).numpy(), 0.1)
        np.testing.assert_allclose(found[e], expected - expected.mean(0), atol=5e-3)
    np.testing.assert_allclose(ridge(x)[:, 0], found[-1], atol=1e-9)


def test_a_weight_of_two_is_a_row_given_twice(problem):
    x, episodes, kernel = problem
    twice = np.r_[:LABELLED, :5]
    found = solver_for(x, replace(episodes, weight=episodes.weight * (1 + (torch.arange(ROWS) < 5))), ROWS)
    target = episodes.target[twice].numpy()
    weights = np.linalg.solve(
        kernel[np.ix_(twice, twice)] + 0.1 * np.eye(len(twice)), target - target.mean(0)
    )
    expected = kernel[:, twice] @ weights
    np.testing.assert_allclose(found.from_labels()[-1], expected - expected.mean(0), atol=5e-3)


def test_self_training_leaves_each_rows_own_belief_out(problem):
    x, episodes, kernel = problem
    beliefs = torch.randn(4, ROWS, 2, dtype=torch.float64)
    found = solver_for(x, episodes, ROWS).from_beliefs(beliefs)
    penalty, others = PRIORS.self_training_penalty, ~np.eye(ROWS, dtype=bool)
    expected = np.array([refitted(kernel, others[i], beliefs[1].numpy(), penalty)[i] for i in range(ROWS)])
    np.testing.assert_allclose(found[1], expected - expected.mean(0), atol=5e-3)


def test_few_landmarks_approximate_the_exact_fit_to_a_smooth_target():
    torch.manual_seed(0)
    x = torch.randn(600, 2) / 2**0.5
    episodes = Episodes.of(x[:, :1].sin(), torch.arange(600) % 5)
    exact, rough = (solver_for(x, episodes, count, Priors()).from_labels() for count in (600, 60))
    assert (exact - rough).square().mean() < 0.01 * exact.var()
