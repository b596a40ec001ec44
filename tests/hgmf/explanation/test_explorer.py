import numpy as np
import pandas as pd
import pytest

from hgmf import HGMFClassifier, HGMFRegressor, HGMFSurvival, MultimodalData

pytest.importorskip("ipywidgets")


def test_the_picker_lists_the_held_out_errors_and_shows_prediction_against_label(model, data):
    labels = (data.y > 0).map({True: "ill", False: "well"}).iloc[40:]
    wrong = labels.index[model.held_out_.iloc[40:].idxmax(axis=1) != labels]
    explorer = model.explore(X=data)
    listed = [name.removeprefix("wrong: ") for name, _ in explorer.picker.options if name.startswith("wrong")]
    assert set(listed) == set(wrong) and explorer.sample.value == listed[0]
    explorer.picker.index = 2
    assert explorer.sample.value == listed[1]
    assert f"the label is <b>{labels[listed[1]]}</b>" in explorer._account.value
    explorer.back.click()
    assert explorer.sample.value == listed[0] and explorer.picker.index == 1 and explorer.back.disabled


def test_members_show_their_attention_and_each_colour_redraws_the_map(model):
    explorer, first = model.explore("s0-3"), model.explain("s0-3").neighbours.iloc[0]
    assert any(
        button.tooltip.startswith(f"{first.name}:")
        and f"attention {first['attention']:.1%}" in button.tooltip
        for button in explorer.members
    )
    maps = set()
    for explorer.colour.value in "prediction", "label", "pattern", "doubt":
        maps.add(bytes(explorer._map.value))
    assert len(maps) == 4


def give(explorer, sample, label):
    explorer.sample.value, explorer.label.value = sample, label
    explorer.assign.click()


def test_labels_come_back_ready_for_another_fit(model, data):
    explorer = model.explore()
    for sample, label in ("s0-3", "ill"), ("s0-4", " cured "), ("s0-5", "well"), ("s0-5", ""):
        give(explorer, sample, label)
    assert explorer.labels.to_dict() == {"s0-3": "ill", "s0-4": "cured"}
    again = HGMFClassifier(num_layers=0).fit(data, explorer.y)
    assert again.labelled_.sum() == model.labelled_.sum() + 2 and "cured" in again.classes_


def test_numbers_are_checked_and_samples_without_ids_go_by_row():
    x = np.random.default_rng(0).normal(size=(30, 2))
    y = pd.DataFrame(x, columns=["p", "q"])
    explorer = HGMFRegressor(k=4).fit(x, y.iloc[:25].reindex(y.index)).explore(27)
    assert explorer.y.equals(y.iloc[:25].reindex(y.index))
    give(explorer, "27", "1.5")
    assert explorer.labels.empty and "numbers for p, q" in explorer._said.value
    give(explorer, "27", "1.5, 2")
    assert explorer.y.loc[27].tolist() == [1.5, 2]


def test_labels_that_fit_did_not_read_are_shown_and_never_handed_back(model, data):
    labels = (data.y > 0).map({True: "ill", False: "well"})
    explorer = model.explore("s0-3", MultimodalData(data, labels))
    assert f"the label is <b>{labels['s0-3']}</b>" in explorer._account.value
    assert explorer.y.iloc[:40].isna().all() and "it has no label" in model.explore("s0-3")._account.value


@pytest.mark.parametrize(
    ("estimator", "columns", "bad"),
    [(HGMFSurvival, ["time", "event"], ["-3, 1", "3, 5"]), (HGMFClassifier, ["p", "q"], ["1, 7", "0.5, 1"])],
)
def test_a_label_that_fit_would_refuse_is_refused_at_once(estimator, columns, bad):
    x = np.random.default_rng(0).normal(size=(30, 2))
    explorer = estimator(k=4).fit(x, pd.DataFrame(x > 0, columns=columns, dtype=float)).explore()
    for label in bad:
        give(explorer, "3", label)
        assert explorer.labels.empty and explorer._said.value
    give(explorer, "3", "1, 0")
    assert explorer.labels.loc[3].tolist() == [1, 0]


def test_an_error_is_explained_for_the_class_that_was_predicted():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(40, 20)), rng.integers(0, 3, 40)
    model = HGMFClassifier(k=4, random_state=0).fit(x, y)
    row = np.flatnonzero(model.held_out_.argmax(1) != model.transduction_)[0]
    assert f"log-odds of {model.held_out_[row].argmax()}." in model.explore(int(row))._account.value
