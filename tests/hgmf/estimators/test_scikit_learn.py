import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from hgmf import HGMFClassifier, HGMFRegressor, HGMFSurvival, LabelledFolds, MultimodalData, Priors

QUICK = {"num_layers": 0, "priors": Priors(rounds=0), "random_state": 0}
UNLABELLED = "a sample of weight 0 is unlabelled, and is still learnt from, as a removed one is not"
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": UNLABELLED,
    "check_sample_weight_equivalence_on_sparse_data": UNLABELLED,
}


class Uncensored(HGMFSurvival):
    """scikit-learn's checks give one column of labels, which are taken for the times of events."""

    def _labels(self, y):
        time = pd.DataFrame(y).iloc[:, 0].astype(float).abs()
        return super()._labels(pd.DataFrame({"time": time, "event": 1}))

    def __reduce__(self):  # pytest imports this module under no name that pickle could find
        return HGMFSurvival, (), self.__getstate__()


@parametrize_with_checks(
    [HGMFClassifier(), HGMFRegressor(**QUICK), Uncensored(**QUICK)],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES,
)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    if check.func.__name__.endswith("invariance"):
        # The model computes in float32, whose rounding varies with the batch, and decodes in float64.
        close = partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-5)
        monkeypatch.setattr(estimator_checks, "assert_allclose_dense_sparse", lambda a, b, **_: close(a, b))
        monkeypatch.setattr(estimator_checks, "assert_allclose", lambda a, b, **_: close(a, b))
    check(estimator)


def test_the_columns_of_training_are_remembered(blobs):
    X, y = blobs(40, widths=(2, 1), absent=0)
    frames = {"lab": pd.DataFrame(X["m0"], columns=["na", "k"]), "scan": pd.DataFrame({"k": X["m1"][:, 0]})}
    model = HGMFClassifier(**QUICK)
    assert not hasattr(model, "n_features_in_")
    assert model.fit(frames, y).feature_names_in_.tolist() == ["lab__na", "lab__k", "scan__k"]
    assert model.fit(frames["lab"], y).feature_names_in_.tolist() == ["na", "k"]
    assert model.fit(X, y).n_features_in_ == 3 and not hasattr(model, "feature_names_in_")


def test_a_pipeline_passes_frames_into_the_model_and_out_of_it(blobs):
    X, y = blobs(60, absent=0)
    pipeline = make_pipeline(StandardScaler(), HGMFClassifier(**QUICK), LogisticRegression())
    pipeline.set_output(transform="pandas").fit(X["m0"], y)
    assert pipeline[:2].transform(X["m0"]).columns[0] == pipeline[2].feature_names_in_[0] == "embedding_0"
    assert pipeline.score(X["m0"], y) > 0.8


def test_a_heavier_label_wins_and_one_of_no_weight_is_not_read():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(200, 2)), np.arange(200) % 2
    model = HGMFClassifier(**QUICK)
    assert model.fit(x, y, sample_weight=1 + 8 * y).predict_proba(x)[:, 1].mean() == pytest.approx(
        0.9, abs=0.04
    )
    hidden = np.arange(200) < 50
    weighted = model.fit(x, y, sample_weight=~hidden).beliefs_
    np.testing.assert_array_equal(weighted, model.fit(x, np.where(hidden, np.nan, y)).beliefs_)


def test_the_weights_of_a_score_are_joined_by_id(blobs):
    X, y = blobs(60, absent=0)
    x = pd.DataFrame(X["m0"], [f"p{row}" for row in range(60)])
    model = HGMFClassifier(**QUICK).fit(x, y)
    wrong = pd.Series(np.where(np.arange(60) < 30, model.predict(x), 9), x.index)
    assert model.score(x, wrong, sample_weight=(wrong < 9)[::-1]) == 1


@pytest.mark.parametrize("cv", [KFold(2), LabelledFolds(2)])
@pytest.mark.parametrize("names", [[0.0, 1.0, np.nan], ["ill", "well", None]])
def test_cross_validation_takes_unlabelled_samples(blobs, cv, names):
    X, y = blobs(80, classes=2)
    y = np.array(names)[np.where(np.arange(80) % 4 == 3, 2, y)]
    assert cross_val_score(HGMFClassifier(**QUICK), MultimodalData(X), y, cv=cv).min() > 0.8


def test_labelled_folds_serve_any_scorer_and_keep_groups_apart(blobs):
    X, y = blobs(80, classes=2)
    y, groups = np.where(np.arange(80) < 20, np.nan, y), np.arange(80) // 4
    cv = LabelledFolds(GroupKFold(2))
    for train, test in cv.split(None, y, groups):
        assert set(range(20)) < set(train) and not set(groups[train]) & set(groups[test])
    search = GridSearchCV(
        HGMFClassifier(**QUICK), {"random_state": [0]}, scoring="roc_auc", cv=cv, refit=False
    )
    assert search.fit(MultimodalData(X, ids=np.arange(80) + 5), y, groups=groups).best_score_ > 0.9


def test_a_weight_for_a_class_that_a_fold_lacks_is_named_and_passed_over(blobs):
    X, y = blobs(40, classes=2)
    with pytest.warns(UserWarning, match="class_weight has 2"):
        model = HGMFClassifier(class_weight={2: 9}, **QUICK).fit(X, y)
    np.testing.assert_array_equal(model.beliefs_, HGMFClassifier(**QUICK).fit(X, y).beliefs_)


def test_a_fitted_model_can_be_pickled_and_cloned(blobs):
    X, y = blobs(60)
    model = HGMFClassifier(sensitivity=0.8, pos_label=0, random_state=0).fit(X, y)
    again = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(again.predict_set(X), model.predict_set(X))
    assert again.threshold_ == model.threshold_ and not hasattr(clone(model), "threshold_")
