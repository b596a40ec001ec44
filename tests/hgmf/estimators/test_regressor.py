import numpy as np
import pytest
from sklearn.metrics import r2_score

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
def test_bad_task_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        HGMFRegressor().fit({"a": [[0.0], [1.0]]}, y)


def test_a_linear_trend_in_many_columns_needs_few_labels():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 50))
    y = x @ rng.normal(size=50)
    assert HGMFRegressor(random_state=0).fit(x[:100], y[:100]).score(x[100:], y[100:]) > 0.96
