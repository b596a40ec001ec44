"""A whole run on the bundled digits, with half the cells missing, beside HypergraphConv and iMML's MUSE.

    python benchmarks/whole_run.py [--imml-python PATH]

Each run is a new process. MUSE needs torchvision, so it runs in the interpreter of its own environment.
"""

import argparse
import importlib
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

SEEDS = 0, 1, 2
MUSE_STEPS, CONV_STEPS = 400, 150


def standardised(views: list[np.ndarray]) -> list[np.ndarray]:
    """Z-scores, which stay NaN where absent."""
    return [(x - np.nanmean(x, 0)) / (np.nanstd(x, 0) + 1e-9) for x in views]


def hgmf(views: list[np.ndarray], y: np.ndarray) -> np.ndarray:
    """The default classifier."""
    from hgmf import HGMFClassifier

    return HGMFClassifier(random_state=0).fit(views, y).transduction_


def hypergraph_conv(views: list[np.ndarray], y: np.ndarray) -> np.ndarray:
    """A linear layer and a HypergraphConv, on each modality's 10-NN hyperedges."""
    import torch
    from torch_geometric.nn import HypergraphConv

    tensors, hyperedges = [torch.tensor(x) for x in standardised(views)], []
    for x in tensors:
        (rows,) = x[:, 0].isfinite().nonzero(as_tuple=True)
        hyperedges.append(rows[torch.cdist(x[rows], x[rows]).topk(10, largest=False).indices])
    members = torch.cat(hyperedges)
    index = torch.stack([members.flatten(), torch.arange(len(members)).repeat_interleave(10)])
    x, known = torch.cat(tensors, 1).nan_to_num(), ~np.isnan(y)
    stem = torch.nn.Sequential(torch.nn.Linear(x.shape[1], 128), torch.nn.ReLU(), torch.nn.Dropout())
    conv, target = HypergraphConv(128, 10), torch.tensor(y[known]).long()
    optimiser = torch.optim.Adam([*stem.parameters(), *conv.parameters()], 5e-3)
    for _ in range(CONV_STEPS):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(conv(stem(x), index)[known], target).backward()
        optimiser.step()
    return conv(stem.eval()(x), index).argmax(1).numpy()


def muse(views: list[np.ndarray], y: np.ndarray) -> np.ndarray:
    """MUSE on the labelled rows, in a bare loop, which is faster than its usual Lightning trainer."""
    import torch
    from imml.classify import MUSE

    absent = torch.tensor(np.column_stack([np.isnan(x[:, 0]) for x in views]))
    tensors, known = [torch.tensor(x).nan_to_num() for x in standardised(views)], np.flatnonzero(~np.isnan(y))
    widths, target = [x.shape[1] for x in views], torch.tensor(y).nan_to_num().long()
    model = MUSE(widths, modalities=["tabular"] * len(views), output_dim=10, learning_rate=2e-3)
    optimiser, rng = model.configure_optimizers(), np.random.default_rng(0)
    for _ in range(MUSE_STEPS):
        rows = rng.choice(known, 128, replace=False)
        optimiser.zero_grad()
        batch = [x[rows] for x in tensors], target[rows], absent[rows], torch.ones(128, dtype=torch.bool)
        model.training_step(batch).backward()
        optimiser.step()
    return model.eval().predict_step((tensors, None, absent, None)).argmax(1).numpy()


METHODS = {
    "hgmf": (hgmf, "hgmf.estimators.classifier"),
    "HypergraphConv": (hypergraph_conv, "torch_geometric.nn"),
    "MUSE": (muse, "imml.classify"),
}


def run_here(method: str, case: str) -> None:
    """Prints one method's accuracy, and its time after its imports."""
    function, module = METHODS[method]
    importlib.import_module(module)
    importlib.import_module("torch").manual_seed(0)
    with np.load(case) as file:
        y, test, *views = (file[key] for key in file)
    start = time.perf_counter()
    predicted = function(views, np.where(test, np.nan, y))
    seconds = time.perf_counter() - start
    print(json.dumps({"Accuracy": 100 * np.mean(predicted[test] == y[test]), "Training, s": seconds}))


def compare(pythons: dict[str, str]) -> str:
    """Runs each method on each case."""
    import common

    from hgmf.data import hide_cells, load_handwritten
    from hgmf.evaluation import with_test_split

    results = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder, "case.npz")
        for share, seed in ((share, seed) for share in (0.1, 0.8) for seed in SEEDS):
            data = with_test_split(hide_cells(load_handwritten(), 0.5, seed), share, seed)
            views = [
                np.where(m.present[:, None], m.values[m.index], np.nan) for m in data.modalities.values()
            ]
            np.savez(case, data.y.to_numpy(int), data.meta["split"] == "test", *map(np.float32, views))
            for method, python in pythons.items():
                start = time.perf_counter()
                output = subprocess.check_output([python, __file__, "--run", method, case], text=True)
                figures = json.loads(output.splitlines()[-1]) | {"Process, s": time.perf_counter() - start}
                for column, value in figures.items():
                    results[f"{method}, {share:.0%} labelled"][column].append(value)
    return common.table(results, "Method")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--imml-python", help="an interpreter that has imml[deep]")
    parser.add_argument("--run", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.run:
        run_here(*args.run)
    else:
        peer = {"MUSE": args.imml_python} if args.imml_python else {}
        print(compare(dict.fromkeys(["hgmf", "HypergraphConv"], sys.executable) | peer))
