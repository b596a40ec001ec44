"""Each kind of label, from the file to the scores and the predictions."""

import json

import numpy as np
import pandas as pd
import pytest

from hgmf import load
from hgmf.data import read
from hgmf.tasks.scoring.concordance import concordance

QUICK = ("--num-layers", 0, "--seed", 3)


@pytest.fixture
def cohort():
    rng = np.random.default_rng(3)
    return pd.DataFrame(rng.normal(size=(300, 3)), columns=["u", "v", "w"]).assign(id=np.arange(300) + 1000)


@pytest.fixture
def followed(cohort, tmp_path):
    rng = np.random.default_rng(4)
    failure, censoring = rng.exponential(np.exp(-1.5 * cohort["u"])), rng.exponential(3, 300)
    outcome = {"wait": np.minimum(failure, censoring), "end": np.where(failure < censoring, "Dead", "Alive")}
    cohort.join(pd.DataFrame(outcome)[:250]).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv", "--time", "wait", "--event", "end"


def test_survival_is_trained_scored_against_cox_and_predicted(hgmf, followed, tmp_path):
    printed = hgmf("train", *followed, *QUICK, "--no-report", "--out", tmp_path / "run").out
    assert "Task: survival" in printed and "early-fusion Cox" in printed
    scores = pd.DataFrame(json.loads((tmp_path / "run/metrics.json").read_text())["metrics"])
    own, cox, guess = scores.query("by == 'overall'").itertuples()
    assert min(own.concordance, cox.concordance) > 0.72 and guess.concordance == 0.5
    assert max(own.integrated_brier, cox.integrated_brier) < guess.integrated_brier - 0.03
    table = pd.read_csv(tmp_path / "run/predictions.csv").dropna(subset="label_time")
    assert concordance(table["label_time"], table["label_event"], table["prediction"]) == own.concordance

    hgmf("predict", tmp_path / "run", followed[0], "--out", tmp_path / "new.csv")
    curves, model = (
        pd.read_csv(tmp_path / "new.csv").filter(like="survival_"),
        load(tmp_path / "run/model.hgmf"),
    )
    times = [float(name.removeprefix("survival_")) for name in curves]
    np.testing.assert_allclose(curves, model.predict_survival(read(followed[0], schema=model.schema_), times))


def test_every_baseline_ranks_survival_and_beats_the_population_curve(hgmf, followed):
    flags = ("--repeats", 1, "--protocol", "inductive", "--format", "json", "--baselines")
    names = ("late-fusion", "early-fusion", "selected-features", "boosted-trees", "extra-trees")
    summary = pd.DataFrame(json.loads(hgmf("evaluate", *followed, *QUICK, *flags, *names).out)["summary"])
    scores = summary.query("by == 'overall' and failure == 'none'").set_index("method")
    learnt = scores.drop("population curve")
    assert len(learnt) == 6 and (learnt["concordance"] > 0.7).all()
    assert (learnt["integrated_brier"] < scores.loc["population curve", "integrated_brier"]).all()


def test_a_threshold_decides_and_each_set_holds_its_class(hgmf, cohort, tmp_path):
    sick = cohort["u"] + np.random.default_rng(4).normal(size=300) > 1.2
    cohort.assign(label=np.where(sick, "ill", "well")).to_csv(tmp_path / "t.csv", index=False)
    flags = ("--sensitivity", 0.9, "--pos-label", "ill", "--coverage", 0.8, "--no-report")
    printed = hgmf("train", tmp_path / "t.csv", *QUICK, *flags, "--out", tmp_path / "run").out
    table = pd.read_csv(tmp_path / "run/predictions.csv")
    assert (table["prediction"][sick] == "ill").mean() > 0.8 > (table["probability_ill"][sick] > 0.5).mean()
    assert "In auroc" in printed and "In accuracy" not in printed
    sets = table["prediction_set"].str.get_dummies()
    assert 0.72 < sets["ill"][sick].mean() < 0.89 and sets["well"][~sick].mean() > 0.75


def test_intervals_hold_their_share_of_the_labels(hgmf, cohort, tmp_path):
    cohort.assign(label=cohort["u"] + np.random.default_rng(4).normal(size=300)).to_csv(
        tmp_path / "t.csv", index=False
    )
    hgmf("train", tmp_path / "t.csv", *QUICK, "--no-report", "--out", tmp_path / "run")
    table = pd.read_csv(tmp_path / "run/predictions.csv")
    assert table["label"].between(table["lower"], table["upper"]).mean() == pytest.approx(0.9, abs=0.05)
