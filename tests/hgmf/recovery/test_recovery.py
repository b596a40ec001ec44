import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.stats import skew

import hgmf
from hgmf import HGMFClassifier, HGMFRegressor

QUICK = {"recovery": "dicmor", "num_layers": 0, "random_state": 0}
LOADINGS = np.random.default_rng(99).normal(size=(12, 3, 4))


def views(rows, seed, count=3):
    """Gaussian views of three factors, far from zero. Three samples in four lack some."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(rows, 3))
    truth = {f"v{m}": 100 + 10 * (hidden @ LOADINGS[m] + rng.normal(size=(rows, 4))) for m in range(count)}
    absent = np.arange(rows)[:, None] % 4 == np.arange(count) % 3
    X = {name: np.where(gone[:, None], np.nan, x) for (name, x), gone in zip(truth.items(), absent.T)}
    return X, hidden[:, 0] > 0, truth


@pytest.fixture(scope="module")
def model():
    return HGMFClassifier(**QUICK).fit(*views(900, 0)[:2])


def test_expected_values_near_the_exact_conditional_mean_and_present_rows_are_untouched(model):
    X, _, truth = views(900, 1)
    filled, others = model.recover(X)["v0"], np.hstack(LOADINGS[1:3])
    np.testing.assert_array_equal(filled[1::4], X["v0"][1::4])
    gain = np.linalg.solve(others.T @ others + np.eye(8), others.T @ LOADINGS[0])
    exact = 100 + (np.hstack([X["v1"], X["v2"]])[::4] - 100) @ gain
    assert np.square(filled - truth["v0"])[::4].mean() < 1.2 * np.square(exact - truth["v0"][::4]).mean()


def test_draws_have_the_covariance_of_true_values_and_follow_their_seed(model):
    X, _, truth = views(3000, 1)
    seeds = 1, np.int64(1), 2
    first, again, other = (model.recover(X, sample=True, random_state=seed)["v0"][::4] for seed in seeds)
    true = np.cov(truth["v0"].T)
    assert np.abs(np.cov(first.T) - true).max() < 0.2 * true.max()
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_row_is_recovered_and_predicted_alike_alone_and_after_loading(model, tmp_path):
    X, _, _ = views(30, 1)
    model.save(tmp_path / "model.hgmf")
    loaded, row = hgmf.load(tmp_path / "model.hgmf"), {"v1": X["v1"][4:5], "v2": X["v2"][4:5]}
    np.testing.assert_allclose(loaded.recover(row)["v0"][0], model.recover(X)["v0"][4], rtol=1e-4)
    np.testing.assert_allclose(loaded.predict_proba(row)[0], model.predict_proba(X)[4], atol=1e-4)
    np.testing.assert_allclose(loaded.recover(X, True)["v0"], model.recover(X, True)["v0"], rtol=1e-5)


def test_recovery_adds_to_the_default_sources(model):
    default = HGMFClassifier(num_layers=0).fit(*views(900, 0)[:2])
    kinds = [{source.kind for source in fitted.model_.sources} for fitted in (model, default)]
    assert kinds[0] == kinds[1] | {"recovered"}


def test_an_unrelated_modality_is_filled_by_its_mean_and_drawn_with_its_skew():
    X, y, _ = views(600, 0)
    noise = np.random.default_rng(2).exponential(size=(600, 20))
    X["noise"] = np.where(np.arange(600)[:, None] < 300, noise, np.nan)
    model = HGMFClassifier(**QUICK).fit(X, y)
    error = np.square(model.recover(X)["noise"] - noise)[300:].mean()
    assert error < 1.02 * np.square(noise[:300].mean(0) - noise[300:]).mean()
    assert skew(model.recover(X, sample=True)["noise"][300:].ravel()) == pytest.approx(2, abs=0.4)


def test_modalities_never_seen_together_are_recovered_through_the_classes():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 200)
    a, b = 6.0 * y[:, None] + rng.normal(size=(2, 200, 3))
    X = {"a": np.where(np.arange(200)[:, None] < 100, a, np.nan), "b": b}
    X["b"] = np.where(np.isnan(X["a"]), b, np.nan)
    assert np.square(HGMFClassifier(**QUICK).fit(X, y).recover(X)["a"] - a)[100:].mean() < 1.5


def test_ragged_sequences_and_sparse_vectors_come_back_in_their_own_form_and_tables_inform_them():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 150)
    ramps = [np.linspace(0, 8 * label - 4, rng.integers(8, 13))[:, None] + 50 for label in y]
    X = {
        "ramp": [None if row % 3 == 0 else ramp for row, ramp in enumerate(ramps)],
        "counts": sp.csr_matrix(np.eye(2)[y] * rng.uniform(2, 5, (150, 1))),
        "table": pd.DataFrame({"kind": np.array(["down", "up"])[y]}),
    }
    model = HGMFClassifier(**QUICK).fit(X, y, groups=np.arange(150) // 5)
    filled = model.recover(X)
    assert list(filled) == ["ramp", "counts"] and (filled["counts"] != X["counts"]).nnz == 0
    np.testing.assert_allclose(filled["ramp"][1], ramps[1], rtol=1e-6)
    ends = np.array([ramp[[0, -1], 0] for ramp in filled["ramp"][::3]])
    np.testing.assert_allclose(ends, [ramp[[0, -1], 0] for ramp in ramps[::3]], atol=0.5)
    for name in ("ramp", "table"):
        alone = {"ramp": ramps} if name == "ramp" else {"table": X["table"]}
        assert (np.asarray(model.recover(alone)["counts"]).argmax(1) == y).all()


def test_it_serves_regression_many_modalities_and_tiny_data():
    X, _, truth = views(300, 0, count=12)
    filled = HGMFRegressor(**QUICK).fit(X, truth["v0"][:, 0]).recover(X)["v1"]
    assert np.square(filled - truth["v1"])[1::4].mean() < 1.3 * 10**2
    X, y, _ = views(6, 0)
    drawn = HGMFClassifier(**QUICK).fit(X, y).recover(X, sample=True)
    assert all(np.isfinite(x).all() for x in drawn.values())
