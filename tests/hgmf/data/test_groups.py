import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hgmf.data import MultimodalData
from hgmf.data.groups import find_groups

RNG = np.random.default_rng(3)


def test_given_groups_the_datas_own_and_copies_are_merged():
    x = RNG.normal(size=(7, 20))
    x[3] = x[2]
    data = MultimodalData(x, ids=list("abcdefg"), meta={"group": [None, "m", "m", None, None, "n", "n"]})
    codes, notes = find_groups(data, pd.Series([8, 8, 9], list("bae")))
    assert codes.tolist() == [0, 0, 0, 0, 1, 2, 2] and "2 samples have an exact copy" in notes[0]


@pytest.mark.parametrize(
    "x",
    [
        RNG.normal(size=(60, 3)),
        RNG.integers(0, 2, (60, 40)),
        sparse.random(60, 500, 0.03, "csr", random_state=3),
    ],
)
def test_copied_rows_are_groups(x):
    patient = np.arange(300) % 60
    assert find_groups(MultimodalData(x[patient]))[0].tolist() == patient.tolist()


@pytest.mark.parametrize(
    "x",
    [
        RNG.normal(size=(300, 3)),
        RNG.integers(0, 2, (30, 3)),
        RNG.integers(0, 2, (5000, 10)),
        RNG.integers(20, 90, (500, 2)),
        np.eye(100)[RNG.integers(0, 100, 500)],
        ["yes", "no"] * 50,
    ],
)
def test_rows_that_coincide_by_chance_are_no_groups(x):
    assert find_groups(MultimodalData({"x": x})) == (None, [])
