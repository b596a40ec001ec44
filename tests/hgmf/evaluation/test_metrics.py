import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr
from sklearn import metrics

from hgmf import MultimodalData
from hgmf.evaluation import score
from hgmf.evaluation.metrics import score_groups
from hgmf.tasks.scoring.numbers import RegressionScorer


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("classes", [["no", "yes"], ["a", "b", "c", "d"]])
def test_multiclass_metrics_match_scikit_learn_with_ties(rng, classes):
    counts = rng.integers(1, 4, size=(200, len(classes)))
    beliefs, y = (
        pd.DataFrame(counts / counts.sum(1, keepdims=True), columns=classes),
        rng.choice(classes, 200),
    )
    chosen, scores = beliefs.idxmax(axis=1), score("multiclass", y, beliefs)
    ranked = beliefs["yes"] if len(classes) == 2 else beliefs
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(y, chosen))
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(y, chosen, average="macro"))
    assert scores["auroc"] == pytest.approx(metrics.roc_auc_score(y, ranked, multi_class="ovr"))
    precisions = {name: metrics.average_precision_score(y == name, beliefs[name]) for name in classes}
    rarest = min(classes, key=y.tolist().count)
    expected = precisions[rarest] if len(classes) == 2 else np.mean(list(precisions.values()))
    assert scores["auprc"] == pytest.approx(expected)


def test_multilabel_metrics_match_scikit_learn(rng):
    y, beliefs = rng.integers(2, size=(100, 3)), rng.random((100, 3))
    scores = score("multilabel", y, beliefs)
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(y, beliefs > 0.5))
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(y, beliefs > 0.5, average="macro"))
    assert scores["auroc"] == pytest.approx(metrics.roc_auc_score(y, beliefs))
    assert scores["auprc"] == pytest.approx(metrics.average_precision_score(y, beliefs))


def test_regression_metrics_match_scikit_learn_and_scipy(rng):
    y = rng.normal(size=(50, 2))
    outputs = y + rng.normal(size=y.shape)
    assert score("regression", y, outputs) == pytest.approx(
        {
            "mae": metrics.mean_absolute_error(y, outputs),
            "rmse": metrics.root_mean_squared_error(y, outputs),
            "correlation": np.mean([pearsonr(*pair)[0] for pair in zip(y.T, outputs.T)]),
        }
    )


def test_acc2_leaves_out_neutral_samples_and_acc7_clips_and_rounds():
    scores = score("regression", [-2.6, 0, 0.4, 3, 1], [-5, 0.2, -0.1, 2.4, 1.3], sentiment=True)
    assert (scores["acc2"], scores["acc7"]) == (3 / 4, 4 / 5)


def test_calibration_error_uses_ten_bins_of_equal_mass():
    confidence = np.repeat(np.linspace(0.55, 1, 10), 2)
    beliefs = pd.DataFrame({"a": confidence, "b": 1 - confidence})
    assert score("multiclass", ["a", "b"] * 10, beliefs)["calibration_error"] == pytest.approx(0.275)


def test_a_class_that_training_never_met_counts_as_wrong():
    assert score("multiclass", ["a", "new"], pd.DataFrame({"a": [0.9, 0.9], "b": 0.1}))["accuracy"] == 0.5


def test_an_undefined_metric_is_nan():
    assert np.isnan(score("multiclass", ["a"], pd.DataFrame({"a": [0.9], "b": 0.1}))["auroc"])
    assert np.isnan(score("regression", [1, 2], [0.1, 0.1])["correlation"])


def test_groups_are_scored_by_count_and_by_pattern():
    data = MultimodalData({"a": [[1], [2], None], "b": [[1], None, [2]]})
    groups = score_groups(RegressionScorer(["y"]), np.zeros((3, 1)), np.array([[1], [2], [6]]), data)
    assert {group["group"]: group["mae"] for group in groups} == {
        "all": 3, "1": 4, "2": 1, "a|b": 1, "a": 2, "b": 6,
    }  # fmt: skip
