import json
import os
import shutil

import pytest

from hgmf.cli.folder import run_folder
from hgmf.cli.layout import EMBEDDINGS, MODEL, PREDICTIONS, TRAINING

RECORD = {"versions": {"hgmf": "1"}}


def claim(path, *names, overwrite=True, source="data"):
    return run_folder(path, TRAINING, names, overwrite, source)


def run(path, *names, text="new", **options):
    with claim(path, *names, **options) as folder:
        for name in names:
            folder.stage(name).write_text(text)
        folder.publish(RECORD)


def texts(path):
    return {file.name: file.read_text() for file in path.iterdir() if file.name != TRAINING.record}


def test_only_what_an_earlier_run_wrote_is_removed(tmp_path):
    (tmp_path / EMBEDDINGS).write_text("mine")
    run(tmp_path, MODEL, PREDICTIONS, text="old", overwrite=False)
    run(tmp_path, MODEL)
    assert texts(tmp_path) == {EMBEDDINGS: "mine", MODEL: "new"}


@pytest.mark.parametrize("name", [PREDICTIONS, EMBEDDINGS, TRAINING.record])
def test_a_users_file_or_a_result_that_they_edited_is_never_replaced(tmp_path, name):
    run(tmp_path, PREDICTIONS)
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match=f"{name} was not written by an earlier run"):
        run(tmp_path, PREDICTIONS, EMBEDDINGS)
    assert (tmp_path / name).read_text() == "mine"


def test_a_result_that_is_now_the_data_is_kept(tmp_path):
    run(tmp_path, EMBEDDINGS)
    with pytest.raises(ValueError, match="is the data"):
        run(tmp_path, MODEL, source=tmp_path / EMBEDDINGS)


def test_the_results_of_the_first_release_can_be_replaced(tmp_path):
    (tmp_path / TRAINING.record).write_text(json.dumps(RECORD))
    (tmp_path / MODEL).write_text("old")
    run(tmp_path, MODEL)
    assert texts(tmp_path) == {MODEL: "new"}


def test_a_second_run_is_refused_until_the_first_has_ended_or_been_killed(tmp_path):
    with claim(tmp_path / "out") as folder:
        folder.stage(MODEL).write_text("half")
        with pytest.raises(ValueError, match="another run is writing"):
            run(tmp_path / "out", MODEL)
        shutil.copytree(tmp_path / "out", tmp_path / "killed")  # The same files, with no process behind them.
    for path in (tmp_path / "out", tmp_path / "killed"):
        run(path, PREDICTIONS)
        assert texts(path) == {PREDICTIONS: "new"}


@pytest.mark.skipif(os.name != "posix", reason="permission bits")
def test_a_private_result_stays_private(tmp_path):
    run(tmp_path, MODEL, PREDICTIONS)
    (tmp_path / PREDICTIONS).chmod(0o600)
    with claim(tmp_path, PREDICTIONS) as folder:
        folder.publish(RECORD)
        folder.stage(PREDICTIONS).write_text("new")
        folder.publish(RECORD)
    assert (tmp_path / PREDICTIONS).stat().st_mode & 0o777 == 0o600
