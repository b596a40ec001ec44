import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import hgmf
from hgmf import HGMFClassifier, Priors
from hgmf.sources.kernel import column_curves


@pytest.fixture(autouse=True)
def few_labels_suffice(monkeypatch):
    monkeypatch.setattr(column_curves, "MIN_LABELS", 100)


def table(seed):
    """A narrow band of one column decides the class."""
    x = np.random.default_rng(seed).normal(size=(600, 12))
    return {"a": x[:, :6], "b": x[:, 6:]}, np.abs(x[:, 2] - 0.5) < 0.3


def test_curves_find_a_band_that_the_plain_kernel_misses_and_are_saved(tmp_path):
    X, y = table(1)
    curved, plain = (
        HGMFClassifier(encoder="kernel", priors=Priors(column_curves=on), random_state=0).fit(*table(0))
        for on in (True, False)
    )
    assert (
        roc_auc_score(y, curved.predict_proba(X)[:, 1])
        > roc_auc_score(y, plain.predict_proba(X)[:, 1]) + 0.03
    )
    assert curved.feature_importances(samples=64).index[0] == ("a", 2)
    curved.save(tmp_path / "model.hgmf")
    np.testing.assert_array_equal(
        hgmf.load(tmp_path / "model.hgmf").predict_proba(X), curved.predict_proba(X)
    )


def test_curves_never_see_a_hidden_label():
    X, y = table(2)
    y = np.random.default_rng(0).permutation(y)
    assert roc_auc_score(y, HGMFClassifier(encoder="kernel", random_state=0).fit(X, y).held_out_[:, 1]) < 0.58
