import zlib

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F

import hgmf
from hgmf import HGMFClassifier
from hgmf.preprocessing.text import TextPreprocessor
from hgmf.sources.grounding.descriptions import _cosines_without_self
from hgmf.sources.grounding.zero_shot import surest_members

CLASSES = ["ant", "bee", "cow", "doe"]
TEXT = {name: name for name in CLASSES}
Y = np.random.default_rng(0).permutation(np.repeat(CLASSES, [50, 40, 30, 40]))
X = {"note": [f"{name} w{row} v{row}" for row, name in enumerate(Y)]}


@pytest.fixture(autouse=True)
def word_vectors(monkeypatch):
    """In place of a pretrained model, a text is the sum of a random vector for each of its words."""

    def features(self, samples, tokens):
        words = ([zlib.crc32(word.encode()) for word in text.split()] for text in samples.modality.take())
        return [sum(np.random.default_rng(w).normal(size=(1, 48)) for w in row).astype("f") for row in words]

    monkeypatch.setattr(TextPreprocessor, "features", features)


def make(**settings):
    options = {"grounding": {"channels": 8, "finish_steps": 1}}
    return HGMFClassifier(grounding="self-supervised", method_options=options, random_state=0, **settings)


def test_descriptions_classify_with_no_labels_and_are_no_samples(tmp_path):
    model = make().fit(X, [None] * len(Y), text=TEXT)
    assert model.classes_.tolist() == CLASSES
    assert np.mean(model.transduction_ == Y) > 0.95
    assert not model.labelled_.any() and np.isnan(model.held_out_).all()
    assert len(model.graph_.sample_table()) == len(model.embedding_) == len(Y)
    assert (model.graph_.y == -1).all()
    new = {"note": ["cow x y", "ant z"]}
    model.save(tmp_path / "model")
    assert model.predict(new).tolist() == ["cow", "ant"]
    np.testing.assert_array_equal(hgmf.load(tmp_path / "model").predict_proba(new), model.predict_proba(new))


def test_what_descriptions_teach_reaches_samples_without_text():
    rng = np.random.default_rng(1)
    scan = 4 * pd.get_dummies(Y).to_numpy(float) + rng.normal(size=(len(Y), 4))
    note = [None if row % 3 == 0 else text for row, text in enumerate(X["note"])]
    model = make().fit({"scan": scan, "note": note}, [None] * len(Y), text=TEXT)
    assert np.mean(model.transduction_[::3] == Y[::3]) > 0.9


@pytest.mark.parametrize("text", [TEXT, {"cow": "cow"}], ids=["all described", "it alone"])
def test_a_class_with_no_label_is_found_beside_classes_with_many(text):
    known = (Y != "cow") & (np.arange(len(Y)) % 2 == 0)
    model = make().fit(X, np.where(known, Y, None), text=text, sample_weight=known * 1.0)
    assert np.mean(model.transduction_[Y == "cow"] == "cow") > 0.9
    assert np.mean(model.transduction_[~known] == Y[~known]) > 0.9
    np.testing.assert_array_equal(model.labelled_, known)
    assert "'cow'" in model.notes_[-1]


def test_descriptions_improve_on_one_label_per_class():
    y = pd.Series(Y).mask(pd.Series(Y).duplicated())
    noisy = {"note": [f"{text} u{row} t{row} s{row}" for row, text in enumerate(X["note"])]}
    plain, grounded = HGMFClassifier(random_state=0).fit(noisy, y), make().fit(noisy, y, text=TEXT)
    assert np.mean(grounded.transduction_ == Y) > np.mean(plain.transduction_ == Y) + 0.03


def test_a_rows_own_part_is_left_out_of_the_prototypes():
    generator = torch.Generator().manual_seed(0)
    x, weight = F.normalize(torch.randn(6, 4, generator=generator)), torch.rand(6, 3, generator=generator)
    others = [weight[torch.arange(6) != row].T @ x[torch.arange(6) != row] for row in range(6)]
    expected = torch.stack([F.normalize(sums) @ own for sums, own in zip(others, x)])
    torch.testing.assert_close(_cosines_without_self(x, weight[None], (weight.T @ x)[None])[0], expected)


def test_a_class_that_nothing_fits_best_still_gets_one_member_and_labelled_rows_none():
    fit = torch.tensor([[0.45, 0.55], [0.4, 0.6], [0.1, 0.9], [0.0, 0.0]])
    assert surest_members(fit, 1, np.array([True, False, False, False])).tolist() == [-1, 0, -1, -1]


@pytest.mark.parametrize(
    ("data", "y", "text", "message"),
    [
        (np.eye(4), [None] * 4, TEXT, "only in a text modality"),
        (X, np.where(np.arange(len(Y)) < 20, Y, None), {"Cow": "cow"}, "y spells it 'cow'"),
        (X, Y, {"cow": 3}, "class 'cow' must be a string"),
    ],
)
def test_bad_input_is_named(data, y, text, message):
    with pytest.raises(ValueError, match=message):
        make().fit(data, y, text=text)
