import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.estimator_checks import parametrize_with_checks

import hgmf
from hgmf import HGMFClusterer
from hgmf.estimators import clusterer


def blobs(sizes, seed=0, apart=1.5):
    """Two modalities, of which two thirds of the samples lack one."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = {name: apart * rng.normal(size=(len(sizes), 12))[y] + rng.normal(size=(len(y), 12)) for name in "ab"}
    X["a"][::3] = X["b"][1::3] = np.nan
    return X, y


@pytest.fixture(scope="module")
def fitted():
    X, y = blobs([110, 80, 60, 50])
    X = {name: pd.DataFrame(x, 1000 + np.arange(300)).add_prefix(name) for name, x in X.items()}
    return HGMFClusterer(random_state=0).fit({name: x[:240] for name, x in X.items()}), X, y


@parametrize_with_checks([HGMFClusterer(2, random_state=0)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_finds_the_number_of_clusters_and_their_members(fitted):
    model, X, y = fitted
    assert model.n_clusters_ == 4
    assert model.labels_.index.equals(X["a"].index[:240])
    assert adjusted_rand_score(y[:240], model.labels_) > 0.95
    assert model.clusters_["size"].tolist() == sorted(np.bincount(model.labels_), reverse=True)
    assert model.clusters_["stability"].min() > 0.9
    assert abs(model.pattern_dependence_) < 0.05


def test_samples_are_assigned_alike_alone_in_a_batch_and_in_training(fitted):
    model, X, y = fitted
    assert adjusted_rand_score(y, model.predict(X)) > 0.95
    pd.testing.assert_series_equal(model.predict(X)[:240], model.labels_)
    alone = model.transform({"b": X["b"].iloc[[270], ::-1]})
    np.testing.assert_allclose(alone, model.transform(X).loc[[1270]], atol=1e-5)


def test_patterns_mix_in_the_embedding(fitted):
    model, X, y = fitted
    embedding, pattern = model.transform(X).to_numpy(), np.arange(300) % 3
    probe = LogisticRegression().fit(embedding[pattern == 0], y[pattern == 0])
    assert probe.score(embedding[pattern == 1], y[pattern == 1]) > 0.95
    neighbours = NearestNeighbors(n_neighbors=10).fit(embedding).kneighbors()[1]
    assert (pattern[neighbours] == pattern[:, None]).mean() < 0.45


def test_a_saved_model_gives_the_same_results(fitted, tmp_path):
    model, X, _ = fitted
    model.save(tmp_path / "model")
    loaded = hgmf.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict_beliefs(X), model.predict_beliefs(X))
    for name in "clusters_", "markers_", "candidates_":
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(model, name))
    assert loaded.labels_.to_dict() == model.labels_.to_dict()


@pytest.mark.parametrize("shape", ["gaussian", "uniform", "correlated"])
def test_one_cloud_has_no_structure(shape):
    rng = np.random.default_rng(1)
    x = rng.random((300, 12)) if shape == "uniform" else rng.normal(size=(300, 12))
    if shape == "correlated":
        x += 2 * rng.normal(size=(300, 2)) @ rng.normal(size=(2, 12))
    x[::3, :4] = x[1::3, 4:] = np.nan
    model = HGMFClusterer(random_state=0).fit([x[:, :4], x[:, 4:]])
    assert not model.labels_.any()
    assert model.summary()[0].startswith("No structure")


@pytest.mark.parametrize("count", [1, 3])
def test_categories_are_clusters_only_where_they_go_together(count):
    rng = np.random.default_rng(0)
    y = np.arange(300) % count
    related = rng.random((300, 6)) < (0.8 if count > 1 else 0)
    answers = np.array(list("abc"))[np.where(related, y[:, None], rng.integers(3, size=(300, 6)))]
    X = {"survey": pd.DataFrame(answers), "flags": rng.integers(2, size=(300, 2))}
    model = HGMFClusterer(random_state=0).fit(X)
    assert model.n_clusters_ == count
    assert count == 1 or model.summary()[-1].endswith("no tie to the rest: flags.")
    assert adjusted_rand_score(y, model.labels_) > 0.8


def test_clusters_forced_on_noise_are_unstable():
    model = HGMFClusterer(5, random_state=0).fit(blobs([200], apart=0)[0])
    assert model.clusters_["stability"].mean() < 0.5
    assert any("Do not trust" in line for line in model.summary())


def test_small_clusters_survive_beside_a_large_one():
    X, y = blobs([300, 60, 30])
    assert adjusted_rand_score(y, HGMFClusterer(3, random_state=0).fit_predict(X)) > 0.9


def test_samples_beyond_the_drawn_ones_are_assigned(monkeypatch):
    monkeypatch.setattr(clusterer, "MAX_SAMPLES", 150)
    X, y = blobs([200, 200, 200])
    assert adjusted_rand_score(y, HGMFClusterer(3, random_state=0).fit_predict(X)) > 0.95


def test_clusters_that_follow_the_patterns_are_reported():
    X, y = blobs([80, 80], apart=3)
    X = {"a": np.where(np.isnan(X["a"]), 0, X["a"])[2::3].repeat(2, axis=0)}
    X["b"] = np.where(y[2::3].repeat(2)[:, None], np.random.default_rng(0).normal(size=(106, 2)), np.nan)
    model = HGMFClusterer(2, random_state=0).fit(X)
    assert model.pattern_dependence_ > 0.7
    assert any("partly follow" in line for line in model.summary())


@pytest.mark.parametrize("kind", ["edges", "hyperedges"])
def test_links_alone_give_clusters_and_place_new_samples(kind, tmp_path):
    y = np.arange(150) // 50
    graph = nx.planted_partition_graph(3, 50, 0.25, 0.01, seed=0)
    links = nx.to_scipy_sparse_array(graph)
    HGMFClusterer(3, random_state=0).fit(np.full((150, 1), np.nan), **{kind: links}).save(tmp_path / "model")
    model = hgmf.load(tmp_path / "model")
    assert adjusted_rand_score(y, model.labels_) > 0.9
    new = model.predict(np.full((2, 1), np.nan), **{kind: links[[0, 149]]})
    assert new.tolist() == model.labels_[[0, 149]].tolist()


@pytest.mark.parametrize("kind", ["edges", "hyperedges"])
def test_random_links_are_left_out_and_sparse_true_ones_are_not(kind):
    X, y = blobs([100, 100], apart=1.0)
    rng, order = np.random.default_rng(0), np.argsort(y)
    links = {"noise": rng.integers(200, size=(2, 600)), "true": order.reshape(-1, 2).T}
    if kind == "hyperedges":
        links["true"] = np.stack([order, np.arange(200) // 2])
    model = HGMFClusterer(2, random_state=0).fit(X, **{kind: links})
    assert model.findings_.unused == ["noise (links)"]
    assert adjusted_rand_score(y, model.labels_) > 0.75


def test_identical_samples_are_one_cluster():
    assert HGMFClusterer(2).fit(np.ones((20, 2))).n_clusters_ == 1


@pytest.mark.parametrize("count", [0, 2.5, 7])
def test_an_impossible_number_of_clusters_is_refused(count):
    with pytest.raises(ValueError, match="n_clusters"):
        HGMFClusterer(count).fit(np.eye(6))


def test_representatives_are_labels_of_the_users_index(fitted):
    model, X, _ = fitted
    assert model.graph_.representatives(4).isin(X["a"].index).all()


def test_samples_with_only_an_unused_modality_are_said_to_be_guessed():
    X, _ = blobs([60, 60], apart=3)
    X = {"a": X["a"], "noise": np.random.default_rng(0).normal(size=(120, 5))}
    assert HGMFClusterer(2, random_state=0).fit(X).summary()[-1].startswith("40 samples have nothing")


@pytest.mark.parametrize("count", [None, 3])
def test_modalities_that_share_one_cloud_do_not_outvote_the_one_with_clusters(count):
    rng, y = np.random.default_rng(0), np.arange(240) % 3
    shared = rng.normal(size=(240, 6))
    X = {name: shared @ rng.normal(size=(6, 15)) + rng.normal(size=(240, 15)) for name in "ab"}
    X["rna"] = rng.normal(size=(3, 40))[y] + rng.normal(size=(240, 40))
    model = HGMFClusterer(count, random_state=0).fit(X)
    assert adjusted_rand_score(y, model.labels_) > 0.95
    assert model.findings_.unused == ["a", "b"]
