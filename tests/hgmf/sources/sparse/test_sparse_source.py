import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import hgmf
from hgmf import HGMFClassifier
from hgmf.sources.sparse.solver import LinearSolver
from hgmf.training.episodes import Episodes


def genes(rows, seed, effect=0.9):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    return {
        "rna": (rng.normal(size=(rows, 5000)) + effect * np.outer(y, np.arange(5000) < 10)).astype("f4")
    }, y


@pytest.fixture(scope="module")
def model():
    return HGMFClassifier(random_state=0).fit(*genes(160, 0))


def test_ten_markers_among_thousands_are_found(model):
    X, y = genes(200, 1)
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.95
    assert {feature for _, feature in model.feature_importances(samples=32).index[:8]} <= set(range(10))


def test_the_markers_shape_the_graph(model):
    source, target = model.graph_.edge_index
    assert (source % 2 == target % 2).float().mean() > 0.8


def test_a_saved_model_finds_the_same_neighbours(model, tmp_path):
    model.save(tmp_path / "model.hgmf")
    X, _ = genes(10, 1)
    np.testing.assert_array_equal(hgmf.load(tmp_path / "model.hgmf").predict_proba(X), model.predict_proba(X))


def test_selection_on_noise_gives_no_held_out_skill():
    X, y = genes(160, 2, effect=0)
    assert roc_auc_score(y, HGMFClassifier(random_state=0).fit(X, y).held_out_[:, 1]) < 0.62


def test_each_episode_is_a_ridge_regression_on_its_own_scaled_columns():
    torch.manual_seed(0)
    x, target, variance = torch.randn(30, 4), torch.randn(30, 2), torch.rand(4, 4) * (1 - torch.eye(4))
    episodes = Episodes.of(target, torch.arange(30) % 3)
    solver = LinearSolver(x, variance, torch.ones(30, dtype=torch.bool), episodes, (2, 2))
    labels, beliefs = solver.solve(None), solver.solve(target.expand(4, -1, -1))
    for e, seen in enumerate(episodes.visible):
        scaled = ((x - x.mean(0)) * (variance[e] / variance[e].sum()).sqrt()).numpy()
        np.testing.assert_allclose(
            labels[e], scaled @ Ridge(2).fit(scaled[seen], target[seen]).coef_.T, atol=1e-5
        )
        without_first = Ridge(2, fit_intercept=False).fit(scaled[1:], target[1:])
        np.testing.assert_allclose(beliefs[e, :1], without_first.predict(scaled[:1]), atol=1e-5)
