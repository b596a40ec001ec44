import csv
import errno
import io
import json
import sys

import numpy as np
import pandas as pd
import pytest

from hgmf import HGMFClassifier, HGMFRegressor
from hgmf.cli import outputs, tables

X = {"a": np.linspace(0, 1, 30)[:, None], "b": np.r_[np.nan, np.linspace(0, 1, 29)][:, None]}


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "＝1", "-1+1"])
def test_a_formula_stays_text_in_cells_and_headers(tmp_path, text):
    outputs.write_csv(pd.DataFrame({text: [text], "kind": pd.Categorical([text])}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [[f"'{text}", "kind"], [f"'{text}"] * 2]


def test_numbers_and_plain_text_are_left_alone():
    table = pd.DataFrame({"id": ["007", "-1.5", "a=b"], "x": [-1, 2, 3]})
    assert outputs.to_csv(table).split() == ["id,x", "007,-1", "-1.5,2", "a=b,3"]


def test_a_terminal_that_translates_line_ends_does_not_double_them(monkeypatch):
    with io.TextIOWrapper(io.BytesIO(), newline="\r\n", write_through=True) as windows:
        monkeypatch.setattr(sys, "stdout", windows)
        outputs.print_csv(pd.DataFrame({"x": [1]}))
        assert windows.buffer.getvalue() == b"x\r\n1\r\n"


def test_json_is_strict():
    record = {"table": pd.DataFrame({"x": [np.nan]}), "array": np.array([1, np.inf]), 3: np.int64(4)}
    assert json.loads(outputs.to_json(record)) == {"table": [{"x": None}], "array": [1, None], "3": 4}


def test_a_full_disk_leaves_the_previous_file_whole(tmp_path, monkeypatch):
    def fill(self, file, **_):
        file.write("id,pre")
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "t.csv").write_text("old")
    monkeypatch.setattr(pd.DataFrame, "to_csv", fill)
    with pytest.raises(OSError, match="No space"):
        outputs.write_csv(pd.DataFrame({"x": [1]}), tmp_path / "t.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_multi_label_prediction_lists_its_labels():
    y = pd.DataFrame({"over_a_third": X["a"][:, 0] > 1 / 3, "over_half": X["a"][:, 0] > 0.5}).astype(int)
    table = tables.prediction_table(HGMFClassifier(num_layers=0, random_state=0).fit(X, y), X)
    assert table.loc[[0, 29], ["id", "prediction", "modalities"]].to_numpy().tolist() == [
        [0, "", "a"],
        [29, "over_a_third|over_half", "a|b"],
    ]


def test_a_regression_has_a_column_per_output():
    y = pd.DataFrame({"up": X["a"][:, 0], "down": -X["a"][:, 0]})
    model = HGMFRegressor(num_layers=0, random_state=0).fit(X, y)
    table = tables.prediction_table(model, X)
    assert table.columns.tolist() == [
        "id",
        *(f"{a}_{b}" for a in ("prediction", "lower", "upper") for b in y),
        "modalities",
    ]
    np.testing.assert_array_equal(table.iloc[:, 1:3], model.predict(X))
    np.testing.assert_array_equal(
        table[["lower_up", "upper_up"]], np.asarray(model.predict_interval(X))[:, 0]
    )
