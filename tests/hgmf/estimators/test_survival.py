import numpy as np
import pandas as pd
import pytest

import hgmf
from hgmf import HGMFRegressor, HGMFSurvival


def cohort(seed, size=500):
    """Exponential lives, whose log hazard is the sum of each modality's first column."""
    rng = np.random.default_rng(seed)
    X = {name: rng.normal(size=(size, 3)) for name in "ab"}
    risk = 0.8 * (X["a"][:, 0] + X["b"][:, 0])
    life, follow_up = rng.exponential(np.exp(-risk)), rng.exponential(2, size)
    X["b"][::5] = np.nan
    return X, pd.DataFrame({"time": np.minimum(life, follow_up), "event": life < follow_up}), risk


@pytest.fixture(scope="module")
def model():
    X, y, _ = cohort(0)
    return HGMFSurvival(random_state=0).fit(X, y.astype(float).where(y.index.to_series() < 400))


def test_risk_is_the_log_hazard_of_unlabelled_and_of_new_samples(model):
    X, y, risk = cohort(1)
    assert np.corrcoef(model.transduction_[400:], cohort(0)[2][400:])[0, 1] > 0.85
    others = (HGMFSurvival(random_state=0).fit(*cohort(seed, 400)[:2]) for seed in range(2, 6))
    slopes = [np.polyfit(fitted.predict(X), risk, 1)[0] for fitted in (model, *others)]  # Each varies by 0.1.
    assert np.mean(slopes) == pytest.approx(1, abs=0.2)
    assert model.score(X, y) > 0.7


def test_curves_are_close_to_the_true_ones(model):
    X, _, risk = cohort(1)
    times = np.array([0.2, 1.0, 2.0])
    error = model.predict_survival(X, times) - np.exp(-np.exp(risk)[:, None] * times)
    assert abs(error.mean(0)).max() < 0.05 and abs(error).mean() < 0.09
    assert (np.diff(model.predict_survival()) <= 0).all()


def test_a_saved_model_gives_the_same_curves(model, tmp_path):
    model.save(tmp_path / "model.hgmf")
    X = cohort(1, 20)[0]
    np.testing.assert_array_equal(
        hgmf.load(tmp_path / "model.hgmf").predict_survival(X), model.predict_survival(X)
    )


def test_every_way_to_write_the_labels_gives_one_model():
    X, y, _ = cohort(0, 60)
    words = y["event"].map({True: "1:DECEASED", False: "0:LIVING"})
    forms = [
        y,
        y[["event", "time"]].to_records(index=False),
        y[["event", "time"]].to_numpy(float),
        pd.DataFrame({"OS_STATUS": words, "OS_MONTHS": y["time"]}),
    ]
    first, *rest = (HGMFSurvival(num_layers=0, random_state=0).fit(X, form).transduction_ for form in forms)
    np.testing.assert_array_equal(rest, [first] * 3)


def test_risks_stay_bounded_where_one_column_orders_the_times_exactly():
    age = np.linspace(40, 90, 60)
    y = pd.DataFrame({"time": np.minimum(100 - age, 45), "event": age > 55})
    assert abs(HGMFSurvival(random_state=0).fit({"age": age[:, None]}, y).held_out_).max() < 500


def test_a_network_learns_risks_too():
    X, y, _ = cohort(0, 300)
    model = HGMFSurvival(encoder="factor", num_layers=0, max_epochs=8, random_state=0).fit(X, y)
    assert model.score(*cohort(1)[:2]) > 0.68


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, 2, 3], "two columns"),
        ([[1, 0], [2, 0], [3, 0]], "censored"),
        ([[1, 1], [-2, 0], [3, 0]], "from 0 up"),
        ([[1, 1], [np.inf, 0], [3, 0]], "row 1.*infinite"),
        ([[1, 1], [2, 0], [3, 7]], "write 1, or 0"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        HGMFSurvival().fit({"a": [[0.0], [1.0], [2.0]]}, y)


def test_a_time_and_an_event_are_not_regressed_on():
    X, y, _ = cohort(0, 20)
    with pytest.raises(ValueError, match="HGMFSurvival"):
        HGMFRegressor().fit(X, y)
