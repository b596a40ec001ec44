"""The time of every feature, in Python and from the command line, on small and large data.

    python benchmarks/features.py [--rows N] [--parts start python commands]

Small is the bundled digits with half the cells hidden. Large is generated, as in ``scale.py``. A tenth of the
samples are labelled.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import common
import numpy as np
from graph_building import generate

import hgmf
from hgmf import HGMFClassifier, MultimodalData
from hgmf.data import hide_cells, load_handwritten
from hgmf.report.page import write_report
from hypergraph import build_graph

ENCODERS = {
    "factor": {"encoder": "factor"},
    "transformer": {"encoder": "transformer"},
    "DiCMoR": {"recovery": "dicmor"},
    "QMF": {"weighting": "qmf"},
    "grounding": {"grounding": "self-supervised"},
}
PREDICTED = 100_000


def seconds(call: Callable[..., Any], *args: Any, **kwargs: Any) -> float:
    """Times one call."""
    start = time.perf_counter()
    call(*args, **kwargs)
    return time.perf_counter() - start


def process(*arguments: Any, **environment: str) -> float:
    """Times a new Python process."""
    command = [sys.executable, *map(str, arguments)]
    return seconds(subprocess.check_output, command, env=os.environ | environment)


def start(folder: Path) -> dict[str, float]:
    """What does not depend on the data."""
    demo = "-m", "hgmf", "train", "handwritten", "--out", folder / "demo", "--overwrite"
    statements = (
        "import hgmf",
        "import torch_geometric",
        "from hgmf.nn import MBGATConv",
        "from hgmf import HGMFClassifier",
    )
    return {f"`{statement}`": process("-c", statement) for statement in statements} | {
        "`hgmf --help`": process("-m", "hgmf", "--help"),
        "`hgmf train handwritten`, new install": process(*demo, NUMBA_CACHE_DIR=str(folder / "numba")),
        "`hgmf train handwritten`": process(*demo, NUMBA_CACHE_DIR=str(folder / "numba")),
    }


def python(data: MultimodalData, folder: Path) -> dict[str, float]:
    """Each call of the Python interface."""
    model, path = HGMFClassifier(random_state=0), folder / "model.hgmf"
    one, many = data[:1], data[np.arange(PREDICTED) % len(data)]
    HGMFClassifier().fit(data[:300])
    times = {
        "`build_graph`": seconds(build_graph, data),
        "`fit`": seconds(model.fit, data),
        "`predict`, one sample": np.median([seconds(model.predict, one) for _ in range(21)]),
        f"`predict`, {PREDICTED:,} samples": seconds(model.predict, many),
        "`explain`": np.median([seconds(model.explain, row) for row in range(5)]),
        "`save`": seconds(model.save, path),
        "`load`": seconds(hgmf.load, path),
        "`write_report`": seconds(write_report, model, data, folder / "report.html", {}),
        "`evaluate`, one repeat": seconds(hgmf.evaluate, data, repeats=1),
    }
    for name, settings in ENCODERS.items():
        model = HGMFClassifier(**settings, random_state=0)
        text = (
            {label: f"This is a sample of class {label}." for label in range(10)} if model.grounding else None
        )
        times[f"`fit`, {name}"] = seconds(model.fit, data, text=text)
        if model.recovery:
            times["`recover`, every sample"] = seconds(model.recover, data)
    return times


def commands(data: MultimodalData, folder: Path) -> dict[str, float]:
    """Each command, on an ``.npz`` file."""
    file, out = folder / "data.npz", folder / "run"
    arrays = {
        f"x_{name}": np.where(m.present[:, None], m.values[m.index], np.nan)
        for name, m in data.modalities.items()
    }
    np.savez(file, y=data.y.to_numpy(), **arrays)
    arguments = {
        "inspect": [file],
        "train": [file, "--out", out, "--overwrite"],
        "predict": [out / "model.hgmf", file, "--out", folder / "new.csv", "--overwrite"],
        "evaluate": [file, "--repeats", 1],
    }
    return {f"`hgmf {name}`": process("-m", "hgmf", name, *rest) for name, rest in arguments.items()}


def main() -> None:
    """Prints a table for each part."""
    parts = {"start": start, "python": python, "commands": commands}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000, help="the size of the large data")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    sets = hide_cells(load_handwritten(), 0.5, 0), MultimodalData(*generate(args.rows, 3))
    sets = [MultimodalData(data, data.y.where(np.arange(len(data)) % 10 == 0)) for data in sets]
    with tempfile.TemporaryDirectory() as folder:
        for part in args.parts:
            inputs = (
                {"Seconds": ()} if part == "start" else {f"{len(data):,} samples": (data,) for data in sets}
            )
            columns = [parts[part](*given, Path(folder)) for given in inputs.values()]
            rows = [[step, *(f"{column[step]:.3g}" for column in columns)] for step in columns[0]]
            print(common.markdown([part.title(), *inputs], rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
