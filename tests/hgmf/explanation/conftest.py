import numpy as np
import pandas as pd
import pytest

from hgmf import HGMFClassifier, MultimodalData
from hgmf.data import hide_cells


def _planted(size=240, seed=0, rate=0.25):
    """The outcome follows rna's g3 and g7 and, less, lab's crp. The scan is noise."""
    rng = np.random.default_rng(seed)
    ids = [f"s{seed}-{row}" for row in range(size)]
    rna = pd.DataFrame(rng.normal(size=(size, 12)), ids, [f"g{column}" for column in range(12)])
    lab = pd.DataFrame(rng.normal(size=(size, 3)), ids, ["age", "crp", "salt"])
    scan = pd.DataFrame(rng.normal(size=(size, 5)), ids, list("abcde"))
    outcome = 2 * rna["g3"] - 2 * rna["g7"] + 1.5 * lab["crp"]
    return hide_cells(MultimodalData({"rna": rna, "lab": lab, "scan": scan}, outcome), rate, seed)


@pytest.fixture(scope="session")
def planted():
    """Makes data whose ``y`` is a continuous outcome."""
    return _planted


@pytest.fixture(scope="session")
def data():
    return _planted()


@pytest.fixture(scope="session")
def new():
    return _planted(40, seed=1)


@pytest.fixture(scope="session")
def model(data):
    """A classifier for which the first 40 samples are unlabelled."""
    labels = (data.y > 0).map({True: "ill", False: "well"})
    return HGMFClassifier(random_state=0).fit(data, labels.iloc[40:].reindex(data.ids))
