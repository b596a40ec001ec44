import numpy as np
import pytest
import scipy.sparse as sp

import hgmf
from hgmf import HGMFClassifier, HGMFRegressor

QUICK = {
    "encoder": "factor",
    "recovery": "dicmor",
    "num_layers": 0,
    "hidden_channels": 16,
    "max_epochs": 12,
    "random_state": 0,
}


def views(count, rows, seed):
    """Noisy views of one class, far from zero, of which no sample has all."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, rows)
    truth = {
        f"v{m}": 100 + 10 * (m + 1) * (4 * y[:, None] + rng.normal(size=(rows, 3))) for m in range(count)
    }
    absent = np.arange(rows)[:, None] % 3 == np.arange(count) % 3
    return (
        {name: np.where(gone[:, None], np.nan, x) for (name, x), gone in zip(truth.items(), absent.T)},
        y,
        truth,
    )


@pytest.fixture(scope="module")
def model():
    X, y, _ = views(3, 400, 0)
    return HGMFClassifier(**QUICK).fit(X, y)


def test_expected_values_are_in_the_users_units_and_present_rows_are_untouched(model):
    X, _, truth = views(3, 300, 1)
    for name, filled in model.recover(X).items():
        absent = np.isnan(X[name]).all(1)
        np.testing.assert_array_equal(filled[~absent], X[name][~absent])
        assert np.square(filled - truth[name])[absent].mean() < 0.35 * truth[name].var()


def test_draws_have_the_spread_within_a_class_that_expected_values_lack(model):
    X, y, _ = views(3, 900, 1)
    rows = np.isnan(X["v0"]).all(1) & (y == 1)
    assert model.recover(X)["v0"][rows].std() < 5
    assert model.recover(X, sample=True)["v0"][rows].std() == pytest.approx(10, rel=0.25)
    seeds = 1, np.int64(1), 2
    first, again, other = (model.recover(X, sample=True, random_state=seed)["v0"] for seed in seeds)
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_row_is_recovered_alike_alone_and_after_loading(model, tmp_path):
    X, _, _ = views(3, 30, 1)
    model.save(tmp_path / "model.hgmf")
    alone = hgmf.load(tmp_path / "model.hgmf").recover({"v1": X["v1"][3:4], "v2": X["v2"][3:4]})
    np.testing.assert_allclose(alone["v0"][0], model.recover(X)["v0"][3], rtol=1e-5)


def test_an_unrelated_modality_is_filled_no_worse_than_by_its_mean():
    X, y, _ = views(3, 400, 0)
    noise = np.random.default_rng(2).normal(size=(400, 20))
    X["noise"] = np.where(np.arange(400)[:, None] < 200, noise, np.nan)
    filled = HGMFClassifier(**QUICK).fit(X, y).recover(X)["noise"]
    assert np.square(filled - noise)[200:].mean() < 1.05 * np.square(noise[:200].mean(0) - noise[200:]).mean()


@pytest.mark.parametrize("encoder", ["factor", "transformer"])
def test_ragged_sequences_and_sparse_vectors_come_back_in_their_own_form(encoder):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 150)
    ramps = [np.linspace(0, 8 * label - 4, rng.integers(8, 13))[:, None] + 50 for label in y]
    X = {
        "ramp": [None if row % 3 == 0 else ramp for row, ramp in enumerate(ramps)],
        "counts": sp.csr_matrix(np.eye(2)[y] * rng.integers(2, 5, (150, 1))),
    }
    model = HGMFClassifier(**QUICK | {"encoder": encoder}, weighting="qmf").fit(X, y)
    filled = model.recover(X)
    assert (filled["counts"] != X["counts"]).nnz == 0
    np.testing.assert_allclose(filled["ramp"][1], ramps[1], rtol=1e-6)
    ends = np.array([ramp[[0, -1], 0] for ramp in filled["ramp"][::3]])
    np.testing.assert_allclose(ends, [ramp[[0, -1], 0] for ramp in ramps[::3]], atol=1)
    assert (model.recover({"ramp": ramps})["counts"].argmax(1) == y).mean() > 0.95


@pytest.mark.parametrize(("count", "multilabel"), [(20, False), (3, True)])
def test_both_methods_serve_other_tasks_and_many_modalities(count, multilabel):
    X, y, truth = views(count, 200, 0)
    target = np.column_stack([y, 1 - y]) if multilabel else 3.0 * y + truth["v0"][:, 0] / 100
    model = (HGMFClassifier if multilabel else HGMFRegressor)(**QUICK, weighting="qmf").fit(X, target)
    assert model.score(X, target) > 0.9
    assert np.square(model.recover(X)["v1"] - truth["v1"])[1::3].mean() < 0.4 * truth["v1"].var()
