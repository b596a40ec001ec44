"""``hgmf train`` under torchrun, with two processes on loopback."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from hgmf import load
from hypergraph.files import storage

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the loopback interface is named as on Linux")

LOOPBACK = "127.0.0.1"
FLAGS = {
    "default": [],
    "factor": ["--encoder", "factor", "--max-epochs", "6"],
    "methods": [
        "--encoder",
        "transformer",
        "--recovery",
        "dicmor",
        "--weighting",
        "qmf",
        "--max-epochs",
        "1",
    ],
}


def command(folder, name, out=None):
    flags = [*FLAGS[name], "--no-report", "--baselines"]
    return ["train", str(folder / "data.npz"), *flags, "--out", str(folder / (out or name))]


def torchrun(*arguments):
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        port = probe.getsockname()[1]
    place = [f"--master-addr={LOOPBACK}", f"--local-addr={LOOPBACK}", f"--master-port={port}"]
    with subprocess.Popen(
        [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *place, *arguments],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            printed = process.communicate(timeout=240)[0]
        finally:
            process.terminate()  # Unlike a kill, this ends the ranks too.
    return process.returncode, printed


def run_and_kill_last(folder, *commands):
    """Kills a rank in the last command's third epoch, and marks the epochs in its checkpoint."""
    status, printed = torchrun(Path(__file__).with_name("rank.py"), json.dumps(commands))
    assert status and "SIGKILL" in printed, printed
    path = Path(commands[-1][-1]) / "training.checkpoint"
    tree = storage.read(path, "checkpoint")
    (phase,) = tree["phases"].values()
    for record in phase["records"]:
        record["before_kill"] = True
    storage.write(path, "checkpoint", tree)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng, y = tmp_path_factory.mktemp("ranks"), np.random.default_rng(0), np.arange(400) % 3
    X = {name: rng.normal(size=(400, 3)) + 2.5 * np.eye(3)[y] for name in ("a", "b", "rare")}
    X["b"][::4], X["rare"][np.arange(400) % 40 > 0] = np.nan, np.nan
    np.savez(folder / "data.npz", **X, y=y, split=np.where(np.arange(400) < 150, "train", "test"))

    whole = [command(folder, name) for name in FLAGS]
    run_and_kill_last(folder, *whole, command(folder, "default", "default resumed"))
    factor = command(folder, "factor", "factor resumed")
    run_and_kill_last(folder, command(folder, "default", "default resumed"), factor)
    status, printed = torchrun("-m", "hgmf", *factor)
    assert status == 0 and printed.count("Resuming") == printed.count("Wrote") == 1, printed
    return folder


def ranks(folder, name):
    return [torch.load(folder / f"{name}.rank{rank}") for rank in (0, 1)]


def accuracy(out):
    return json.loads((out / "metrics.json").read_text())["metrics"][0]["accuracy"]


@pytest.mark.parametrize("name", FLAGS)
def test_ranks_end_with_equal_weights(folder, name):
    first, second = ranks(folder, name)
    torch.testing.assert_close(first["weights"], second["weights"], rtol=0, atol=0)


@pytest.mark.parametrize(("name", "tolerance"), [("default", 0), ("factor", 0.02)])
def test_the_score_matches_one_process(hgmf, folder, name, tolerance):
    hgmf(*command(folder, name, f"{name} alone"))
    assert 0.9 < accuracy(folder / name) == pytest.approx(accuracy(folder / f"{name} alone"), abs=tolerance)


@pytest.mark.parametrize("name", ["factor", "methods"])
def test_ranks_get_different_rows_and_one_may_lack_a_modality(folder, name):
    steps = list(zip(*(rank["batches"] for rank in ranks(folder, name)), strict=True))
    assert not any(torch.isin(first[0], second[0]).any() for first, second in steps)
    assert any((first[1] != second[1]).any() for first, second in steps)


@pytest.mark.parametrize("name", ["default", "factor"])
def test_after_a_rank_is_killed_the_run_resumes_to_the_same_result(folder, name):
    history = load(folder / f"{name} resumed/model.hgmf").history_
    assert [record["epoch"] for record in history if record.get("before_kill")] == [0, 1]
    whole, resumed = (pd.read_csv(folder / out / "predictions.csv") for out in (name, f"{name} resumed"))
    pd.testing.assert_frame_equal(whole, resumed, check_exact=True)
