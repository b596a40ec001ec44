import errno
import json
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score

from hgmf import load
from hgmf.data import read
from hgmf.evaluation.trial import Trial
from hgmf.training import trainer

QUICK = ("--num-layers", 0, "--no-report", "--folds", 0, "--baselines")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def predictions(folder):
    return pd.read_csv(folder / "predictions.csv", dtype={"id": str}).set_index("id")


@pytest.fixture
def table():
    x = np.random.default_rng(0).normal(size=40) + np.tile([0, 6], 20)
    return pd.DataFrame({"id": [f"s{row}" for row in range(40)], "x": x, "label": ["low", "high"] * 20})


def test_predictions_have_the_users_ids_labels_and_modalities(trained, omics):
    data, table = read(omics), predictions(trained)
    assert table.index.tolist() == data.ids.tolist() and "007" in table.index
    probabilities = table[["probability_alpha", "probability_beta", "probability_gamma"]]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert ("probability_" + table["prediction"]).equals(probabilities.idxmax(axis=1))
    assert table["modalities"].str.get_dummies()[data.names].to_numpy(bool).tolist() == data.present.tolist()
    assert pd.read_csv(trained / "embeddings.csv", dtype={"id": str})["id"].tolist() == data.ids.tolist()


def test_metrics_settings_seed_and_versions_are_recorded(trained):
    record = json.loads((trained / "metrics.json").read_text())
    assert (record["seed"], record["protocol"], record["settings"]["encoder"]) == (0, "transductive", "auto")
    assert record["versions"]["numpy"] == np.__version__
    overall = {row["method"]: row["accuracy"] for row in record["metrics"] if row["by"] == "overall"}
    assert overall["hgmf"] > 0.75 and overall["late-fusion baseline"] > 0.75
    assert "Scores on out-of-fold samples (transductive)" in (trained / "report.html").read_text()
    assert not (trained / "training.checkpoint").exists()


def test_the_written_predictions_of_labelled_samples_are_those_that_were_scored(trained):
    table = predictions(trained).dropna(subset="label")
    scored = json.loads((trained / "metrics.json").read_text())["metrics"][0]
    assert (len(table), (table["prediction"] == table["label"]).mean()) == (80, scored["accuracy"])
    assert scored["accuracy_low"] < scored["accuracy"] < scored["accuracy_high"] <= 1


def test_random_labels_show_in_no_prediction_and_no_embedding(hgmf, tmp_path):
    y = np.arange(100) % 2
    np.savez(tmp_path / "noise.npz", a=np.random.default_rng(3).normal(size=(100, 60)), y=y)
    hgmf("train", tmp_path / "noise.npz", "--out", tmp_path, "--no-report", "--folds", 0, "--embeddings")
    assert (predictions(tmp_path)["prediction"] == y).mean() < 0.65
    embeddings = pd.read_csv(tmp_path / "embeddings.csv", index_col="id")
    assert abs(silhouette_score(embeddings, y)) < 0.1


def test_a_table_of_images_and_captions_trains_and_predicts(hgmf, parts, datasets, tmp_path):
    hgmf("train", *parts, "--max-epochs", 30, "--folds", 0, "--out", tmp_path)
    hgmf("predict", tmp_path / "model.hgmf", datasets / "parts.toml", "--out", tmp_path / "new.csv")
    truth = pd.read_csv(datasets / "parts/samples.csv", index_col="id")
    new = pd.read_csv(tmp_path / "new.csv", index_col="id")
    assert (new["prediction"][truth["label"].dropna().index] == truth["label"].dropna()).mean() > 0.8
    assert (tmp_path / "report.html").exists()
    model = (tmp_path / "model.hgmf").read_bytes()
    assert not any(text.encode() in model for text in [*truth["caption"].dropna(), *truth["photo"].dropna()])


def test_the_bundled_set_says_what_is_hidden(hgmf, tmp_path):
    printed = hgmf("train", "handwritten", "--ignore", "p*", "--out", tmp_path, *QUICK).out
    assert "hides 50% of its cells" in printed and "200 labels" in printed
    assert "Scores on test samples (transductive)" in printed and "number of modalities" in printed


def test_ids_and_labels_that_look_like_formulas_stay_text(hgmf, table, tmp_path):
    table.assign(id="=" + table["id"], label="@" + table["label"]).to_csv(tmp_path / "t.csv", index=False)
    hgmf("train", tmp_path / "t.csv", "--out", tmp_path / "out", *QUICK)
    assert predictions(tmp_path / "out")["prediction"].head(2).to_dict() == {
        "'=s0": "'@low",
        "'=s1": "'@high",
    }


def test_changing_test_labels_changes_no_prediction(hgmf, table, tmp_path):
    table["split"] = ["train"] * 30 + ["test"] * 10
    for name, tested in (("true", table["label"]), ("false", "other")):
        labels = table["label"].mask(table["split"] == "test", tested)
        table.assign(label=labels).to_csv(tmp_path / f"{name}.csv", index=False)
        hgmf("train", tmp_path / f"{name}.csv", "--out", tmp_path / name, "--no-report")
    true, false = (predictions(tmp_path / name).drop(columns="label") for name in ("true", "false"))
    assert true.equals(false)


def test_results_are_replaced_only_when_asked_and_none_goes_stale(hgmf, refused, omics, tmp_path):
    hgmf("train", omics, "--out", tmp_path, "--embeddings", *QUICK)
    before = contents(tmp_path)
    assert "--overwrite" in refused("train", omics, "--out", tmp_path, "--ignore", "rna.csv", *QUICK)
    assert contents(tmp_path) == before
    hgmf("train", omics, "--out", tmp_path, "--ignore", "rna.csv", "--overwrite", *QUICK)
    assert "rna" not in load(tmp_path / "model.hgmf").schema_ and "embeddings.csv" not in contents(tmp_path)


@pytest.mark.parametrize("command", ["train", "evaluate"])
@pytest.mark.parametrize("out", ["file", "file/below", "locked"])
def test_an_unwritable_output_is_found_before_the_data_is_read(refused, tmp_path, command, out):
    (tmp_path / "file").touch()
    (tmp_path / "locked").mkdir(mode=0o500)
    if out == "locked" and os.access(tmp_path / out, os.W_OK):
        pytest.skip("this user may write anywhere")
    assert "cannot write" in refused(command, tmp_path / "absent", "--out", tmp_path / out)


def test_a_full_disk_leaves_the_previous_results_whole(hgmf, refused, omics, tmp_path, monkeypatch):
    from hypergraph.files.storage import save_file

    def fill(tensors, path, header):
        if header["kind"] != "model":
            return save_file(tensors, path, header)
        Path(path).write_bytes(b"half a model")
        raise OSError(errno.ENOSPC, "No space left on device")

    hgmf("train", omics, "--out", tmp_path, *QUICK)
    before = contents(tmp_path)
    monkeypatch.setattr("hypergraph.files.storage.save_file", fill)
    assert "No space" in refused("train", omics, "--out", tmp_path, "--overwrite", "--seed", 1, *QUICK)
    after = contents(tmp_path)
    del after["training.checkpoint"]
    assert after == before


def test_a_failing_report_loses_nothing(hgmf, omics, trained, tmp_path, monkeypatch):
    monkeypatch.setattr("hgmf.report.page.write_report", lambda *_, **__: 1 / 0)
    assert "warning: report.html was not written" in hgmf("train", omics, "--out", tmp_path).err
    assert sorted(contents(tmp_path)) == ["metrics.json", "model.hgmf", "predictions.csv"]
    assert predictions(tmp_path).equals(predictions(trained))


@pytest.mark.parametrize("fault", [KeyboardInterrupt, MemoryError])
def test_a_stop_while_scoring_loses_neither_the_model_nor_its_predictions(
    hgmf, omics, tmp_path, monkeypatch, fault
):
    def stop(*_):
        assert load(tmp_path / "model.hgmf").schema_
        raise fault

    monkeypatch.setattr(Trial, "run", stop)
    hgmf("train", omics, "--out", tmp_path, *QUICK, "--folds", 2, status=130 * (fault is KeyboardInterrupt))
    assert len(predictions(tmp_path)) == 120 and not json.loads(contents(tmp_path)["metrics.json"])["metrics"]


@pytest.mark.parametrize("encoder", ["auto", "factor"])
def test_ctrl_c_keeps_the_best_model_and_the_run_resumes(
    hgmf, refused, omics, tmp_path, monkeypatch, encoder
):
    command = ("train", omics, "--encoder", encoder, "--max-epochs", 6, "--no-report", "--folds", 0, "--out")
    train_epoch, epochs, pressed = trainer._train_epoch, [], []

    def counted(*arguments):
        epochs.append(arguments[-1])
        if pressed == [len(epochs)]:
            signal.raise_signal(signal.SIGINT)
        return train_epoch(*arguments)

    monkeypatch.setattr(trainer, "_train_epoch", counted)
    hgmf(*command, tmp_path / "whole")
    whole = epochs.copy()
    epochs.clear()
    pressed.append(3)
    assert "best model so far is saved" in hgmf(*command, tmp_path, status=130).err
    assert len(load(tmp_path / "model.hgmf").history_) == 3 and len(predictions(tmp_path)) == 120
    assert json.loads((tmp_path / "metrics.json").read_text())["interrupted"]

    assert "other data or settings" in refused(*command, tmp_path, "--seed", 1)
    assert "Resuming" in hgmf(*command, tmp_path).out
    assert epochs == whole and predictions(tmp_path).equals(predictions(tmp_path / "whole"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--label", "lable"], "did you mean 'label'"),
        (["--k", 1], "k must be"),
        (["--class-weight", "delta=2"], "unknown class 'delta'"),
        (["--task", "regression"], "regression needs numbers"),
        (["--grounding", "self-supervised"], "--class-text"),
        (["--encoder", "transformer", "--method-option", "transformer.wrong=1"], "no option 'wrong'"),
    ],
)
def test_a_bad_setting_gets_one_line_and_leaves_nothing_behind(refused, omics, tmp_path, flags, cause):
    assert cause in refused("train", omics, "--out", tmp_path, *flags)
    assert not contents(tmp_path)
