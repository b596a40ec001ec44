"""The default classifier on fixed cases: peers, calibration, new samples, ablations and HGMF as published.

    python benchmarks/defaults.py --yardstick DIR [--parts PART...] [--seeds N...]

DIR holds ``cases.py``, whose ``load(name, labelled, seed)`` gives a case of each set in its ``SUITE``, and
``peers.json``, the peers' mean scores on seeds 0 to 2.
"""

import argparse
import importlib
import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import common
import numpy as np
import pandas as pd
import torch
from sklearn.metrics import log_loss

from hgmf import HGMFClassifier
from hgmf.core import evidence_core
from hgmf.data import hide_cells
from hgmf.evaluation import score, with_test_split
from hgmf.sources.kernel import whitening
from hgmf.sources.kernel.ridge import RidgeSolver

SHARES = 0.1, 0.8
NO_GRAPH = {"num_layers": 0}
NO_SELF_TRAINING = [
    patch.object(
        RidgeSolver,
        "from_beliefs",
        lambda self, beliefs: torch.zeros_like(beliefs[:, self.rows]).transpose(0, 1),
    ),
    patch.object(evidence_core, "SELF_TRAINING_SHARES", (0, 0)),
]
# The estimator's parameters, and the parts that are switched off.
ABLATIONS: dict[str, tuple[dict[str, Any], list[Any]]] = {
    "default": ({}, []),
    "no graph": (NO_GRAPH, []),
    "no self-training": ({}, NO_SELF_TRAINING),
    "neither": (NO_GRAPH, NO_SELF_TRAINING),
    "no whitening": ({}, [patch.object(whitening, "MIN_SHARE", 1e3)]),
    "no joint kernel": ({}, [patch.object(evidence_core, "JOINT_WEIGHT", 0)]),
}
PUBLISHED = {
    "encoder": "published",
    "num_layers": 2,
    "k": 10,
    "hidden_channels": 32,
    "lr": 0.01,
    "max_epochs": 50,
}


class Study:
    """Runs each fit once, however many tables use it."""

    def __init__(self, folder: Path, seeds: list[int]) -> None:
        sys.path.insert(0, str(folder))
        self.cases, self.seeds = importlib.import_module("cases"), seeds
        self.peers = json.loads((folder / "peers.json").read_text())
        self.load, self.beliefs = cache(self.cases.load), cache(self._beliefs)

    def _beliefs(self, variant: str, name: str, share: float, seed: int) -> np.ndarray:
        case = self.load(name, share, seed)
        if variant == "inductive":
            train, test = ({key: x[rows] for key, x in case.X.items()} for rows in (case.train, case.test))
            return HGMFClassifier(random_state=seed).fit(train, case.y[case.train]).predict_proba(test)
        settings, patches = (PUBLISHED, []) if variant == "published" else ABLATIONS[variant]
        with ExitStack() as stack:
            for change in patches:
                stack.enter_context(change)
            model = HGMFClassifier(**settings, random_state=seed).fit(case.X, case.visible_y)
        return model.label_distributions_[case.test]

    def runs(self, variant: str, name: str, share: float) -> Iterator[tuple[Any, np.ndarray]]:
        """Each seed's case, and the probabilities of its test rows."""
        return (
            (self.load(name, share, seed), self.beliefs(variant, name, share, seed)) for seed in self.seeds
        )

    def scores(self, variant: str, name: str, share: float) -> np.ndarray:
        """Each seed's score."""
        return np.array([case.score(beliefs) for case, beliefs in self.runs(variant, name, share)])

    def pooled(self, variant: str, name: str, share: float) -> tuple[np.ndarray, pd.DataFrame]:
        """The classes and the probabilities of every seed's test rows."""
        truth, beliefs = zip(
            *((case.y[case.test], beliefs) for case, beliefs in self.runs(variant, name, share))
        )
        return np.concatenate(truth), pd.DataFrame(np.vstack(beliefs))


def against_peers(study: Study) -> str:
    """Each case beside its best peer."""
    rows = []
    for share in SHARES:
        for name in study.cases.SUITE:
            peer, best = max(study.peers[f"{name}@{share}"].items(), key=lambda item: item[1])
            ours, plain = (study.scores(variant, name, share) for variant in ("default", "no graph"))
            scores = common.mean_sd(ours), common.mean_sd(plain), f"{best:.1f} ({peer})"
            rows.append([name, f"{share:.0%}", *scores, f"{ours.mean() - best:+.1f}"])
    return common.markdown(["Set", "Labelled", "hgmf", "No graph", "Best peer", "Margin"], rows)


def new_samples(study: Study) -> str:
    """Calibration, and the same test rows given to ``predict``, with 80% labelled."""
    figures = {
        name: [
            score("multiclass", *study.pooled("default", name, 0.8))["calibration_error"],
            *(study.scores(variant, name, 0.8).mean() for variant in ("default", "inductive")),
        ]
        for name in study.cases.SUITE
    }
    figures["mean"] = np.mean(list(figures.values()), 0)
    rows = [[name, f"{error:.3f}", f"{a:.1f}", f"{b:.1f}"] for name, (error, a, b) in figures.items()]
    return common.markdown(["Set", "Calibration error", "Transductive", "New samples"], rows)


def ablations(study: Study) -> str:
    """The mean over the sets; the change from the default, with its standard error over seeds; log-loss."""
    rows, names = [], study.cases.SUITE
    for variant in ABLATIONS:
        rows.append([variant])
        for share in SHARES:
            scores, default = (
                np.array([study.scores(v, name, share) for name in names]) for v in (variant, "default")
            )
            change = scores - default
            error = np.sqrt(change.var(1, ddof=1).sum() / change.shape[1]) / len(names)
            loss = np.mean([log_loss(*study.pooled(variant, name, share)) for name in names])
            gap = "" if variant == "default" else f"{change.mean():+.2f} ± {error:.2f}"
            rows[-1] += [f"{scores.mean():.2f}", gap, f"{loss:.3f}"]
    return common.markdown(
        ["Model", "Score, 10%", "Change", "Log-loss", "Score, 80%", "Change", "Log-loss"], rows
    )


def published(study: Study) -> str:
    """HGMF as published, on the sets with at most three modalities."""
    names = [name for name in study.cases.SUITE if len(study.load(name, 0.1, study.seeds[0]).X) <= 3]
    results = {
        name: {f"{share:.0%} labelled": study.scores("published", name, share) for share in SHARES}
        for name in names
    }
    return common.table(results, "As published")


def half_missing(study: Study) -> str:
    """Half of all cells missing and 80% labelled, as in the CPM-Nets paper. Test rows are new samples."""
    results: dict[str, dict[str, list[float]]] = {}
    for name in ("handwritten", "cub"):
        for seed in study.seeds:
            data = with_test_split(hide_cells(common.load(study.cases.DATA, name), 0.5, seed), 0.8, seed)
            train, test = (data[(data.meta["split"] == side).to_numpy()] for side in ("train", "test"))
            accuracy = HGMFClassifier(random_state=seed).fit(train).score(test, test.y)
            results.setdefault(name, {"Accuracy": []})["Accuracy"].append(100 * accuracy)
    return common.table(results, "Half missing")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (against_peers, new_samples, ablations, half_missing, published)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--yardstick", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    shared = Study(args.yardstick, args.seeds)
    for part in args.parts:
        print(parts[part](shared), end="\n\n", flush=True)
