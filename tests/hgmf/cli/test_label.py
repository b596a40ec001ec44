import shutil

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
