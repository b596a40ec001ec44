import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data, HeteroData

import hgmf
from hgmf import HGMFClassifier, HGMFRegressor
from hgmf.core.links import Reach
from hypergraph.relations import parse_links

SIZE = 600
KNOWN = np.arange(SIZE) < 90


def network(seed, alike=0.9, absent=0.5, gap=0.45):
    """Three classes with weak features, which half the samples lack; and edges that mostly join a class."""
    rng, y = np.random.default_rng(seed), np.arange(SIZE) % 3
    x = rng.normal(size=(SIZE, 12)) + gap * np.eye(3)[y].repeat(4, 1)
    x[rng.random(SIZE) < absent] = np.nan
    source = np.arange(SIZE).repeat(3)
    other = np.where(rng.random(len(source)) < alike, 0, rng.integers(1, 3, len(source)))
    return (
        {"x": x},
        y,
        np.stack([source, 3 * rng.integers(SIZE // 3, size=len(source)) + (y[source] + other) % 3]),
    )


def accuracy(X, y, **links):
    model = HGMFClassifier(random_state=0).fit(X, np.where(KNOWN, y, np.nan), **links)
    return np.mean(model.transduction_[~KNOWN] == y[~KNOWN])


@pytest.fixture(scope="module")
def model():
    X, y, edges = network(0)
    teams = np.stack([np.arange(SIZE), y + 3 * (np.arange(SIZE) // 30)])
    links = {"edges": {"cites": edges}, "hyperedges": {"team": teams}}
    return HGMFClassifier(random_state=0).fit(X, np.where(KNOWN, y, np.nan), **links)


def test_samples_with_no_modality_are_not_taken_for_copies_of_each_other(model):
    X, _, _ = network(0)
    links = {"cites": np.array([[0, 1], [SIZE, SIZE + 1]])}
    first, second = model.transform({"x": np.full((2, 12), np.nan)}, edges=links)
    assert not np.allclose(first, second)
    np.testing.assert_array_equal(model.transform(X)[KNOWN], model.embedding_[KNOWN])


def test_samples_with_links_and_no_modality_are_classified(model):
    X, y, _ = network(0)
    assert np.mean((model.transduction_ == y)[np.isnan(X["x"][:, 0]) & ~KNOWN]) > 0.95


@pytest.mark.parametrize("alike", [1 / 3, 0.0], ids=["noise", "unlike samples"])
def test_a_useless_relation_costs_at_most_a_point(alike):
    cases = [network(seed, alike, absent=0, gap=0.8) for seed in range(3)]
    assert np.mean([accuracy(X, y, edges={"e": edges}) - accuracy(X, y) for X, y, edges in cases]) > -0.01


def test_random_labels_give_no_held_out_skill():
    X, y, edges = network(1)
    y = np.random.default_rng(0).permutation(y)
    assert (
        np.mean(HGMFClassifier(random_state=0).fit(X, y, edges={"e": edges}).held_out_.argmax(1) == y) < 0.39
    )


def test_new_samples_bring_their_links_also_to_a_saved_model(model, tmp_path):
    X = {"x": np.full((3, 12), np.nan)}
    edges = {"cites": np.array([[100, 103, 101, 104, 102, 105], SIZE + np.arange(3).repeat(2)])}
    assert model.predict(X, edges=edges).tolist() == [1, 2, 0]
    assert model.predict(
        X, hyperedges={"team": np.array([[SIZE, SIZE + 1, SIZE + 2], [32, 30, 31]])}
    ).tolist() == [2, 0, 1]
    model.save(tmp_path / "model.hgmf")
    loaded = hgmf.load(tmp_path / "model.hgmf")
    np.testing.assert_array_equal(loaded.predict_proba(X, edges=edges), model.predict_proba(X, edges=edges))
    with pytest.raises(ValueError, match="unknown relation 'likes'"):
        model.predict(X, edges={"likes": edges["cites"]})


def test_explanations_name_the_relation(model):
    for row in (
        np.flatnonzero(np.isnan(network(0)[0]["x"][:, 0]))[-1],
        np.flatnonzero(model.graph_.present)[-1],
    ):
        neighbours = model.explain(int(row)).neighbours
        totals = neighbours.groupby("block")["attention"].sum()
        assert totals[["cites", "team"]].tolist() == pytest.approx([1, 1], abs=1e-4)
        assert row not in neighbours.index


def test_pyg_data_and_frames_of_ids_give_what_arrays_do():
    X, y, edges = network(2, absent=0)
    ids = pd.Index([f"s{row}" for row in range(SIZE)])
    data = Data(torch.tensor(X["x"]), torch.tensor(edges), y=torch.tensor(y), train_mask=torch.tensor(KNOWN))
    frames = {"x": pd.DataFrame(X["x"], ids)}, pd.Series(y, ids).where(KNOWN)
    by_id = HGMFClassifier(random_state=0).fit(*frames, edges={"e": pd.DataFrame(ids.to_numpy()[edges.T])})
    np.testing.assert_allclose(HGMFClassifier(random_state=0).fit(data).beliefs_, by_id.beliefs_, atol=1e-3)


@pytest.mark.parametrize("names", ["a", "ab"])
def test_links_alone_are_enough(names, tmp_path):
    _, y, edges = network(4)
    X, labels = {name: np.full((SIZE, 3), np.nan) for name in names}, np.where(KNOWN, y, np.nan)
    HGMFClassifier(random_state=0).fit(X, labels, edges=edges).save(tmp_path / "model.hgmf")
    assert np.mean(hgmf.load(tmp_path / "model.hgmf").predict(X)[~KNOWN] == y[~KNOWN]) > 0.9
    with pytest.raises(ValueError, match="only encoder='auto'"):
        HGMFClassifier(encoder="kernel").fit(X, labels, edges=edges)


def test_stored_samples_keep_their_links_when_named_by_id():
    X, y, edges = network(4, absent=0.9)
    frame = pd.DataFrame(X["x"], [f"s{row}" for row in range(SIZE)])
    model = HGMFClassifier(random_state=0).fit({"x": frame}, np.where(KNOWN, y, np.nan), edges=edges)
    assert np.mean(model.predict({"x": frame[:-101:-1]}) == y[:-101:-1]) > 0.9


@pytest.mark.parametrize("typed", [False, True])
def test_a_pyg_graph_is_predicted_as_it_is_and_once_it_has_grown(typed):
    X, y, edges = network(4, absent=0.9)
    nodes = {"x": torch.tensor(X["x"]), "y": torch.tensor(y), "train_mask": torch.tensor(KNOWN)}
    whole = Data(edge_index=torch.tensor(edges), **nodes)
    first = whole.subgraph(torch.arange(500))
    if typed:
        whole = HeteroData(paper=nodes, author={"num_nodes": 30})
        whole["paper", "by", "author"].edge_index = torch.arange(SIZE) % torch.tensor([[SIZE], [30]])
        first = whole.subgraph({"paper": torch.arange(500)})
    model = HGMFClassifier(random_state=0).fit(first)
    assert np.mean(model.predict(first)[90:] == y[90:500]) > 0.9
    assert np.mean(model.predict(whole)[500:] == y[500:]) > 0.9
    if not typed:
        with pytest.raises(ValueError, match="does not begin with the stored nodes"):
            model.predict(whole.subgraph(torch.arange(1, SIZE)))


def test_links_serve_regression():
    X, y, edges = network(3)
    model = HGMFRegressor(random_state=0).fit(X, np.where(KNOWN, y, np.nan), edges={"e": edges})
    assert np.corrcoef(model.transduction_[~KNOWN], y[~KNOWN])[0, 1] > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_a_hyperedge_passes_the_weighted_mean_of_its_other_members(seed):
    rng = np.random.default_rng(seed)
    incidence, values = rng.random((12, 4)) < 0.4, rng.normal(size=(12, 2))
    step = parse_links(12, hyperedges={"h": np.stack(incidence.nonzero())})["h"].step
    reach = Reach(step, np.arange(12), stored=True)
    (target, _, weight, _), received = reach.pairs(), reach.received(torch.tensor(values)).numpy()
    affinity = (incidence / incidence.sum(0)) @ incidence.T * (1 - np.eye(12))
    np.testing.assert_allclose((np.eye(12)[target].T * weight) @ received, affinity @ values, atol=1e-6)
