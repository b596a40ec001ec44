import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from torch import nn

import hgmf
from hgmf import HGMFClassifier, HGMFRegressor

ROWS = 48
SIGN = np.arange(ROWS) % 2
TASKS = {
    "classes": (HGMFClassifier, SIGN),
    "labels": (HGMFClassifier, np.stack([SIGN, 1 - SIGN, SIGN], 1)),
    "outputs": (HGMFRegressor, np.stack([100 + 10 * SIGN, -SIGN], 1).astype(float)),
}


def incomplete_samples():
    """Six kinds of modality that each show the sign. Every sample lacks one."""
    rng = np.random.default_rng(0)
    lacks = np.arange(ROWS) // 2 % 4
    X = {
        "vector": rng.normal(4 * SIGN[:, None], size=(ROWS, 3)),
        "steps": [rng.normal(4 * sign, size=(rng.integers(2, 7), 2)) for sign in SIGN],
        "photo": [rng.integers(60, size=(32, 32, 3), dtype=np.uint8) + np.uint8(150 * s) for s in SIGN],
        "note": ["a red dog" if sign else "blue cat" for sign in SIGN],
    }
    X["vector"][lacks == 0] = np.nan
    for m, name in enumerate(["steps", "photo", "note"], 1):
        X[name] = [None if absent == m else value for absent, value in zip(lacks, X[name])]
    counts = sp.csr_matrix(1.0 + rng.poisson(1 + 5 * np.eye(2)[SIGN]))
    return X | {"counts": counts, "table": pd.DataFrame({"colour": np.array(["red", "blue"])[SIGN]})}


@pytest.mark.parametrize(
    ("task", "encoder", "finetune"),
    [("classes", "transformer", True), ("labels", "transformer", False), ("outputs", "factor", True)],
)
def test_all_methods_learn_together_from_every_kind(task, encoder, finetune, bert, resnet, tmp_path):
    estimator, y = TASKS[task]
    X, own = incomplete_samples(), {"vector": nn.Linear(3, 5)}
    frozen = {"photo": {"model": resnet, "finetune": finetune}, "note": {"model": bert, "finetune": finetune}}
    model = estimator(
        encoder=encoder,
        recovery="dicmor",
        weighting="qmf",
        grounding="pretrained",
        modalities=own | frozen | {"steps": {"network": "lstm"}},
        method_options={"grounding": {"text_model": bert, "channels": 8, "finish_steps": 2}},
        hidden_channels=16,
        num_layers=1,
        k=4,
        lr=0.01,
        max_epochs=10,
        random_state=0,
    ).fit(X, y, text=X["note"])
    assert model.score(X, y) > 0.8
    assert ((np.asarray(model.modality_weights(X)) > 0) == model.match(X).present).all()
    assert np.isfinite(model.recover(X)["vector"]).all()
    model.save(tmp_path / "model.hgmf")
    loaded = hgmf.load(tmp_path / "model.hgmf", modalities=own)
    np.testing.assert_allclose(loaded.predict_beliefs(X), model.predict_beliefs(X), atol=1e-5)
