import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from scipy.special import softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score, log_loss, recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from torch import nn

import hgmf
from hgmf import HGMFClassifier, MultimodalData, Priors
from hgmf.core import intercept
from hgmf.data import hide_cells, load_handwritten
from hgmf.nn import Encoder, Encoding


def first(y, count):
    return np.where(np.arange(len(y)) < count, y, np.nan)


def rows_of(X, rows):
    return {name: x[rows] for name, x in X.items()}


@pytest.fixture(scope="module")
def model(settings, blobs):
    X, y = blobs()
    return HGMFClassifier(**settings).fit(X, first(y, 100))


def test_unlabelled_and_new_samples_are_classified(model, blobs):
    (_, y), (X_new, y_new) = blobs(), blobs(seed=1)
    bar = 0.75 if model.encoder == "published" else 0.85  # It has some 14 labels for each pattern's weights.
    assert np.mean(model.transduction_[100:] == y[100:]) > bar
    assert model.score(X_new, y_new) > bar
    assert model.classes_.tolist() == [0, 1, 2]
    np.testing.assert_allclose(model.label_distributions_.sum(1), 1)


def test_a_sample_gets_the_same_answer_alone_and_in_any_batch(model, blobs):
    X, _ = blobs(40, seed=1)
    together, order = model.predict_proba(X), np.random.default_rng(0).permutation(40)
    np.testing.assert_allclose(model.predict_proba(rows_of(X, order)), together[order], atol=1e-4)
    for row in range(5):
        np.testing.assert_allclose(model.predict_proba(rows_of(X, [row])), together[[row]], atol=1e-4)
        np.testing.assert_allclose(model.transform(rows_of(X, [row])), model.transform(X)[[row]], atol=1e-3)


def test_the_seed_alone_decides_the_result(model, blobs):
    X, y = blobs()
    torch.manual_seed(123)
    before = torch.get_rng_state()
    again = clone(model).fit(X, first(y, 100))
    np.testing.assert_array_equal(again.label_distributions_, model.label_distributions_)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_modality_left_out_is_the_same_as_an_absent_one(model, blobs):
    X, _ = blobs(20, seed=1, absent=0)
    absent = X | {"m1": np.full_like(X["m1"], np.nan)}
    np.testing.assert_array_equal(
        model.predict_proba({"m2": X["m2"], "m0": X["m0"]}), model.predict_proba(absent)
    )


def test_patterns_unseen_in_training_are_predicted(settings, blobs):
    X, y = blobs(absent=0)
    for m, name in enumerate(X):
        X[name][np.arange(len(y)) % 3 == m] = np.nan
    X_new, y_new = blobs(seed=1, absent=0)
    model = HGMFClassifier(**settings).fit(X, y)
    assert np.isfinite(model.predict_proba({"m0": X_new["m0"]})).all()
    # As published, a pattern has weights of its own, which stay untrained if it never occurs.
    assert settings.get("encoder") == "published" or model.score(X_new, y_new) > 0.85


def test_both_back_ends_train_the_same_model(blobs):
    X, y = blobs(gap=0.6)
    fused, scatter = (
        HGMFClassifier(backend=backend, random_state=0).fit(X, first(y, 60)).label_distributions_
        for backend in ("fused", "scatter")
    )
    np.testing.assert_allclose(fused, scatter, atol=0.02)


def test_unlabelled_digits_are_learnt_from():
    data = hide_cells(load_handwritten()[::3], 0.5, 0)
    y, known = data.y.to_numpy(), np.arange(len(data)) % 10 == 0
    semi = HGMFClassifier(random_state=0).fit(data, np.where(known, y, np.nan)).transduction_[~known]
    plain = HGMFClassifier(random_state=0).fit(data[known]).predict(data[~known])
    assert np.mean(semi == y[~known]) > max(0.9, np.mean(plain == y[~known]) + 0.02)


def test_the_graph_helps_an_encoder_that_has_few_labels_and_no_self_training():
    data = hide_cells(load_handwritten()[::3], 0.5, 0)
    y, known = data.y.to_numpy(), np.arange(len(data)) % 10 == 0
    settings = {
        "encoder": "factor",
        "max_epochs": 20,
        "priors": Priors(self_training=None),
        "random_state": 0,
    }
    models = (HGMFClassifier(**settings, num_layers=layers) for layers in (3, 0))
    with_graph, without = (
        np.mean(model.fit(data, np.where(known, y, np.nan)).transduction_[~known] == y[~known])
        for model in models
    )
    assert with_graph > without + 0.03


def test_probabilities_approach_those_of_the_true_model():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1500)
    X = {name: rng.normal(size=(1500, 3)) + 0.6 * y[:, None] for name in "ab"}
    X["a"][::3], X["b"][1::3] = np.nan, np.nan
    logit = sum(np.nansum(0.6 * x - 0.18, axis=1) for x in X.values())
    best = softmax(np.column_stack([0 * logit, logit]), axis=1)
    found = HGMFClassifier(random_state=0).fit(X, first(y, 800)).label_distributions_
    ours, ideal = (np.log(2) - log_loss(y[800:], beliefs[800:]) for beliefs in (found, best))
    assert ours > 0.75 * ideal


def test_random_labels_give_no_confidence_and_no_held_out_skill(blobs):
    X, _ = blobs(400)
    y = np.random.default_rng(1).integers(2, size=400)
    model = HGMFClassifier(random_state=0).fit(X, first(y, 300))
    assert model.label_distributions_[300:].max(1).mean() < 0.6
    assert np.mean(model.held_out_[:300].argmax(1) == y[:300]) < 0.6


def test_the_graph_does_not_betray_a_hidden_label_through_the_mean_of_the_others():
    gaps = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = {name: rng.normal(size=(15, 5)) for name in "ab"}, np.arange(15) < 2
        models = (HGMFClassifier(num_layers=layers, random_state=seed).fit(X, y) for layers in (3, 0))
        with_graph, without = (roc_auc_score(y, model.held_out_[:, 1]) for model in models)
        gaps.append(with_graph - without)
    assert np.mean(gaps) < 0.025


def test_a_pattern_that_tells_the_class_is_used():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    tested = rng.random(600) < np.where(y, 0.9, 0.1)
    X = {"always": rng.normal(size=(600, 4)), "test": rng.normal(size=(600, 4))}
    X["test"][~tested] = np.nan
    assert np.mean(HGMFClassifier(random_state=0).fit(X, first(y, 300)).transduction_[300:] == y[300:]) > 0.85


def test_labels_need_not_be_typical_of_the_class_shares(blobs):
    X, y = blobs(900, classes=2)
    kept = (y == 0) | (np.arange(900) < 150)
    X, y = rows_of(X, kept), y[kept]
    model = HGMFClassifier(random_state=0).fit(X, first(y, 60))
    assert np.mean(model.transduction_[60:] == y[60:]) > 0.93


def test_one_label_per_class_is_enough(blobs):
    X, y = blobs(200, classes=10, widths=(20, 20), absent=0.1)
    known = np.isin(np.arange(200), np.unique(y, return_index=True)[1])
    model = HGMFClassifier(random_state=0).fit(X, np.where(known, y, np.nan))
    assert np.mean(model.transduction_ == y) > 0.9


def test_a_training_sample_does_not_meet_its_own_copy(blobs):
    X, y = blobs()
    data = MultimodalData(X, y, ids=[f"s{row}" for row in range(len(y))])
    model = HGMFClassifier(random_state=0).fit(data)
    _, edges = next(model.model_.attached(model.match(data[10:20])))
    assert edges.index.numel() and not (edges.index[0] == edges.index[1] + 10).any()


def test_scikit_learn_can_search_and_cross_validate(blobs):
    X, y = blobs(90)
    data = MultimodalData(X)
    assert cross_val_score(HGMFClassifier(random_state=0), data, y, cv=2).min() > 0.8
    search = GridSearchCV(HGMFClassifier(random_state=0), {"num_layers": [0, 1]}, cv=2).fit(data, y)
    assert pickle.loads(pickle.dumps(search)).score(data, y) > 0.9


def test_frames_are_joined_by_id_and_results_follow_the_labels(blobs):
    X, y = blobs(90)
    ids = pd.Index([f"s{row}" for row in range(90)])
    names = pd.Series(np.array(["cat", "dog", "eel"])[y], ids)
    frames = {name: pd.DataFrame(x, ids).dropna().sample(frac=1, random_state=0) for name, x in X.items()}
    model = HGMFClassifier(random_state=0).fit(frames, names.iloc[59::-1])
    assert model.ids_[:60].tolist() == ids[59::-1].tolist()
    assert np.mean(model.transduction_ == names[model.ids_]) > 0.9


@pytest.mark.parametrize("encoder", ["kernel", "factor"])
def test_awkward_modalities_are_taken_as_they_come(encoder, blobs, tmp_path):
    X, y = blobs(absent=0)
    X["m0"][np.random.default_rng(0).random(X["m0"].shape) < 0.1] = np.nan
    np.save(tmp_path / "m1.npy", X["m1"].astype(np.float32))
    X |= {
        "m1": np.load(tmp_path / "m1.npy", mmap_mode="r"),
        "m2": 1e12 * X["m2"],
        "zeros": np.zeros((150, 2)),
        "sparse": sp.random_array((150, 3000), density=0.01, format="csr", random_state=0),
        "one sample": np.where(np.arange(150)[:, None] == 149, 1.0, np.nan),
    }
    model = HGMFClassifier(encoder=encoder, max_epochs=10, random_state=0).fit(X, first(y, 100))
    assert np.mean(model.transduction_[100:] == y[100:]) > 0.85


def test_twenty_modalities_need_no_weights_per_pattern(blobs):
    X, y = blobs(300, widths=[2] * 20, absent=0.5)
    model = HGMFClassifier(random_state=0).fit(X, first(y, 100))
    assert len(model.graph_.patterns) > 250
    assert sum(parameter.numel() for parameter in model.model_.parameters()) < 2000
    assert np.mean(model.transduction_[100:] == y[100:]) > 0.9


def test_class_weights_raise_the_recall_of_a_rare_class():
    rng = np.random.default_rng(0)
    y = (rng.random(800) < 0.1).astype(int)
    X = {"a": rng.normal(size=(800, 2)) + 0.8 * y[:, None]}
    plain, balanced = (
        HGMFClassifier(class_weight=weight, random_state=0).fit(X, first(y, 500)).transduction_[500:]
        for weight in (None, "balanced")
    )
    assert recall_score(y[500:], balanced) > recall_score(y[500:], plain) + 0.3


def test_several_labels_per_sample(blobs):
    X, y = blobs(200, classes=4)
    labels = pd.DataFrame({"odd": y % 2, "high": y // 2})
    model = HGMFClassifier(random_state=0).fit(X, labels.mask(np.c_[:200].repeat(2, 1) >= 120))
    assert model.classes_.tolist() == ["odd", "high"]
    assert f1_score(labels[120:], model.transduction_[120:], average="macro") > 0.85


def test_your_own_encoder_plugs_in(blobs):
    class Sum(Encoder):
        out_channels = 3

        def __init__(self):
            super().__init__()
            self.heads = nn.ModuleList(nn.Linear(width, 3) for width in (6, 4, 3))

        def forward(self, values, present):
            scores = sum(
                head(x.nan_to_num()) * has[:, None] for head, x, has in zip(self.heads, values, present.T)
            )
            return Encoding(scores, scores)

    (X, y), encoder = blobs(), Sum()
    weight = encoder.heads[0].weight.clone()
    model = HGMFClassifier(encoder=encoder, lr=0.05, max_epochs=10, random_state=0).fit(X, y)
    assert model.score(*blobs(seed=1)) > 0.85
    assert torch.equal(encoder.heads[0].weight, weight)


@pytest.mark.parametrize(
    ("values", "minus_one", "classes"),
    [((-1, 1, 1), None, [-1, 1]), ((-1, 0, 1), "class", [-1, 0, 1]), ((-1, 0, 1), "unlabelled", [0, 1])],
)
def test_minus_one_means_what_it_is_said_to(blobs, values, minus_one, classes):
    X, y = blobs(30)
    model = HGMFClassifier(minus_one=minus_one, num_layers=0).fit(X, np.array(values)[y])
    assert model.classes_.tolist() == classes


ONES, TWO = np.arange(8.0).reshape(4, 2), [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        ({"a": np.where(ONES > 5, np.nan, ONES)}, TWO, {}, "row 3 has no modality"),
        ({"a": ONES, "b": np.where(ONES == 5, np.inf, ONES)}, TWO, {}, "'b'.*row 2.*infinite"),
        ({"a": ONES, "b": ONES[:3]}, TWO, {}, "'b' has 3 rows but modality 'a' has 4"),
        ({"a": ONES}, [0, 1], {}, "y has 2 rows"),
        ({"a": ONES}, [None, 1, 1, None], {}, "one class.*row 1"),
        ({"a": ONES}, [None] * 4, {}, "no labels"),
        ({"a": ONES}, [0, 1, 0.5, 1], {}, "row 2.*HGMFRegressor"),
        ({"a": ONES}, [0, 1, -1, 1], {}, "minus_one"),
        ({"a": ONES}, ["a", "b", "-1", "b"], {}, "minus_one"),
        ({"a": ONES}, np.array(["a", "b", np.nan, "b"]), {}, "row 2.*'nan'"),
        ({"a": ONES}, pd.Series([["a"], ["a", "b"], [], ["b"]]), {}, "holds lists"),
        ({"a": ONES}, TWO, {"method_options": {"qmf": 3}}, "method_options"),
        ({"a": ONES}, TWO, {"class_weight": {0: "a"}}, "class_weight"),
        (
            {"a": pd.DataFrame(ONES, list("pqrs")), "b": pd.DataFrame(ONES, list("srqp"))},
            TWO,
            {},
            "needs ids",
        ),
        (
            {"a": ONES},
            TWO,
            {"encoder": "kernel", "modalities": {"a": nn.Linear(2, 2)}},
            "'a' needs gradients",
        ),
        ({"a": ONES}, TWO, {"k": 1}, "k must be"),
        ({"a": ONES}, TWO, {"encoder": "lstm"}, "encoder must be"),
        ({"a": ONES}, TWO, {"method_options": {"qmf": {"ranking": 1}}}, "qmf has no option 'ranking'"),
        ({"a": ONES}, TWO, {"device": "abacus"}, "device 'abacus'"),
        (dict.fromkeys("abcde", ONES), TWO, {"encoder": "published"}, "grows exponentially"),
    ],
)
def test_bad_input_is_named(X, y, options, message):
    with pytest.raises(ValueError, match=message):
        HGMFClassifier(**options).fit(X, y)


def test_a_loss_that_is_not_finite_stops_training(blobs):
    with pytest.raises(ValueError, match="loss became (nan|inf)"):
        HGMFClassifier(encoder="factor", lr=1e30, random_state=0).fit(*blobs())


def test_a_bare_matrix_is_not_taken_for_the_first_of_several_modalities():
    with pytest.raises(ValueError, match="one matrix"):
        HGMFClassifier().fit([ONES, ONES], TWO).predict([ONES[0], ONES[0]])


def test_masked_and_sparse_labels_are_read():
    masked = np.ma.array([0, 0, 1, 9], mask=[0, 0, 0, 1])
    assert HGMFClassifier().fit(ONES, masked).classes_.tolist() == [0, 1]
    assert HGMFClassifier().fit(ONES, sp.csr_array(np.eye(2)[TWO])).transduction_.shape == (4, 2)


def test_predicting_needs_a_fit():
    with pytest.raises(NotFittedError):
        HGMFClassifier().predict({"a": ONES})


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_what_a_cpu_does(settings, blobs, tmp_path):
    (X, y), (X_new, y_new) = blobs(), blobs(seed=1)
    model = HGMFClassifier(**settings, device="cuda").fit(X, first(y, 100))
    assert model.score(X_new, y_new) > 0.85
    model.save(tmp_path / "model.hgmf")
    on_cpu = hgmf.load(tmp_path / "model.hgmf")
    np.testing.assert_allclose(on_cpu.predict_proba(X_new), model.predict_proba(X_new), atol=1e-2)
    on_gpu = hgmf.load(tmp_path / "model.hgmf", device="cuda")
    assert on_gpu.explain(0, X_new).prediction == on_cpu.explain(0, X_new).prediction
    if model.recovery:
        np.testing.assert_allclose(on_gpu.recover(X_new)["m0"], on_cpu.recover(X_new)["m0"], atol=1e-2)
    if model.num_layers:
        pd.testing.assert_frame_equal(on_gpu.graph_.hyperedge_table(), on_cpu.graph_.hyperedge_table())


def test_score_joins_by_id_and_skips_unlabelled_samples(blobs):
    X, y = blobs(90)
    ids = pd.Index([f"s{row}" for row in range(90)])
    frames = {name: pd.DataFrame(x, ids).dropna().sample(frac=1, random_state=0) for name, x in X.items()}
    labels = pd.Series(first(y, 60), ids)
    model = HGMFClassifier(random_state=0)
    assert len(model.fit_transform(frames, labels)) == 90
    assert model.score(frames, labels) > 0.9


@pytest.mark.parametrize(
    "y", [pd.cut([1, 2, 8, 9], 2), [b"a", b"a", b"b", b"b"], pd.to_datetime(["2020", "2020", "2021", "2021"])]
)
def test_other_labels_become_text_that_can_be_saved(y, tmp_path):
    HGMFClassifier().fit({"a": ONES}, pd.Series(y)).save(tmp_path / "model.hgmf")
    predicted = hgmf.load(tmp_path / "model.hgmf").transduction_
    assert predicted.dtype.kind == "U" and predicted[0] == predicted[1] != predicted[2] == predicted[3]


def test_labels_that_alternate_row_by_row_stay_balanced(monkeypatch):
    monkeypatch.setattr(intercept, "MAX_ROWS", 600)
    y = np.arange(1200) % 2
    x = np.random.default_rng(0).normal(size=(1200, 2)) + 0.8 * y[:, None]
    assert HGMFClassifier(random_state=0).fit(x, y).transduction_.mean() == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("encoder", ["kernel", "factor"])
def test_torchs_default_dtype_does_not_matter(encoder, blobs):
    torch.set_default_dtype(torch.float64)
    try:
        assert HGMFClassifier(encoder=encoder, max_epochs=8).fit(*blobs()).score(*blobs(seed=1)) > 0.8
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_too_many_samples_times_classes_are_refused_before_they_are_allocated():
    rows = np.arange(1_000_000)
    with pytest.raises(ValueError, match="samples x classes"):
        HGMFClassifier().fit(rows[:, None], rows % 10_000)
