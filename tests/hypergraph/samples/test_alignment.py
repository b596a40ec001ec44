from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import sparse

from hypergraph.extras import require
from hypergraph.samples.alignment import align

IDS = st.sampled_from(["7", "07", "007", "a", "A", "NA", "é", "1e3"])
TABLES = st.lists(st.dictionaries(IDS, st.floats(-9, 9), min_size=1), min_size=1, max_size=4)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(TABLES, st.data())
def test_the_join_agrees_with_dictionary_look_ups(tables, draw):
    tables = [table | {"both": 0} for table in tables]
    seen = list(dict.fromkeys(key for table in tables for key in table))
    first = draw.draw(st.lists(st.sampled_from(seen), unique=True, min_size=1))
    modalities, ids = align([pd.Series(table).to_frame("x") for table in tables], pd.Index(first))
    complete = [list(table) for table in (first, *tables) if len(table) == len(seen)]
    assert list(ids) == [*complete, list(dict.fromkeys(first + seen))][0]
    for table, modality in zip(tables, modalities.values()):
        assert dict(zip(ids[modality.present], modality.take()[:, 0])) == table


@pytest.mark.parametrize(
    "value, kind",
    [
        (np.array([[1.0, np.nan], [np.nan, np.nan]]), "vector"),
        ([[0, 0], None], "vector"),
        (sparse.csr_matrix([[0, 0], [np.nan, 0]]), "vector"),
        (pd.DataFrame({"x": [1, None], "c": ["a", None]}), "table"),
        (np.stack([np.ones((3, 2)), np.full((3, 2), np.nan)]), "sequence"),
        ([np.ones((3, 2)), None], "sequence"),
        (["a cough", ""], "text"),
        (pd.Series(["a cough", np.nan]), "text"),
        (["a.PNG", None], "image"),
        ([Path("a"), None], "image"),
        ([Image.new("L", (4, 4)), None], "image"),
        (np.stack([np.ones((3, 5, 5)), np.full((3, 5, 5), np.nan)]), "image"),
    ],
)
def test_kinds_and_absence_are_inferred(value, kind):
    modalities, ids = align({"m": value, "other": np.zeros((2, 1))})
    assert (modalities["m"].kind, modalities["m"].present.tolist(), ids) == (kind, [True, False], None)
    assert modalities["other"].present.all(), "a row of zeros is present"


@pytest.mark.parametrize(
    "X, cause",
    [
        ({"a": [[1.0], [np.nan]], "b": ["x", None]}, "row 1 has no modality"),
        ({"a": np.array([[1.0], [np.inf]])}, "'a', row 1: infinite"),
        ({"a": sparse.csr_matrix([[0, 0], [0, np.inf]])}, "'a', row 1: infinite"),
        ({"a": pd.DataFrame({"x": [1, np.inf]}, index=["p", "q"])}, "id 'q'.*infinite"),
        ({"a": np.ones((2, 1)), "b": np.ones((3, 1))}, "'b' has 3 rows but 'a' has 2"),
        ({"a": pd.DataFrame({"x": [1, 2]}, index=["p", "p"])}, "'a': duplicate id 'p'"),
        ({"a": [np.ones((2, 3)), np.ones((2, 4))]}, "row 1: width 4"),
        ({"a": pd.Series([1], ["p"]), "b": pd.Series([1], ["q"]), "c": np.ones(2)}, "'c' has no ids"),
        ({}, "no modality"),
    ],
)
def test_bad_input_is_named(X, cause):
    with pytest.raises(ValueError, match=cause):
        align(X)


def test_a_default_index_holds_ids_once_another_frame_is_selected_from_it():
    whole = pd.DataFrame({"x": [1.0, np.nan, 3.0], "z": [4.0, 5.0, 6.0]})
    modalities, ids = align({"z": whole[["z"]], "x": whole[["x"]].iloc[[2, 0]]})
    assert list(ids) == ["0", "1", "2"] and modalities["x"].take().ravel().tolist() == [1, 3]


def test_a_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((5, 2), dtype=np.float32))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert np.shares_memory(align(mapped)[0]["view0"].take(), mapped)


def test_a_missing_package_names_its_extra():
    with pytest.raises(ImportError, match=r'pip install "\.\[files\]"'):
        require("not_an_installed_package", extra="files")
