from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import logit
from sklearn.exceptions import NotFittedError

import hgmf
from hgmf import HGMFClassifier, HGMFRegressor, MultimodalData
from hypergraph.search.graph_search import GraphSearch

QUICK = {"max_epochs": 2, "hidden_channels": 8, "k": 5, "num_layers": 1, "random_state": 0}


def complete_rows(data):
    return np.flatnonzero(data.present.all(1))


def test_a_training_sample_is_explained_as_fit_predicted_it(model, data):
    why = model.explain("s0-3")
    assert why.sample == "s0-3" and why.prediction == model.transduction_.iloc[3]
    assert why.beliefs["with_graph"].to_numpy() == pytest.approx(model.beliefs_.iloc[3].to_numpy())
    assert why.score == pytest.approx(logit(model.beliefs_.iloc[3].to_numpy().max()))
    assert why.score - why.graph_shift == pytest.approx(logit(why.beliefs.loc[why.target, "without_graph"]))
    assert set(why.modalities.index) == set(np.array(data.names)[data.present[3]])
    assert not why.notes


def test_a_new_sample_is_explained_as_predict_predicts_it(model, new):
    why = model.explain("s1-5", new, target="ill")
    assert why.beliefs["with_graph"].to_numpy() == pytest.approx(
        model.predict_proba(new).to_numpy()[5], abs=1e-5
    )
    assert why.score == pytest.approx(model.explain(new[5], target="ill").score)
    assert why.score == pytest.approx(-model.explain(5, new, target="well").score)


def test_the_data_adds_values_in_the_users_units_and_changes_nothing_else(model, data):
    bare, full = model.explain(3), model.explain("s0-3", data)
    pd.testing.assert_frame_equal(bare.neighbours, full.neighbours, atol=1e-5)
    pd.testing.assert_frame_equal(bare.modalities, full.modalities, atol=1e-4)
    assert bare.features.index.equals(full.features.index) and bare.features["value"].isna().all()
    for (name, column), value in full.features["value"].items():
        modality = data.modalities[name]
        assert value == modality.take([3])[0, modality.columns.index(column)]


def test_a_loaded_model_gives_the_same_explanation(model, tmp_path):
    model.save(tmp_path / "m.hgmf")
    assert repr(hgmf.load(tmp_path / "m.hgmf").explain("s0-50")) == repr(model.explain("s0-50"))


def test_a_labelled_sample_also_shows_its_held_out_belief(model):
    why = model.explain("s0-50")
    assert why.beliefs["held_out"].to_numpy() == pytest.approx(model.held_out_.iloc[50].to_numpy())
    assert "has seen its label" in why.notes[0]


def test_neighbours_are_the_graphs_and_both_levels_of_attention_are_distributions(model):
    table, stored = model.explain("s0-3").neighbours, model.graph_.neighbours("s0-3")
    columns = ["block", "distance", "pattern", "label"]
    assert set(table[columns].itertuples()) == set(stored[columns].itertuples())
    groups = table.groupby("pattern")
    assert groups["within_pattern"].sum().to_numpy() == pytest.approx(1, abs=1e-5)
    assert groups["of_pattern"].first().sum() == pytest.approx(1, abs=1e-5)
    assert table["attention"].is_monotonic_decreasing


def test_a_training_sample_takes_no_search(model, data, monkeypatch):
    monkeypatch.delattr(GraphSearch, "attach")
    assert len(model.explain("s0-3").neighbours) == len(model.explain("s0-3", data).neighbours) > 0


def test_a_sample_is_never_its_own_neighbour(model, data):
    row = complete_rows(data)[-1]
    sample, name = data[row], data.ids[row]
    nameless = {key: modality.take() for key, modality in sample.modalities.items()}
    altered = sample.hide([[True, True, False]])
    for why in model.explain(name), model.explain(sample), model.explain(nameless), model.explain(altered):
        assert len(why.neighbours) and name not in why.neighbours.index
    assert model.explain(altered).beliefs["with_graph"].tolist() == pytest.approx(
        model.predict_proba(altered).to_numpy()[0]
    )


def test_among_duplicates_without_ids_a_row_excludes_itself():
    X = {"a": np.repeat([[0.0], [1.0]], 6, axis=0)}
    model = HGMFClassifier(k=4, random_state=0).fit(X, np.repeat([0, 1], 6))
    for row in range(3):
        assert row not in model.explain(row, X).neighbours.index


def test_modalities_get_the_shapley_values_of_predict(data, new):
    model = HGMFRegressor(num_layers=0, random_state=0).fit(data)
    sample = new[complete_rows(new)[0]]
    why, expected = model.explain(sample), np.zeros(3)
    for order in permutations(range(3)):
        before, keep = why.baseline, np.zeros((1, 3), dtype=bool)
        for m in order:
            keep[0, m] = True
            after = model.predict(sample.hide(keep)).iloc[0]
            expected[m] += (after - before) / 6
            before = after
    assert why.modalities["contribution"][data.names].to_numpy() == pytest.approx(expected, abs=1e-4)
    assert why.graph_shift == 0 and why.neighbours.empty
    assert model.explain("s0-3").prediction == pytest.approx(model.transduction_.iloc[3])


def test_with_many_modalities_the_shares_still_add_up():
    rng = np.random.default_rng(0)
    X = {f"m{m}": rng.normal(size=(80, 1)) for m in range(9)}
    model = HGMFRegressor(**QUICK).fit(X, X["m4"][:, 0])
    why = model.explain(int(X["m4"].argmax()))
    assert why.modalities["contribution"].sum() == pytest.approx(why.score - why.baseline)
    assert why.modalities.index[0] == "m4"


def test_hiding_the_first_modality_matters_more_than_hiding_a_random_one(model, new):
    first, chance = [], []
    for row in complete_rows(new):
        why = model.explain(new[row])
        without = model.predict_proba(new[[row] * 3].hide(~np.eye(3, dtype=bool)))[:, 0]
        change = np.abs(logit(without) - logit(why.beliefs.iloc[0, 0]))
        first.append(change[new.names.index(why.modalities.index[0])])
        chance.append(change.mean())
    assert np.mean(first) > 1.3 * np.mean(chance)


def test_blanking_the_first_feature_matters_more_than_blanking_a_random_one(model, new):
    columns = [(name, column) for name, modality in new.modalities.items() for column in modality.columns]
    first, chance = [], []
    for row in complete_rows(new)[:10]:
        why = model.explain(new[row])
        copies = np.tile(np.hstack([m.take([row]) for m in new.modalities.values()]), (len(columns), 1))
        np.fill_diagonal(copies, np.nan)
        without = model.predict_proba(dict(zip(new.names, np.split(copies, [12, 15], axis=1))))[:, 0]
        change = np.abs(logit(without) - logit(why.beliefs.iloc[0, 0]))
        first.append(change[columns.index(why.features.index[0])])
        chance.append(change.mean())
    assert np.mean(first) > 3 * np.mean(chance)


def test_cutting_the_first_neighbour_matters_more_than_cutting_a_random_one(model, new):
    network, first, chance = model.model_, [], []
    for row in range(6):
        ((nodes, edges),) = network.attached(new[row])
        ranked = model.explain(new[row]).neighbours["attention"].groupby("id").sum()
        with torch.no_grad():
            whole, *cut = (
                network.core(nodes, network.graph, type(edges)(*(part[..., keep] for part in edges[:3])))[0]
                for keep in (edges.index[0] != node for node in [-1, *model.ids_.get_indexer(ranked.index)])
            )
        change = (torch.cat(cut) - whole).abs().sum(1)
        first.append(change[ranked.argmax()])
        chance.append(change.mean())
    assert np.mean(first) > 1.3 * np.mean(chance)


@pytest.mark.parametrize(
    "settings",
    [
        {"encoder": "kernel"},
        {"encoder": "factor", "num_layers": 0},
        {"encoder": "transformer"},
        {"encoder": "published"},
        {"weighting": "qmf", "recovery": "dicmor"},
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
@pytest.mark.parametrize("kind", ["multiclass", "multilabel", "regression"])
def test_every_encoder_and_task_is_explained(planted, new, settings, kind):
    data = planted(60)
    pair = pd.DataFrame({"up": data.y, "size": data.y.abs() - 2})
    y = {
        "multiclass": np.digitize(data.y, [-1, 1]),
        "multilabel": (pair > 0).astype(int),
        "regression": pair,
    }[kind]
    model = (HGMFRegressor if kind == "regression" else HGMFClassifier)(**QUICK | settings).fit(data, y)
    bare, full, fresh = model.explain("s0-3"), model.explain("s0-3", data), model.explain(0, new)
    assert bare.beliefs["with_graph"].to_numpy() == pytest.approx(model.beliefs_.iloc[3].to_numpy())
    assert fresh.beliefs["with_graph"].to_numpy() == pytest.approx(
        model.predict_beliefs(new).to_numpy()[0], abs=1e-4
    )
    assert bare.graph_shift == pytest.approx(full.graph_shift, abs=1e-4)
    assert bare.neighbours["attention"].tolist() == pytest.approx(
        full.neighbours["attention"].tolist(), abs=1e-4
    )
    assert bare.modalities.empty == any("pass the data" in note for note in bare.notes)
    for why in full, fresh:
        assert why.modalities["contribution"].sum() == pytest.approx(why.score - why.baseline)
        assert why.modalities["neighbours"].sum() == pytest.approx(why.graph_shift, abs=1e-9)
        assert len(why.features) and np.isfinite(why.features["contribution"]).all()
        assert why.neighbours["attention"].sum() <= 1.001 and why.sample not in why.neighbours.index
    assert all(why.summary in repr(why) and why.summary in why._repr_html_() for why in (bare, full))
    assert np.isfinite(model.modality_importances(new).to_numpy()).all()
    assert len(model.feature_importances(new)) == 20


def test_users_text_is_escaped():
    bad = "<script>alert(1)</script>"
    table = pd.DataFrame({bad: [0.0, 1, 5, 6], "kind": [bad, "x", bad, "x"]}, [f"{bad}{i}" for i in range(4)])
    data = MultimodalData({bad: table}, [bad, bad, "b", "b"])
    page = HGMFClassifier(random_state=0).fit(data).explain(0, data)._repr_html_()
    assert "<script" not in page and "&lt;script&gt;alert(1)" in page


def test_bad_requests_are_named(model, new):
    for arguments, options, message in [
        (["nobody"], {}, "no sample 'nobody'"),
        ([240], {}, "rows from 0 to 239"),
        ([-1], {}, "no sample -1"),
        (["s0-3", new], {}, "no sample 's0-3'"),
        ([new], {}, "one sample"),
        ([0], {"target": "dead"}, "'dead' is not one of the model's: 'ill', 'well'"),
        ([0], {"top": 0}, "top must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.explain(*arguments, **options)
    with pytest.raises(NotFittedError):
        HGMFClassifier().explain(0)


def test_a_label_that_was_never_held_out_is_still_declared(planted):
    data = planted(60)
    labels = (data.y > 0).astype(int).where(np.arange(60) < 50)
    model = HGMFClassifier(k=4, random_state=0).fit(data, labels, validation=np.arange(60) < 10)
    assert "has seen its label" in model.explain(20).notes[0] and not model.explain(55).notes
    assert model.explain(20, target=str(model.classes_[1])).target == model.classes_[1]
    with pytest.raises(ValueError, match="by its id or its row number"):
        model.explain(2.0)


def test_a_probability_is_not_rounded_up_to_certainty(model):
    why = model.explain("s0-3")
    why.beliefs.loc[why.target] = 0.99996
    assert "is over 0.999, and over 0.999 without" in why.summary


def test_a_sample_with_links_and_no_modality_is_explained_by_them():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    x = y[:, None] + rng.normal(size=(120, 3))
    x[:10] = np.nan
    edges = np.array([np.tile(np.arange(120), 3), (np.arange(360) + 2 * rng.integers(1, 59, 360)) % 120])
    data = MultimodalData({"x": x}, np.where(np.arange(120) < 20, np.nan, y), edges={"cites": edges})
    model = HGMFClassifier(random_state=0).fit(data)
    why = model.explain(3)
    assert why.prediction == 1 and why.features.empty
    assert why.modalities["contribution"].to_dict() == {"(links)": pytest.approx(why.score - why.baseline)}
    for row in 3, 15, 50:
        pd.testing.assert_frame_equal(
            model.explain(row).modalities, model.explain(row, data).modalities, atol=1e-3
        )
    assert model.modality_importances().index[0] == model.modality_importances(data).index[0] == "(links)"


def test_a_skewed_target_is_explained_on_the_scale_it_was_learnt_on():
    x = np.random.default_rng(0).normal(size=(150, 3))
    model = HGMFRegressor(random_state=0).fit(x, np.exp(2 * x[:, 0]))
    why = model.explain(7)
    assert why.units == "log of the target" and why.features.index[0][1] == 0
    assert why.prediction == pytest.approx(model.transduction_[7])
