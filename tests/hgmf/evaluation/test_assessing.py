import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from hgmf import HGMFClassifier, HGMFRegressor, MultimodalData
from hgmf.evaluation import assess, assessing


def assessed(data, model=None, **options):
    model = model or HGMFClassifier(num_layers=0, random_state=3)
    return assess(model.fit(data), data, n_jobs=1, **options)


def overall(assessment):
    return assessment.scores.query("by == 'overall'").set_index("method")


@pytest.fixture
def unsplit(data):
    return MultimodalData(data, meta=data.meta[[]])


def test_no_fit_has_the_labels_that_it_is_scored_on(data, fits):
    data = MultimodalData(data, meta=data.meta[["group"]])
    assessment = assessed(data, baselines=[])
    refits = [(model, y.isna().to_numpy()) for model, _, y in fits[1:] if isinstance(model, HGMFClassifier)]
    assert (sum(hidden for _, hidden in refits) == 1).all() and len(refits) == 5
    for model, hidden in refits:
        assert not data.meta["group"][hidden].isin(data.meta["group"][~hidden]).any()
        np.testing.assert_array_equal(assessment.beliefs[hidden], np.asarray(model.beliefs_)[hidden])
    table = assessment.predictions
    assert table.index.equals(data.ids) and table["label"].tolist() == data.y.tolist()
    assert overall(assessment).loc["hgmf", "accuracy"] == (table["label"] == table["prediction"]).mean()
    assert "ahead of majority class" in assessment.verdicts[0] and "lead is real" in assessment.verdicts[0]


def test_the_groups_that_fit_was_given_are_kept_whole_unasked(unsplit):
    model = HGMFClassifier(num_layers=0, random_state=3).fit(unsplit, groups=np.arange(90) // 3)
    assert "keep each of 30 groups whole" in assess(model, unsplit, [], folds=2, n_jobs=1).notes[-1]


def test_a_gain_in_a_share_stays_within_what_is_possible():
    x = np.random.default_rng(0).normal(size=(18, 2))
    y = pd.DataFrame({"common": x[:, 0] > 0, "rare": np.arange(18) == 0}).astype(int)
    gains = assessed(MultimodalData(x, y), folds=2).gains
    assert gains[["low", "high"]].abs().max(axis=None) == 1


def test_a_test_split_is_scored_without_a_refit_and_a_group_on_both_sides_is_named(data, fits):
    assessment = assessed(MultimodalData(data, meta=data.meta.assign(group=np.arange(90) % 85)))
    assert sum(isinstance(model, HGMFClassifier) for model, *_ in fits) == 1
    assert assessment.rows.tolist() == list(range(60, 90))
    assert "5 of 30 test samples share a group" in " ".join(assessment.notes)


def test_thirty_permuted_labels_score_at_chance():
    accuracies, leads = [], 0
    for rng in map(np.random.default_rng, range(5)):
        data = MultimodalData({name: rng.normal(size=(30, 20)) for name in "ab"}, np.arange(30) % 2)
        assessment = assessed(data, HGMFClassifier(random_state=3), baselines=[])
        accuracies.append(overall(assessment).loc["hgmf", "accuracy"])
        leads += "lead is real" in assessment.verdicts[0]
    assert np.mean(accuracies) < 0.6 and leads <= 1


@pytest.mark.parametrize("marked", [True, False], ids=["groups", "copies"])
def test_several_rows_of_a_patient_do_not_give_random_labels_away(marked):
    rng, patient = np.random.default_rng(3), np.arange(200) // 4
    x = rng.normal(size=(50, 10))[patient] + marked * 0.1 * rng.normal(size=(200, 10))
    data = MultimodalData({"a": x}, patient % 2, meta={"group": patient} if marked else None)
    scores = overall(assessed(data))
    assert (scores["accuracy"] < 0.7).all() and (scores["accuracy_low"] < 0.5).all()


def test_a_rare_outcome_shows_the_guess_the_misses_and_auprc():
    rng, y = np.random.default_rng(3), (np.arange(800) % 8 == 0).astype(int)
    assessment = assessed(MultimodalData({"a": rng.normal(size=(800, 2)) + 0.7 * y[:, None]}, y))
    scores, table = overall(assessment), assessment.predictions
    assert scores.loc["majority class", ["accuracy", "auroc", "auprc"]].tolist() == [7 / 8, 0.5, 1 / 8]
    assert scores.loc["hgmf", "auprc"] == pytest.approx(
        metrics.average_precision_score(y, table["probability_1"])
    )
    missed = 1 - metrics.recall_score(y, table["prediction"])
    assert f"misses {missed:.0%} of the 100 samples of class 1." in assessment.verdicts[-1]
    assert any(line.startswith("In auroc") and "lead is real" in line for line in assessment.verdicts)


def test_large_data_is_refitted_less_often_and_with_fewer_unlabelled_samples(unsplit, fits, monkeypatch):
    monkeypatch.setattr(assessing, "ENOUGH_SCORED", 20)
    monkeypatch.setattr(assessing, "MOST_UNLABELLED", 10)
    data = MultimodalData(unsplit, unsplit.y.mask(np.arange(90) < 30))
    assessment = assessed(data, baselines=[])
    assert [len(X) for model, X, _ in fits if isinstance(model, HGMFClassifier)] == [90, 70, 70]
    assert assessment.predictions.index.equals(data.ids[assessment.rows]) and len(assessment.rows) == 24
    assert "24 of the 60" in str(assessment) and "10 of the 30 unlabelled" in " ".join(assessment.notes)


def test_labels_that_cannot_be_spared_give_no_scores(unsplit):
    assessment = assessed(MultimodalData(unsplit, unsplit.y.mask(np.arange(90) >= 3)))
    assert assessment.scores.empty and "no scores" in str(assessment)


def test_each_task_is_scored_by_its_own_main_metric(unsplit):
    flags = pd.get_dummies(unsplit.y, dtype=int)
    for model, headline in ((HGMFClassifier, "macro_f1"), (HGMFRegressor, "mae")):
        assessment = assessed(MultimodalData(unsplit, flags), model(num_layers=0, random_state=3), folds=3)
        assert assessment.headline == headline and "lead is real" in assessment.verdicts[-1]
        scores = overall(assessment).loc["hgmf"]
        assert scores[f"{headline}_low"] < scores[headline] <= scores[f"{headline}_high"]
