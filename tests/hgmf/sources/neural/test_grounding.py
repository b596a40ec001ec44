import shutil

import numpy as np
import pandas as pd
import pytest
import torch

import hgmf
from hgmf import HGMFClassifier, HGMFRegressor
from hgmf.nn.grounding.sentences import END, UNKNOWN
from hgmf.nn.grounding.text_grounding import SENTENCES, VECTORS
from hgmf.preprocessing import PretrainedText
from hgmf.sources.neural import grounding
from hgmf.sources.neural.stage_context import StageContext
from hgmf.tasks import Multiclass

TEXT = {"dog": "A red dog runs.", "cat": "A blue cat"}
Y = np.array(["dog", "cat"] * 20)
LINES = [TEXT[label] for label in Y]


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    X = {name: rng.normal(size=(40, 3)) + 4 * (Y == "dog")[:, None] for name in "ab"}
    X["a"][:7] = X["b"][7:14] = np.nan
    return X


@pytest.fixture
def text_model(tmp_path, monkeypatch):
    """A folder with a tiny, randomly initialised text encoder."""
    transformers = pytest.importorskip("transformers")
    monkeypatch.setenv("HGMF_CACHE", str(tmp_path / "cache"))
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "red", "blue", "dog", "cat"]
    config = transformers.DistilBertConfig(vocab_size=len(words), dim=6, n_layers=1, n_heads=1, hidden_dim=6)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path / "encoder")
    transformers.BertTokenizer(vocab=dict(zip(words, range(10)))).save_pretrained(tmp_path / "encoder")
    return tmp_path / "encoder"


def make(estimator=HGMFClassifier, options=None, **settings):
    options = {"grounding": {"channels": 16, "finish_steps": 2} | (options or {})}
    small = {"grounding": "self-supervised", "encoder": "factor", "num_layers": 0}
    small |= {"hidden_channels": 8, "max_epochs": 3}
    return estimator(random_state=0, **small | {"method_options": options} | settings)


def context_for(text):
    return StageContext(None, Multiclass(2), 4, 0.0, 4, torch.eye(2).repeat(2, 1), text)


def test_text_becomes_word_ids_and_blank_text_is_absent():
    context = context_for(["Don't stop, stop!", None, " \n", "stop"])
    grounding.build(context, "self-supervised")
    assert context.memory["grounding"]["words"] == ["!", ",", "don't", "stop"]
    assert context.side[SENTENCES].tolist() == [[4, 5, 3, 5, 2, END], [END] * 6, [END] * 6, [5] + [END] * 5]


def test_rare_words_are_unknown_and_long_texts_are_cut():
    context = context_for(["b b a b z z z z", None, None, None])
    grounding.build(context, "self-supervised", max_words=1, max_length=5)
    assert context.side[SENTENCES][0].tolist() == [2, 2, UNKNOWN, 2, END]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (None, {}, "needs text for at least one training sample"),
        ([None, "", " ", None], {}, "needs text for at least one training sample"),
        (["a", 3, None, None], {}, "row 1 must be a string"),
        (["a"] * 4, {"text_encoder": "clip"}, "must be one of"),
        (["a"] * 4, {"text_encoder": "self-supervised", "anchor": True}, "anchor needs"),
        (["a"] * 4, {"max_length": 1}, "at least 2"),
    ],
)
def test_bad_input_is_named(text, options, message):
    with pytest.raises(ValueError, match=message):
        grounding.build(context_for(text), **options)


def test_each_row_gets_the_pretrained_vector_of_its_own_text(text_model):
    context = context_for(["red dog", None, "blue cat", "red dog"])
    grounding.build(context, text_model=text_model)
    dog, cat = (PretrainedText(text_model).embed([text])[0] for text in ("red dog", "blue cat"))
    np.testing.assert_allclose(context.side[VECTORS], [dog, 0 * dog, cat, dog], atol=1e-5)


def test_a_saved_model_predicts_and_describes_without_text_or_text_encoder(X, text_model, tmp_path):
    model = make(options={"text_model": text_model}, grounding="pretrained", num_layers=1, k=4)
    model.fit(X, Y, text=TEXT).save(tmp_path / "model.hgmf")
    shutil.rmtree(text_model)
    loaded = hgmf.load(tmp_path / "model.hgmf")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.describe(X) == model.describe(X)
    assert b"red dog" not in (tmp_path / "model.hgmf").read_bytes()


def test_anchored_sentences_stay_where_they_are_through_training(X, text_model):
    model = make(options={"text_model": text_model, "anchor": True}, grounding="pretrained")
    embedder = model.fit(X, Y, text=TEXT).model_.sources[0].stage("grounding").embedder
    dog, cat = embedder.text_projection(torch.from_numpy(PretrainedText(text_model).embed([*TEXT.values()])))
    torch.testing.assert_close(dog, -cat, atol=1e-3, rtol=0)
    assert dog.square().mean().item() == pytest.approx(1, abs=1e-3)


def test_predictions_are_identical_without_the_stage(X):
    model = make().fit(X, Y, text=TEXT)
    expected = model.predict_proba(X)
    for encoder in model.model_.sources[0].encoders:
        del encoder.stages["grounding"]
    np.testing.assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize("num_layers", [0, 1])
def test_zero_weights_give_exactly_the_model_without_grounding(X, num_layers):
    plain = make(grounding=None, method_options=None, num_layers=num_layers, k=4).fit(X, Y).predict_proba(X)
    off = make(options={"align_weight": 0, "explain_weight": 0}, num_layers=num_layers, k=4)
    np.testing.assert_array_equal(off.fit(X, Y, text=TEXT).predict_proba(X), plain)


def test_the_text_of_training_rows_shapes_the_features(X):
    swapped = {"dog": TEXT["cat"], "cat": TEXT["dog"]}
    assert not np.allclose(*(make().fit(X, Y, text=text).transform(X) for text in (TEXT, swapped)))


def test_the_text_of_unlabelled_and_validation_rows_never_trains_a_network(X):
    y, validation = np.where(np.arange(40) < 32, Y, None), np.arange(40) >= 22
    texts = LINES, LINES[:22] + ["secret words that would be the longest text"] * 18
    first, second = (make().fit(X, y, text=text, validation=validation).model_.sources[0] for text in texts)
    torch.testing.assert_close(first.encoders.state_dict(), second.encoders.state_dict(), atol=0, rtol=0)
    assert all("secret" not in memory["grounding"]["words"] for memory in second.memories)


def test_finishing_the_generator_changes_no_prediction(X):
    first, second = (make(options={"finish_steps": steps}).fit(X, Y, text=TEXT) for steps in (0, 3))
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))


@pytest.mark.parametrize(
    ("estimator", "y", "text"),
    [
        (HGMFClassifier, Y, TEXT),
        (HGMFClassifier, pd.get_dummies(Y, dtype=int), TEXT),
        (HGMFRegressor, 10.0 * (Y == "dog"), LINES[:30] + [None] * 10),
    ],
    ids=["multiclass", "multilabel", "regression"],
)
def test_describe_writes_the_sentence_of_the_prediction(X, estimator, y, text):
    model = make(estimator, {"finish_steps": 80}, lr=0.03, max_epochs=8).fit(X, y, text=text)
    clear = {name: values[14:] for name, values in X.items()}
    assert model.describe(clear) == [line.lower() for line in LINES[14:]]
    assert model.describe({"a": np.full((1, 3), 4.0)}) == ["a red dog runs."]


def test_grounding_combines_with_the_other_methods(X):
    model = make(encoder="transformer", recovery="dicmor", weighting="qmf").fit(X, Y, text=TEXT)
    assert np.isfinite(model.history_[0]["grounding_distance"])
    assert all(model.describe(X))
