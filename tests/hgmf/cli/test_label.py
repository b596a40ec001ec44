import shutil

import numpy as np
import pandas as pd

from hgmf.cli import main


def test_a_filled_in_table_serves_as_labels_for_the_next_round(omics, tmp_path):
    data = shutil.copytree(omics, tmp_path / "data", ignore=shutil.ignore_patterns("labels.csv"))
    known = pd.read_csv(omics / "labels.csv", dtype=str).set_index("id")["label"]

    def label(name, *options):
        assert main(["label", str(data), "--out", str(tmp_path / name), "--count", "12", *options]) == 0
        return pd.read_csv(tmp_path / name, dtype=str)

    first = label("first.csv")
    assert list(first) == ["id", "label"]
    assert first["label"].isna().all()
    first["label"] = first["id"].map(known)
    first.to_csv(data / "labels.csv", index=False)
    done = set(first.dropna()["id"])
    assert len(set(label("second.csv")["id"]) - done) == 12
    assert set(label("doubts.csv", "--check")["id"]) == done
    assert main(["label", str(data), "--out", str(data / "labels.csv")]) == 1


def test_ids_that_were_guarded_against_spreadsheets_are_read_back(tmp_path):
    data, ids = tmp_path / "data", pd.Index([f"{'-+=@'[row % 4]}s{row}" for row in range(30)], name="id")
    data.mkdir()
    pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), ids, list("xyz")).to_csv(data / "assay.csv")
    assert main(["label", str(data), "--out", str(data / "labels.csv"), "--count", "8"]) == 0
    first = pd.read_csv(data / "labels.csv").assign(label=list("abababab"))
    assert first["id"].str.startswith("'").all()
    first.to_csv(data / "labels.csv", index=False)
    assert main(["label", str(data), "--out", str(tmp_path / "rest.csv"), "--count", "22"]) == 0
    assert {*first["id"], *pd.read_csv(tmp_path / "rest.csv")["id"]} == {f"'{sample}" for sample in ids}
