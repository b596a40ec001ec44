import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from torch import nn

from hgmf import HGMFClassifier, HGMFRegressor, MultimodalData
from hypergraph.search import search_space

QUICK = {"k": 5, "num_layers": 1, "random_state": 0}


@pytest.mark.parametrize("encoder", ["kernel", "factor"])
def test_contributions_add_up_to_the_distance_from_the_average_sample(encoder):
    half = np.random.default_rng(0).normal(size=(40, 4))
    x = np.vstack([half, -half])
    model = HGMFRegressor(encoder=encoder, num_layers=0, max_epochs=10, random_state=0).fit(x, x[:, 0] * 3)
    sample, average = np.array([[1.5, -1, 0.5, 1]]), np.zeros((1, 4))
    expected = model.predict(sample) - model.predict(average)
    assert model.explain(sample).features["contribution"].sum() == pytest.approx(expected[0], rel=0.05)


def test_markers_are_found_among_20000_columns_without_the_data():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    x = rng.normal(size=(80, 20_000)).astype(np.float32)
    x[:, 100:160] += 2.5 * y[:, None]
    genes = pd.DataFrame(x).add_prefix("g")
    model = HGMFClassifier(**QUICK).fit({"rna": genes}, y)
    ranked = model.feature_importances()
    assert len(ranked) == 20_000
    assert len({int(name[1:]) for _, name in ranked.index[:60]} & set(range(100, 160))) >= 55
    bare, full = model.explain(0).features, model.explain(0, {"rna": genes}).features
    assert bare.index.equals(full.index)
    assert bare["contribution"].to_numpy() == pytest.approx(full["contribution"].to_numpy(), rel=1e-2)


def test_a_word_is_found_in_projected_sparse_counts(monkeypatch):
    monkeypatch.setattr(search_space, "MAX_EXACT_ROWS", 0)
    monkeypatch.setattr(search_space, "REDUCED_WIDTH", 32)
    y = np.arange(200) % 2
    counts = np.random.default_rng(0).poisson(0.005, size=(200, 1500)).astype(float)
    counts[:, :50], counts[:, 700] = 0, 4 * y
    X = {"words": sp.csr_array(counts)}
    model = HGMFClassifier(**QUICK).fit(X, y)
    features = model.explain(1, X).features
    assert features.index[0] == ("words", 700) and features["value"].iloc[0] == 4
    assert (features["value"] > 0).all()
    assert model.feature_importances(X).index[0] == ("words", 700)
    assert "'words', pass the data" in model.explain(1).notes[0]
    with pytest.raises(ValueError, match="does not keep the columns of 'words'"):
        model.feature_importances()


@pytest.mark.parametrize("encoder", ["kernel", "factor"])
@pytest.mark.parametrize("numbers", [0, 2, 300])
def test_a_categorical_column_is_one_feature(encoder, numbers):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(120, 1)) + np.zeros(numbers)).add_prefix("n")
    table.insert(0, "ward", rng.choice(list("abc"), 120))
    table["shift"] = rng.choice(["day", "night"], 120)
    data = MultimodalData({"chart": table}, table["ward"] == "b")
    model = HGMFClassifier(encoder=encoder, max_epochs=25, **QUICK).fit(data)
    features = model.explain(int(data.y.argmax()), data).features
    assert features.index[0] == ("chart", "ward") and features["value"].iloc[0] == "b"
    assert np.isnan(features["standardised"].iloc[0])


def test_a_channel_is_found_in_sequences_of_unequal_length():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    steps = [rng.normal(size=(rng.integers(4, 9), 4)) + [0, 0, 3 * label, 0] for label in y]
    images = [rng.integers(255, size=(8, 8, 3), dtype=np.uint8) for _ in y]
    X = {"vitals": [None, *steps[1:]], "photo": images}
    module = {"photo": nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())}
    model = HGMFClassifier(max_epochs=12, hidden_channels=16, modalities=module, **QUICK).fit(X, y)
    ranked = model.feature_importances(X)
    assert ranked.index[0] == ("vitals", 2) and len(ranked) == 4
    assert model.explain(1, X).features.loc[("vitals", 2), "value"] == pytest.approx(steps[1][:, 2].mean())
    photo_only = model.explain(0, X)
    assert photo_only.features.empty and photo_only.modalities.index.tolist() == ["photo"]


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_step_that_trees_learn_is_found_and_accounted_for(outputs):
    half = np.random.default_rng(0).normal(size=(300, 8))
    x = np.vstack([half, -half])
    y = np.column_stack([np.abs(x[:, 6]) < 0.4, x[:, 1] > 1])[:, :outputs].astype(float)

    def split(rows):
        return {"a": rows[:, :4], "b": rows[:, 4:]}

    model = HGMFRegressor(num_layers=0, random_state=0)
    model.fit(split(x), y.squeeze(), validation=np.arange(600) < 100)
    assert "trees" in [source.kind for source in model.model_.sources]
    sample = np.array([[0.5, -1, 0, 1, 0.3, -0.2, 1.5, 0.7]])
    expected = model.predict_beliefs(split(sample)) - model.predict_beliefs(split(0 * sample))
    features = model.explain(split(sample)).features
    assert features.index[0] == ("b", 2)
    assert features["contribution"].sum() == pytest.approx(expected[0, 0], rel=0.02)


def test_a_channels_standardised_value_is_that_of_its_mean():
    rng = np.random.default_rng(0)
    steps = [rng.normal(size=(12, 2)) + [3 * (row % 2), 0] for row in range(40)]
    model = HGMFClassifier(**QUICK).fit({"vitals": steps}, np.arange(40) % 2)
    means = np.array([own[:, 0].mean() for own in steps])
    found = [
        model.explain(row, {"vitals": steps}).features.loc["vitals", 0]["standardised"] for row in range(5)
    ]
    assert np.corrcoef(found, means[:5])[0, 1] > 0.9999 and np.array_equal(np.sign(found), [-1, 1, -1, 1, -1])
