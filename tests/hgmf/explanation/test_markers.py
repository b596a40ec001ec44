import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from hgmf import HGMFSurvival, MultimodalData
from hgmf.explanation.markers import markers


def test_planted_markers_have_their_sign_and_are_stable(model, data):
    table = model.markers(data, target="ill").set_index("feature")
    assert table["sign"].iloc[:3].to_dict() == {"g3": "+", "g7": "-", "crp": "+"}
    assert (table["stability"].iloc[:2] == 1).all() and table["stability"].iloc[3:].max() <= 0.2
    assert model.markers(data).set_index("feature").loc["g3", ["target", "sign"]].tolist() == ["well", "-"]
    with pytest.raises(ValueError, match="in the same order"):
        model.markers(data[::-1])


def test_among_many_columns_only_the_true_one_is_stable_despite_gaps_and_a_stray_row():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(100, 3000)) + 1e4, rng.normal(size=100)
    x[:, 2500] -= 2 * y
    x[:10, 2500], x[50] = np.nan, 1000 * x[50]
    table = markers(MultimodalData({"rna": x}), pd.DataFrame({"y": y}), np.arange(100), 10)
    assert table.loc[0, ["feature", "sign", "stability"]].tolist() == ["2500", "-", 1]
    assert table.loc[0, "correlation"] == pytest.approx(spearmanr(x[10:, 2500], y[10:])[0], abs=0.01)
    assert len(table) == 10 and table["stability"].iloc[1:].max() <= 0.2


def test_repeated_rows_of_a_group_add_no_stability():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 10)
    x, y = rng.normal(size=(20, 50))[groups], rng.normal(size=20)[groups]
    assert markers(MultimodalData({"a": x}), pd.DataFrame({"y": y}), groups, 5)["stability"].max() <= 0.2


def test_survival_has_markers_explanations_and_importances(planted):
    data = planted(150)
    rng = np.random.default_rng(0)
    y = pd.DataFrame({"time": rng.exponential(np.exp(-data.y / 2)), "event": rng.random(150) < 0.8}, data.ids)
    model = HGMFSurvival(random_state=0).fit(data, y)
    assert model.markers(data, top=2).set_index("feature")["sign"].to_dict() == {"g3": "+", "g7": "-"}
    why = model.explain("s0-3")
    assert why.prediction == pytest.approx(model.transduction_["s0-3"]) and why.units == "log hazard"
    assert why.modalities["contribution"].sum() == pytest.approx(why.prediction - why.baseline)
    assert set(model.feature_importances().index[:2]) == {("rna", "g3"), ("rna", "g7")}


def test_many_classes_bring_no_more_false_markers():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(20):
        data, y = MultimodalData({"a": rng.normal(size=(200, 30))}), pd.get_dummies(rng.integers(0, 10, 200))
        alarms += markers(data, y.astype(float), np.arange(200), 5)["stability"].max() > 0
    assert alarms <= 5  # Each of five folds has a 5% test.
