import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import hgmf
from hgmf import HGMFClassifier, Priors
from hgmf.core import Core, Prediction, Transduction


def patients(seed, noise=0.3):
    """Five rows for each of 60 patients, whose labels are random."""
    rng, patient = np.random.default_rng(seed), np.repeat(np.arange(60), 5)
    X = {name: rng.normal(size=(60, 10))[patient] + noise * rng.normal(size=(300, 10)) for name in "ab"}
    return X, rng.permutation(np.arange(60) % 2)[patient], patient


@pytest.mark.parametrize("noise", [0.3, 0.0], ids=["groups given", "exact copies"])
def test_a_group_never_vouches_for_itself(noise):
    X, y, patient = patients(0, noise)
    model = HGMFClassifier(random_state=0).fit(X, y, groups=patient if noise else None)
    assert np.mean(model.held_out_.argmax(1) == y) < 0.68
    assert model.predict_proba(patients(1)[0]).max(1).mean() < 0.65
    source, target = model.graph_.edge_index.numpy()
    assert not (patient[source] == patient[target]).any()


def test_embeddings_of_shuffled_labels_do_not_separate():
    rng = np.random.default_rng(0)
    X, y = {name: rng.normal(size=(200, 60)) for name in "ab"}, rng.permutation(200) % 2
    model = HGMFClassifier(random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.transform({k: x[::-1] for k, x in X.items()}), model.embedding_[::-1])
    assert cross_val_score(LogisticRegression(), model.embedding_, y).mean() < 0.65


def test_training_samples_with_fewer_modalities_are_named_as_seen():
    rng, ids = np.random.default_rng(0), [f"s{row}" for row in range(16)]
    X = {name: pd.DataFrame(rng.normal(size=(16, 3)), ids) for name in "ab"}
    model = HGMFClassifier(random_state=0).fit(X, np.arange(16) % 2)
    with pytest.warns(UserWarning, match="16 samples have the id of a labelled training sample"):
        model.transform({"a": X["a"]})


def test_constant_features_give_the_mix_of_the_labels():
    model = HGMFClassifier(random_state=0).fit({"a": np.ones((60, 3))}, np.arange(60) % 4 == 0)
    np.testing.assert_allclose(model.predict_proba({"a": np.ones((1, 3))}), [[0.75, 0.25]], atol=0.05)


def test_classes_that_share_no_modality_are_told_apart():
    x, y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 2
    X = {name: np.where(y[:, None] == c, x, np.nan) for c, name in enumerate("ab")}
    np.testing.assert_array_equal(HGMFClassifier(random_state=0).fit(X, y).predict(X), y)


def test_labels_that_are_all_one_group_teach_but_promise_nothing():
    y = np.arange(60) % 2
    X = {"a": np.random.default_rng(0).normal(size=(60, 3)) + 4 * y[:, None]}
    model = HGMFClassifier(random_state=0).fit(X, y, groups=np.zeros(60))
    assert np.mean(model.predict(X) == y) > 0.95
    assert model.predict_set(X).all()


def test_a_label_of_weight_zero_is_no_label(blobs):
    X, y = blobs()
    known = np.arange(150) < 90
    weighed = HGMFClassifier(random_state=0).fit(X, np.where(known, y, 0), sample_weight=known * 3.0)
    np.testing.assert_allclose(
        weighed.beliefs_, HGMFClassifier(random_state=0).fit(X, np.where(known, y, np.nan)).beliefs_
    )


def test_a_setting_that_is_never_read_is_named(blobs):
    with pytest.warns(UserWarning, match=r"lr=5, k=4, method_options\['transformer'\] had no effect"):
        HGMFClassifier(lr=5, k=4, num_layers=0, method_options={"transformer": {"heads": 2}}).fit(*blobs(30))
    with warnings.catch_warnings(action="error", category=UserWarning):
        HGMFClassifier(encoder="factor", lr=0.01, max_epochs=1, k=4).fit(*blobs(30))


def test_a_saved_model_does_not_depend_on_todays_priors(blobs, tmp_path):
    priors = Priors(inverse_length=0.2, discount=0.9, edge_weights=(-1.0, 1.0, 0.0, 0.5))
    model = HGMFClassifier(priors=priors, random_state=0).fit(*blobs())
    model.settings_["priors"] = None
    model.save(tmp_path / "model.hgmf")
    X, _ = blobs(20, seed=1)
    np.testing.assert_array_equal(hgmf.load(tmp_path / "model.hgmf").predict_proba(X), model.predict_proba(X))


class SumCore(Core):
    """Adds up the evidence from the labels."""

    def __init__(self):
        super().__init__("prior")

    def fit(self, training):
        self.prior = training.task.link(training.episodes.mean)
        scores = sum(fit.evidence.sum(2) for fit in training.sources) + self.prior
        return Transduction(scores, training.episodes.unseen(scores))

    def forward(self, nodes, graph, edges, return_attention_weights=False):
        scores = nodes.evidence[:, 0].sum(1) + self.prior
        return Prediction(scores, scores)


def test_your_own_core_is_fitted_explained_and_saved(blobs, tmp_path):
    (X, y), (X_new, y_new) = blobs(), blobs(seed=1)
    model = HGMFClassifier(core=SumCore(), random_state=0).fit(X, y)
    assert model.score(X_new, y_new) > 0.85 and model.explain(0).graph_shift == 0
    model.save(tmp_path / "model.hgmf")
    with pytest.raises(ValueError, match="your own core"):
        hgmf.load(tmp_path / "model.hgmf")
    loaded = hgmf.load(tmp_path / "model.hgmf", core=SumCore())
    np.testing.assert_array_equal(loaded.predict_proba(X_new), model.predict_proba(X_new))


def test_the_core_reads_the_features_of_a_node_and_of_its_neighbours(blobs):
    estimator = HGMFClassifier(random_state=0).fit(*blobs(gap=0.6))
    model = estimator.model_
    nodes, edges = next(model.attached(estimator.match(blobs(30, seed=1)[0])))[:2]
    likeness = model.core.attention[0].conv.lin_edge.weight.data[:, -2]
    assert likeness.item() != 0
    likeness.fill_(-1)  # These features are the evidence itself, so training leaves this weight small.
    before = model.core(nodes, model.graph, edges).scores
    noisy = nodes._replace(features=torch.randn_like(nodes.features))
    assert (model.core(noisy, model.graph, edges).scores - before).abs().max() > 1e-3
    model.core.sent[..., 4:7] = 0
    assert (model.core(nodes, model.graph, edges).scores - before).abs().max() > 1e-3
