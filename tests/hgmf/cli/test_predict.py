import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from hgmf import HGMFClassifier
from hgmf.data import read
from hypergraph.files import storage


def test_predictions_are_identical_in_a_new_process(omics, tmp_path):
    model = HGMFClassifier(random_state=0).fit(read(omics))
    model.save(tmp_path / "m.hgmf")
    command = [
        sys.executable,
        "-m",
        "hgmf",
        "predict",
        tmp_path / "m.hgmf",
        omics,
        "--out",
        tmp_path / "p.csv",
    ]
    subprocess.run(command, check=True, capture_output=True)
    table = pd.read_csv(tmp_path / "p.csv", float_precision="round_trip")
    np.testing.assert_array_equal(table.filter(like="probability_"), model.predict_proba(read(omics)))


def test_columns_are_matched_by_name_and_absent_modalities_are_named(hgmf, refused, trained, omics, tmp_path):
    sample, new = pd.read_csv(omics / "rna.csv", dtype=str).head(1), tmp_path / "new"
    new.mkdir()
    command = ("predict", trained / "model.hgmf", new, "--out")
    for name, columns in (("usual", sample.columns), ("turned", [sample.columns[0], *sample.columns[:0:-1]])):
        sample[columns].to_csv(new / "rna.csv", index=False)
        assert "'clinical', 'methylation'" in hgmf(*command, tmp_path / name).out
    assert (tmp_path / "usual").read_text() == (tmp_path / "turned").read_text()
    sample.iloc[:, :-1].to_csv(new / "rna.csv", index=False)
    assert sample.columns[-1] in hgmf(*command, tmp_path / "short").err
    sample.iloc[:, :3].to_csv(new / "rna.csv", index=False)
    assert "rna" in refused(*command, tmp_path / "shorter")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cut", "truncated"),
        ("bit", "damaged"),
        ("pickle", "not an hgmf"),
        ("newer", "newer"),
        ("no", "no such"),
    ],
)
def test_a_bad_model_file_gets_one_line(refused, trained, omics, tmp_path, monkeypatch, fault, cause):
    path, whole = tmp_path / "m.hgmf", (trained / "model.hgmf").read_bytes()
    files = {"cut": whole[:-100], "bit": whole[:-1] + bytes([whole[-1] ^ 1]), "pickle": pickle.dumps([1] * 9)}
    if fault in files:
        path.write_bytes(files[fault])
    elif fault == "newer":
        with monkeypatch.context() as patch:
            patch.setattr(storage, "VERSION", storage.VERSION + 1)
            storage.write(path, "model", {})
    line = refused("predict", path, omics, "--out", tmp_path / "p.csv")
    assert cause in line and str(path) in line and not (tmp_path / "p.csv").exists()


def test_no_file_is_overwritten_unasked_and_the_model_never(hgmf, refused, trained, omics, tmp_path):
    command, out = ("predict", trained / "model.hgmf", omics, "--out"), tmp_path / "p.csv"
    out.write_text("mine")
    assert "--overwrite" in refused(*command, out) and out.read_text() == "mine"
    assert "named twice" in refused(*command, trained / "model.hgmf", "--overwrite")
    hgmf(*command, out, "--overwrite")
    assert len(pd.read_csv(out)) == 120


def test_the_flags_of_training_need_no_repeating(hgmf, refused, tmp_path):
    data, run = tmp_path / "data", tmp_path / "run"
    data.mkdir()
    rows = "".join(f"{row % 2 * 5},{row % 3},{row},{'ab'[row % 2]}\n" for row in range(12))
    (data / "lab.csv").write_text(f"u,v,key,dx\n{rows}")
    hgmf("train", data, "--out", run, "--no-report", "--id=key", "--label=dx", "--na-values=-999")
    (data / "lab.csv").write_text("v,key,u\n-999,01,5\n,02,5\n")
    assert "among the data" in refused("predict", run, data, "--out", data / "lab.csv", "--overwrite")
    hgmf("predict", run, data, "--out", data / "predictions.csv")
    coded, empty = pd.read_csv(data / "predictions.csv", dtype=str).to_numpy().tolist()
    assert coded[:2] == ["01", "b"] and coded[1:] == empty[1:]


def test_a_large_table_is_predicted_in_batches_with_the_same_result(hgmf, refused, tmp_path, monkeypatch):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(250, 2)), columns=["u", "v"])
    table.assign(label=table["u"] > 0).to_csv(tmp_path / "t.csv", index=False)
    hgmf("train", tmp_path / "t.csv", "--out", tmp_path / "run", "--no-report", "--folds", 0)
    command, sizes, beliefs = (
        ("predict", tmp_path / "run", tmp_path / "t.csv", "--out"),
        [],
        HGMFClassifier.predict_beliefs,
    )
    hgmf(*command, tmp_path / "whole.csv")
    monkeypatch.setattr("hgmf.data.reading._BATCH_CELLS", 1)
    monkeypatch.setattr(
        HGMFClassifier, "predict_beliefs", lambda own, X: sizes.append(len(X)) or beliefs(own, X)
    )
    hgmf(*command, tmp_path / "parts.csv")
    assert sizes == [100, 100, 50]
    pd.testing.assert_frame_equal(
        *(pd.read_csv(tmp_path / name) for name in ("whole.csv", "parts.csv")), atol=1e-5
    )
    with (tmp_path / "t.csv").open("a") as file:
        file.write("oops,1,True\n")
    assert "oops" in refused(*command, tmp_path / "bad.csv") and not (tmp_path / "bad.csv").exists()
