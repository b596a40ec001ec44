import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from torch import nn

import hgmf
from hgmf import HGMFClassifier, HGMFRegressor, MultimodalData


def test_every_kind_of_model_comes_back_whole(settings, blobs, tmp_path):
    X_new, _ = blobs(30, seed=1)
    model = HGMFClassifier(**settings | {"max_epochs": 2}).fit(*blobs(80))
    model.save(tmp_path / "model.hgmf")
    loaded = hgmf.load(tmp_path / "model.hgmf")
    assert loaded.get_params() == model.get_params()
    assert loaded.history_ == model.history_
    np.testing.assert_array_equal(loaded.label_distributions_, model.label_distributions_)
    np.testing.assert_array_equal(loaded.predict_proba(X_new), model.predict_proba(X_new))
    np.testing.assert_array_equal(loaded.transform(X_new), model.transform(X_new))


def test_predictions_are_identical_in_a_new_process_that_cannot_unpickle(blobs, tmp_path):
    X_new, _ = blobs(30, seed=1)
    model = HGMFClassifier(random_state=0).fit(*blobs())
    model.save(tmp_path / "model.hgmf")
    np.savez(tmp_path / "new.npz", **X_new)
    script = """
import sys, numpy, hgmf
load, unpickled = hgmf.load, []
sys.addaudithook(lambda event, args: event == "pickle.find_class" and unpickled.append(args))
model = load("model.hgmf")
assert not unpickled, unpickled
numpy.save("out.npy", model.predict_proba(dict(numpy.load("new.npz"))))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), model.predict_proba(X_new))


NAMES = st.text(min_size=1, max_size=5).filter(lambda name: "\0" not in name)


@examples(max_examples=12, deadline=None, derandomize=True, database=None)
@given(
    names=st.lists(NAMES, min_size=1, max_size=3, unique=True),
    classes=st.lists(NAMES, min_size=2, max_size=2, unique=True)
    | st.sampled_from([[False, True], [3, 2**40]]),
    task=st.sampled_from(["classes", "labels", "numbers"]),
    rows=st.integers(2, 30),
    ids=st.booleans(),
)
def test_any_names_and_sizes_survive_the_round_trip(blobs, tmp_path_factory, names, classes, task, rows, ids):
    X, y = blobs(rows, rows, widths=[2] * len(names), classes=2, absent=0.3 * (rows > 9))
    y = {"classes": [classes[code] for code in y], "labels": np.c_[y, 1 - y], "numbers": y / 3}[task]
    data = MultimodalData(
        dict(zip(names, X.values())), y, ids=[f"00{row}" for row in range(rows)] if ids else None
    )
    model = (HGMFRegressor if task == "numbers" else HGMFClassifier)(num_layers=1).fit(data)
    path = tmp_path_factory.mktemp("models") / "model.hgmf"
    model.save(path)
    loaded = hgmf.load(path)
    assert type(loaded) is type(model)
    assert np.asarray(loaded.predict(data)).dtype == np.asarray(model.predict(data)).dtype
    np.testing.assert_array_equal(loaded.predict(data), model.predict(data))
    np.testing.assert_array_equal(loaded.predict_beliefs(data), model.predict_beliefs(data))
    pd.testing.assert_frame_equal(loaded.graph_.hyperedge_table(), model.graph_.hyperedge_table())


def test_your_own_module_must_be_given_again_and_gets_its_weights(blobs, tmp_path):
    X, y = blobs(60)
    model = HGMFClassifier(modalities={"m0": nn.Linear(6, 5)}, max_epochs=2).fit(X, y)
    model.save(tmp_path / "model.hgmf")
    with pytest.raises(ValueError, match="'m0' used your own module"):
        hgmf.load(tmp_path / "model.hgmf")
    loaded = hgmf.load(tmp_path / "model.hgmf", modalities={"m0": nn.Linear(6, 5)})
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
