import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, recall_score

from hgmf import HGMFClassifier, HGMFRegressor, MultimodalData, evaluate
from hgmf.data import hide_cells
from hgmf.evaluation import Baseline

PLAIN = {
    "repeats": 1,
    "missing_cells": [],
    "subsets": "none",
    "ablation": False,
    "baselines": [],
    "n_jobs": 1,
}


def sweep(data, model=None, **options):
    return evaluate(data, model=model or HGMFClassifier(num_layers=0), **PLAIN | options)


def test_the_scores_are_those_of_fitting_by_hand(data):
    data = hide_cells(data, 0.5, 0)
    scores = sweep(data, HGMFClassifier()).summary().set_index("protocol")["accuracy"]
    together = HGMFClassifier(random_state=0).fit(data).transduction_[60:]
    apart = HGMFClassifier(random_state=0).fit(data[:60]).predict(data[60:])
    assert scores["transductive"] == accuracy_score(data.y[60:], together)
    assert scores["inductive"] == accuracy_score(data.y[60:], apart)


def test_data_with_links_is_evaluated_by_default():
    rows = np.arange(30)
    x = np.random.default_rng(0).normal(size=(30, 2))
    data = MultimodalData({"a": x}, rows % 2, edges={"next": np.stack([rows, np.roll(rows, 2)])})
    scores = evaluate(data, repeats=1, baselines=[], n_jobs=1).summary()
    assert set(scores["method"]) == {"hgmf"} and scores["accuracy"].min() > 0.8


def test_the_inductive_protocol_fits_nothing_on_test_samples_and_fits_once(data, fits):
    failures = {"missing_cells": [0.2, 0.4], "subsets": "all", "noise": [5], "baselines": ["early-fusion"]}
    sweep(data, protocol="inductive", **failures)
    assert len(fits) == 3
    for _, X, _ in fits:
        assert X.ids.equals(data.ids[:60]) and X.present.all()


def test_changing_test_labels_changes_no_prediction(data, fits):
    for y in (data.y, data.y.mask(data.meta["split"] == "test", "other")):
        sweep(MultimodalData(data, y), HGMFClassifier(), protocol="transductive", baselines=["late-fusion"])
    (model, X, y), (baseline, _, _), _, (other_model, _, _), (other_baseline, _, _), _ = fits
    assert len(X) == 90 and y[60:].isna().all() and X.y[60:].isna().all()
    np.testing.assert_array_equal(model.beliefs_, other_model.beliefs_)
    pd.testing.assert_frame_equal(baseline.predict_beliefs(data), other_baseline.predict_beliefs(data))


@pytest.mark.parametrize(("failures_in", "training", "everywhere"), [("test", 1, 5 / 6), ("all", None, 0.5)])
def test_a_transductive_fit_never_sees_what_is_hidden(data, fits, failures_in, training, everywhere):
    sweep(data, protocol="transductive", missing_cells=[0.5], failures_in=failures_in)
    present = fits[1][1].present
    assert present.mean() == pytest.approx(everywhere) and training in (None, present[:60].mean())


@pytest.mark.parametrize("failures_in", ["test", "all"])
def test_rates_are_exact_with_every_mechanism(data, failures_in):
    options = {"missing_cells": [0.4], "missing_samples": [0.3], "mechanisms": ["random", "values", "label"]}
    summary = sweep(data, failures_in=failures_in, **options).summary().set_index("failure")
    assert summary.loc["cells", "absent_cells"].tolist() == pytest.approx([0.4] * 3)
    assert summary.loc["samples", "incomplete_samples"].tolist() == pytest.approx([0.3] * 3)
    assert set(summary.loc["cells", "protocol"]) == {"inductive" if failures_in == "test" else "transductive"}


@pytest.mark.parametrize("failures_in", ["test", "all"])
def test_every_subset_is_scored_and_shows_which_modality_matters(data, failures_in):
    summary = sweep(data, subsets="all", failures_in=failures_in).summary().query("failure == 'subset'")
    scores = summary.set_index("variant")["accuracy"]
    assert scores.index.tolist() == ["a", "b", "c", "a|b", "a|c", "b|c"]
    assert scores["a"] > 0.95 and scores["c"] < 0.55


def test_noise_of_level_0_changes_nothing_and_more_noise_harms(data):
    clean, quiet, loud = sweep(data, protocol="inductive", noise=[0, 40]).summary()["accuracy"]
    assert clean == quiet > loud + 0.05


def test_a_modality_that_only_the_left_out_domain_has_is_ignored(data):
    west = (data.meta["domain"] == "west").to_numpy()
    data = data.hide(np.column_stack([np.arange(90) < 85, np.zeros(90, dtype=bool) | ~west, west]))
    runs = sweep(data, splits="domain", protocol="inductive", baselines=["late-fusion"]).runs
    assert runs.query("by == 'overall'")["samples"].tolist() == [30] * 6 + [25] * 3


def test_an_interrupted_sweep_resumes_without_repeating_a_run(data, fits, tmp_path, monkeypatch):
    options = {"splits": "grouped", "repeats": 2, "missing_cells": [0.5], "baselines": ["late-fusion"]}
    whole, path = sweep(data, **options), tmp_path / "sweep"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fit = Baseline.fit

        def interrupted(self, *arguments):
            if self.random_state == 1:
                raise KeyboardInterrupt
            return fit(self, *arguments)

        patch.setattr(Baseline, "fit", interrupted)
        sweep(data, checkpoint=path, **options)
    path.write_bytes(path.read_bytes() + b'[["cut off by a ki')
    for expected in (5, 0):
        fits.clear()
        resumed = sweep(data, checkpoint=path, **options)
        pd.testing.assert_frame_equal(resumed.runs, whole.runs)
        pd.testing.assert_frame_equal(resumed.predictions(), whole.predictions())
        assert len(fits) == expected
    with pytest.raises(ValueError, match="other data or settings"):
        sweep(data, checkpoint=path, labelled=0.5, **options)


def test_the_spread_the_gain_and_the_plot_come_from_the_runs(data):
    y = data.y.map({"x": -2.0, "y": 0.5, "z": 2.0})
    options = {"splits": "stratified", "repeats": 3, "missing_cells": [0.5], "baselines": ["early-fusion"]}
    result = sweep(MultimodalData(data, y), HGMFRegressor(num_layers=0), sentiment=True, **options)
    runs = result.runs.query("by == 'overall' and failure == 'cells'")
    own, other = (runs.loc[runs["method"] == name, "mae"].to_numpy() for name in ("hgmf", "early-fusion"))
    row = result.summary().query("failure == 'cells' and method == 'hgmf'").iloc[0]
    assert (row["mae"], row["mae_sd"]) == pytest.approx((own.mean(), own.std(ddof=1)))
    gain = result.comparison().query("failure == 'cells'").iloc[0]
    assert (gain["gain"], gain["wins"]) == pytest.approx(((other - own).mean(), (own < other).sum()))
    assert f"{own.mean():.3f} ± {own.std(ddof=1):.3f}" in str(result) and "acc7" in str(result)
    ax = result.plot()
    assert ax.lines[0].get_xydata()[-1].tolist() == pytest.approx([0.5, own.mean()])
    assert "inductive" in ax.get_title("left")
    plt.close(ax.figure)


def test_folds_give_each_sample_one_out_of_fold_prediction_and_each_gain_an_interval(data):
    data, groups = MultimodalData(data, meta=data.meta[[]]), data.meta["group"]
    result = sweep(data, folds=3, groups=groups, protocol="inductive", baselines=["late-fusion"])
    table = result.predictions().query("method == 'hgmf'").set_index("id").loc[data.ids]
    assert (
        table["label"].tolist() == data.y.tolist() and (table.groupby(groups)["split"].nunique() == 1).all()
    )
    recalls = result.by_class().query("method == 'hgmf'")["recall"]
    np.testing.assert_allclose(recalls, recall_score(table["label"], table["prediction"], average=None))
    gains = result.comparison().set_index("method")
    assert gains.loc["late-fusion", "low"] < 0 < gains.loc["majority class", "low"]
    assert [verdict.endswith("the lead is real.") for verdict in result.verdicts()] == [False, True]


def test_two_processes_give_the_runs_of_one(data):
    options = {"protocol": "inductive", "missing_cells": [0.5], "baselines": ["late-fusion"]}
    pd.testing.assert_frame_equal(
        sweep(data, **options, n_jobs=2).runs, sweep(data, **options).runs, atol=1e-4
    )


def test_multi_label_targets_are_scored(data):
    result = sweep(MultimodalData(data, pd.get_dummies(data.y, dtype=int)), baselines=["late-fusion"])
    assert (
        result.task == "multilabel"
        and (result.summary().query("method != 'majority class'")["macro_f1"] > 0.85).all()
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"missing_cells": [0.9]}, "no modality"),
        ({"missing_samples": [50]}, "between 0 and 1"),
        ({"noise": [-1]}, "zero or more"),
        ({"protocol": "inductiv"}, "protocol must be"),
        ({"baselines": "extra-trees"}, "takes a list"),
        ({"folds": 1}, "at least 2"),
        ({"folds": 3}, "given split has no folds"),
        ({"n_jobs": 0}, "jobs must be"),
        ({"repeats": 0}, "at least 1"),
        ({"sentiment": True}, "regression"),
    ],
)
def test_a_bad_option_is_refused_before_any_fit(data, fits, options, cause):
    with pytest.raises(ValueError, match=cause):
        sweep(data, **options)
    assert not fits


def test_side_text_follows_its_samples_into_each_fit(data, monkeypatch):
    given = {}

    def fit(self, X, y, text, **options):
        given.update(zip(X.ids, text, strict=True))
        return plain_fit(HGMFClassifier(num_layers=0), X, y, **options)

    plain_fit, text = HGMFClassifier.fit, pd.Series(data.ids + " in words", index=data.ids)[::-1]
    monkeypatch.setattr(HGMFClassifier, "fit", fit)
    sweep(data, HGMFClassifier(grounding="self-supervised"), protocol="inductive", text=text)
    assert given == text[data.ids[:60]].to_dict()
