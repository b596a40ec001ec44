import json

import pandas as pd

from hgmf.cli import main


def test_clusters_are_written_and_new_samples_get_the_same(omics, tmp_path, capsys):
    command = ["cluster", str(omics), "--out", str(tmp_path / "run"), "--clusters", "3"]
    assert main([*command, "--embeddings"]) == 0
    assert "3 clusters (as asked)" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "run/predictions.csv")
    record = json.loads((tmp_path / "run/clusters.json").read_text())
    assert [row["size"] for row in record["clusters"]] == table["cluster"].value_counts().tolist()
    assert set(record["files"]) >= {
        "model.hgmf",
        "predictions.csv",
        "markers.csv",
        "embeddings.csv",
        "report.html",
    }
    assert main(["predict", str(tmp_path / "run"), str(omics), "--out", str(tmp_path / "new.csv")]) == 0
    new = pd.read_csv(tmp_path / "new.csv")
    pd.testing.assert_frame_equal(*(t.set_index("id").sort_index() for t in (new, table)))
    assert main(command) == 1
