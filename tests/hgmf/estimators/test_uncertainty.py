from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score
from sklearn.model_selection import TunedThresholdClassifierCV

import hgmf
from hgmf import HGMFClassifier, HGMFRegressor, MultimodalData


def reloaded(model, folder):
    model.save(folder / "model.hgmf")
    return hgmf.load(folder / "model.hgmf")


def sums(seed, size):
    rng = np.random.default_rng(seed)
    X = {name: rng.normal(size=(size, 2)) for name in "ab"}
    y = X["a"][:, 0] + X["b"][:, 0] + 0.2 * rng.normal(size=size)
    X["b"][::3] = np.nan
    return X, y


def test_sets_cover_new_and_unlabelled_samples_and_survive_saving(blobs, tmp_path):
    (X, y), (X_new, y_new) = blobs(700, gap=0.5), blobs(900, seed=1, gap=0.5)
    model = HGMFClassifier(random_state=0).fit(X, np.where(np.arange(700) < 400, y, np.nan))
    sets, own = model.predict_set(X_new, coverage=0.9), model.predict_set()[np.arange(700), y]
    assert pd.Series(sets[np.arange(900), y_new]).groupby(y_new).mean().min() > 0.85
    assert sets.sum(1).mean() < 2.1
    assert 0.87 < own[:400].mean() < 0.96 and 0.86 < own[400:].mean() < 0.97
    np.testing.assert_array_equal(reloaded(model, tmp_path).predict_set(X_new), sets)


def test_intervals_cover_with_and_without_a_modality_and_survive_saving(tmp_path):
    model, (X, y) = HGMFRegressor(random_state=0).fit(*sums(0, 500)), sums(1, 1500)
    lower, upper = model.predict_interval(X, coverage=0.9).T
    frame = pd.DataFrame({"hit": (lower <= y) & (y <= upper), "width": upper - lower})
    by_pattern = frame.groupby(np.isnan(X["b"][:, 0])).mean()
    assert by_pattern["hit"].between(0.86, 0.95).all()
    assert by_pattern["width"][True] > 2 * by_pattern["width"][False]
    np.testing.assert_array_equal(reloaded(model, tmp_path).predict_interval(X).T, [lower, upper])


def test_intervals_cover_new_patients_when_each_has_several_rows():
    def visits(seed):
        rng, patient = np.random.default_rng(seed), np.arange(400) // 4
        x = rng.normal(size=(100, 8))[patient] + 0.01 * rng.normal(size=(400, 8))
        return x, rng.normal(size=100)[patient], patient

    (x, y, patient), (x_new, y_new, _) = visits(0), visits(1)
    model = HGMFRegressor(random_state=0).fit(x, y, groups=patient)
    lower, upper = model.predict_interval(x_new).T
    assert ((lower <= y_new) & (y_new <= upper)).mean() > 0.8


def test_predict_finds_the_share_of_positives_asked_for(blobs, tmp_path):
    (X, y), (X_new, y_new) = blobs(500, gap=0.4), blobs(900, seed=1, gap=0.4)
    model = HGMFClassifier(sensitivity=0.9, pos_label="ill", random_state=0)
    found = model.fit(X, np.where(y == 0, "ill", "well")).predict(X_new)
    assert 0.85 < recall_score(y_new == 0, found == "ill") < 0.96
    np.testing.assert_array_equal(found == "ill", model.predict_proba(X_new)[:, 0] >= model.threshold_)
    np.testing.assert_array_equal(reloaded(model, tmp_path).predict(X_new), found)


@pytest.mark.parametrize("ids", [None, [f"p{row}" for row in range(120)]], ids=["rows", "ids"])
def test_scikit_learn_can_tune_the_threshold(blobs, ids):
    X, y = blobs(120)
    data, model = MultimodalData(X, ids=ids), HGMFClassifier(num_layers=0, random_state=0)
    tuned = TunedThresholdClassifierCV(model, cv=2).fit(data, y == 0)
    assert tuned.best_score_ > 0.8 and (tuned.predict(data) == (y == 0)).mean() > 0.85


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sensitivity": 0.9}, "set pos_label"),
        ({"sensitivity": 90}, "below 1"),
        ({"precision": 0.9, "pos_label": 7}, "not one of the classes"),
        ({"precision": 0.9, "sensitivity": 0.9}, "not both"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused(blobs, settings, message):
    with pytest.raises(ValueError, match=message):
        HGMFClassifier(**settings).fit(*blobs(30))


def test_a_format_1_model_says_why_it_gives_no_sets():
    with pytest.raises(ValueError, match="format 1.*fit it again"):
        hgmf.load(Path(__file__).parents[1] / "fixtures" / "v1_default.hgmf").predict_set()
