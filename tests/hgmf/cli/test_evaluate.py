import io
import json

import matplotlib.pyplot as plt
import pandas as pd

from hgmf.evaluation.trial import Trial

QUICK = ("--num-layers", 0, "--repeats", 2, "--subsets", "none", "--baselines", "late-fusion", "--jobs", 1)


def test_the_defaults_compare_six_methods_and_fail_each_modality(hgmf, omics, tmp_path):
    printed = hgmf("evaluate", omics, "--repeats", 1, "--jobs", 1, "--out", tmp_path).out
    assert all(words in printed for words in ("Transductive:", "Inductive:", "by pattern", "all but rna"))
    summary, record = (
        pd.read_csv(tmp_path / "summary.csv"),
        json.loads((tmp_path / "evaluation.json").read_text()),
    )
    assert summary["method"].unique().tolist() == [
        "hgmf", "hgmf, no graph", "late-fusion", "selected-features", "boosted-trees", "majority class",
    ]  # fmt: skip
    assert len(record["verdicts"]) >= 5 and "Recall by class" in printed
    assert (
        len(pd.read_csv(tmp_path / "out_of_fold.csv"))
        == summary.query("failure == 'none' and by == 'overall'")["samples"].sum()
    )
    assert summary.query("failure == 'cells'")["level"].unique().tolist() == [0.4, 0.5, 0.6]
    assert len(record["summary"]) == len(summary) == len(pd.read_csv(tmp_path / "runs.csv"))
    assert plt.imread(tmp_path / "missing_rate.png").std() > 0
    assert not (tmp_path / "evaluation.checkpoint").exists()


def test_json_and_csv_are_all_that_is_printed(hgmf, parts):
    flags = ("--protocol", "inductive", "--noise", 5, "--max-epochs", 1)
    command = ("evaluate", *parts, *QUICK, *flags, "--format")
    printed = hgmf(*command, "json", "--progress")
    record = json.loads(printed.out)
    assert "evaluating" in printed.err
    table = pd.read_csv(io.StringIO(hgmf(*command, "csv").out), float_precision="round_trip")
    assert table["accuracy"].tolist() == [row["accuracy"] for row in record["summary"]]


def test_ctrl_c_keeps_the_finished_runs(hgmf, refused, omics, tmp_path, monkeypatch):
    command, run, calls = ("evaluate", omics, *QUICK, "--missing-cells", "--out"), Trial.run, []

    def counted(self, condition):
        calls.append(condition)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return run(self, condition)

    monkeypatch.setattr(Trial, "run", counted)
    assert "finished runs are kept" in refused(*command, tmp_path, status=130)
    hgmf(*command, tmp_path)
    assert len(calls) == 12 + 1
    assert "--overwrite" in refused(*command, tmp_path)
    hgmf(*command, tmp_path / "whole")
    assert (tmp_path / "runs.csv").read_text() == (tmp_path / "whole/runs.csv").read_text()


def test_a_metric_that_the_task_lacks_is_refused_before_any_run(refused, omics, monkeypatch):
    monkeypatch.delattr(Trial, "run")
    assert "metric must be one of ('accuracy'" in refused("evaluate", omics, "--metric", "mae")
