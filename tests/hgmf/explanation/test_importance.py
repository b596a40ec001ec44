import numpy as np
import pandas as pd
import pytest
from torch import nn

from hgmf import HGMFClassifier, HGMFRegressor


@pytest.mark.parametrize("given", [False, True])
def test_planted_modalities_and_features_come_first(model, new, given):
    X = new if given else None
    assert model.modality_importances(X).index.tolist() == ["rna", "lab", "scan"]
    assert set(model.feature_importances(X).index[:3]) == {("rna", "g3"), ("rna", "g7"), ("lab", "crp")}


def test_importance_is_that_when_present_times_the_share_present(model, new):
    table = model.modality_importances(new).loc[new.names]
    assert table["present"].to_numpy() == pytest.approx(new.present.mean(0))
    assert table["importance"].to_numpy() == pytest.approx(
        (table["when_present"] * table["present"]).to_numpy()
    )


def test_an_interaction_with_no_main_effect_is_found():
    x = np.random.default_rng(0).normal(size=(300, 6))
    model = HGMFClassifier(num_layers=1, random_state=0).fit({"x": x}, x[:, 1] * x[:, 4] > 0)
    assert set(model.feature_importances().index[:2]) == {("x", 1), ("x", 4)}


def test_each_output_has_its_own_markers_and_units_do_not_decide_between_them():
    x = np.random.default_rng(0).normal(size=(150, 5))
    y = pd.DataFrame({"grams": 1000 * x[:, 0], "metres": x[:, 3]})
    model = HGMFRegressor(num_layers=1, random_state=0).fit({"x": x}, y)
    assert model.feature_importances(target="grams").index[0] == ("x", 0)
    assert model.feature_importances(target="metres").index[0] == ("x", 3)
    pooled = model.feature_importances()["importance"]
    assert 0.5 < pooled["x", 0] / pooled["x", 3] < 2


@pytest.mark.parametrize(
    "settings", [{"num_layers": 0}, {"modalities": {"rna": nn.Linear(12, 4)}, "max_epochs": 1}]
)
def test_a_model_that_keeps_no_inputs_asks_for_them(planted, settings):
    model = HGMFRegressor(random_state=0, **settings).fit(planted(40))
    for method in model.modality_importances, model.feature_importances:
        with pytest.raises(ValueError, match="pass .*X"):
            method()


def test_descriptions_alone_make_the_text_matter():
    rng = np.random.default_rng(0)
    notes = [f"{'fever and cough' if row % 2 else 'fit and rested'} on day {row}" for row in range(40)]
    X, text = {"note": notes, "lab": rng.normal(size=(40, 2))}, {"ill": "fever cough", "well": "fit rested"}
    options = {"grounding": {"channels": 8, "finish_steps": 1}}
    model = HGMFClassifier(grounding="self-supervised", method_options=options, random_state=0)
    model.fit(X, [None] * 40, text=text)
    why = model.explain(1)
    assert why.prediction == "ill" and why.modalities.index[0] == "note"
    assert model.modality_importances().index[0] == "note" and len(model.feature_importances()) == 2
