import numpy as np
import pandas as pd
import pytest

from hgmf import HGMFClassifier, MultimodalData
from hgmf.evaluation import Baseline


@pytest.fixture
def data():
    """90 complete samples of 3 classes. Modalities a and b tell the class, and c is noise."""
    rng, rows = np.random.default_rng(0), np.arange(90)
    codes = rows % 3
    X = {name: rng.normal(size=(90, 3)) + scale * np.eye(3)[codes] for name, scale in zip("abc", (5, 2, 0))}
    meta = {
        "split": np.select([rows < 48, rows < 60], ["train", "validation"], "test"),
        "group": (rows // 6).astype(str),
        "domain": np.array(["north", "south", "west"])[rows // 30],
    }
    y = np.array(["x", "y", "z"])[codes]
    return MultimodalData(X, y, ids=[f"s{row}" for row in rows], meta=pd.DataFrame(meta))


@pytest.fixture
def fits(monkeypatch):
    """Each fit, as the fitted method and the samples and labels that it was given."""
    calls = []

    def spy(fit):
        def recorded(self, X, y=None, **options):
            calls.append((fit(self, X, y, **options), X, y))
            return self

        return recorded

    for method in (HGMFClassifier, Baseline):
        monkeypatch.setattr(method, "fit", spy(method.fit))
    return calls
