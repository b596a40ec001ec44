import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import r2_score

import hgmf
from hgmf import HGMFRegressor


def curves(seed):
    rng = np.random.default_rng(seed)
    t = rng.uniform(-2, 2, size=(300, 1))
    X = {name: t * rng.normal(1, 0.05, size=(300, 3)) for name in "ab"}
    X["a"][::3], X["b"][1::3] = np.nan, np.nan
    return X, np.hstack([1000 + 50 * np.sin(2 * t), 1e-3 * t**2])


@pytest.mark.parametrize("encoder", ["kernel", "factor"])
def test_outputs_on_any_scale_are_predicted_in_their_own_units(encoder):
    (X, y), (X_new, y_new) = curves(0), curves(1)
    known = np.arange(300)[:, None] < 200
    model = HGMFRegressor(encoder=encoder, max_epochs=30, random_state=0).fit(X, np.where(known, y, np.nan))
    assert r2_score(y[200:], model.transduction_[200:], multioutput="raw_values").min() > 0.9
    assert r2_score(y_new, model.predict(X_new), multioutput="raw_values").min() > 0.9


def test_a_constant_target_is_predicted_as_that_constant():
    X, _ = curves(0)
    np.testing.assert_allclose(HGMFRegressor().fit(X, np.full(300, 7.0)).predict(X), np.full(300, 7.0))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "b"], "HGMFClassifier"),
        ([1, np.inf], "row 1.*infinite"),
        ([[1, 2], [3, np.nan]], "row 1.*all or none"),
    ],
)
def test_bad_targets_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        HGMFRegressor().fit({"a": [[0.0], [1.0]]}, y)


def test_a_linear_trend_in_many_columns_needs_few_labels():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 50))
    y = x @ rng.normal(size=50)
    assert HGMFRegressor(random_state=0).fit(x[:100], y[:100]).score(x[100:], y[100:]) > 0.96


def drawn(seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(600, 4))
    return x, x[:, 0] + x[:, 2] + 0.1 * rng.normal(size=600)


def test_a_skewed_target_is_level_with_trees_and_never_negative(tmp_path):
    x, log_y = drawn()
    y = np.exp(1.5 * log_y)
    model = HGMFRegressor(random_state=0).fit(x[:300], y[:300])
    trees = ExtraTreesRegressor(30, random_state=0).fit(x[:300], y[:300]).predict(x[300:])
    predicted, lower = model.predict(x[300:]), model.predict_interval(x[300:])[:, 0]
    assert np.median(abs(predicted - y[300:])) < np.median(abs(trees - y[300:]))
    assert lower.min() >= 0 and model.predict(30 * x).min() > 0
    covered = []
    for seed in range(6):  # One draw's coverage varies by 0.025.
        rows, logs = drawn(seed)
        values = np.exp(1.5 * logs)
        low, high = HGMFRegressor(random_state=0).fit(rows[:300], values[:300]).predict_interval(rows[300:]).T
        covered.append(((low <= values[300:]) & (values[300:] <= high)).mean())
    assert 0.85 < np.mean(covered) < 0.98
    model.save(tmp_path / "model.hgmf")
    np.testing.assert_array_equal(hgmf.load(tmp_path / "model.hgmf").predict(x[300:]), predicted)


def test_each_output_has_a_scale_of_its_own():
    x, y = drawn()
    y = np.column_stack([y, np.exp(y), np.random.default_rng(1).poisson(np.exp(y))])
    model = HGMFRegressor(random_state=0).fit(x[:300], y[:300])
    predicted = model.predict(x[300:])
    assert r2_score(y[300:], predicted, multioutput="raw_values").min() > 0.6
    assert predicted[:, 0].min() < -2 and predicted[:, 1:].min() >= 0
    assert model.predict_interval(x[300:]).shape == (300, 3, 2)


@pytest.mark.parametrize("code", [9999, -9999])
@pytest.mark.parametrize("shape", [np.positive, np.exp], ids=["even", "skewed"])
def test_one_stray_target_is_named_and_does_no_harm(shape, code):
    x, y = drawn()
    y, model = shape(y), HGMFRegressor(num_layers=0, random_state=0)
    clean = abs(model.fit(x[:300], y[:300]).predict(x[300:]) - y[300:])
    with pytest.warns(UserWarning, match=rf"{code} \(row 7\)"):
        model.fit(x[:300], np.where(np.arange(300) == 7, code, y[:300]))
    assert np.median(abs(model.predict(x[300:]) - y[300:])) < 1.3 * np.median(clean)
    assert "row 7" in model.notes_[0]


def test_rare_large_targets_that_the_features_account_for_are_kept():
    x, y = drawn()
    x[:, 1] = np.arange(600) % 40 == 0
    model = HGMFRegressor(num_layers=0, random_state=0).fit(x[:300], (y + 100 * x[:, 1])[:300])
    assert not model.notes_ and model.predict(x[320::40]).min() > 80
