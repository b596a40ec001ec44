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


@pytest.mark.parametrize("other", [np.nan, 1.0], ids=["lacks the rest", "differs in the rest"])
def test_rows_that_share_one_measurement_are_groups(other):
    patient, scan = np.arange(80) % 40, RNG.normal(size=(80, 3))
    scan[40:] *= other
    codes, notes = find_groups(MultimodalData({"rna": RNG.normal(size=(40, 30))[patient], "scan": scan}))
    assert codes.tolist() == patient.tolist() and "the very same 'rna'" in notes[0]


def test_a_crossed_design_is_not_chained_into_one_group():
    drug, line = np.divmod(np.arange(64), 8)
    X = {"drug": RNG.normal(size=(8, 30))[drug], "line": RNG.normal(size=(8, 30))[line]}
    assert np.bincount(find_groups(MultimodalData(X))[0]).max() == 8


def test_one_reading_that_is_summarised_in_several_ways_is_no_copy():
    lactate = RNG.exponential(size=(500, 1)).round(2).repeat(10, 1)
    assert find_groups(MultimodalData({"lactate": lactate, "rest": RNG.normal(size=(500, 5))})) == (None, [])


def test_a_few_rows_copied_many_times_each_are_groups():
    patient = np.arange(8).repeat(15)
    x = np.random.default_rng(0).normal(size=(8, 10))[patient]
    assert find_groups(MultimodalData({"a": x}))[0].tolist() == patient.tolist()
