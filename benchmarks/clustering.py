"""Measures clustering and the search for wrong labels.

python benchmarks/clustering.py two-views --data FOLDER      # the protocol of the DCP paper
python benchmarks/clustering.py links --data FOLDER          # with real relations, and a random one
python benchmarks/clustering.py wrong-labels --data FOLDER
python benchmarks/clustering.py growth --rows 10000 100000
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import common
import numpy as np
from graph_building import generate
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from hgmf import HGMFClassifier, HGMFClusterer
from hgmf.data import hide_cells

Figures = Iterator[tuple[str, str, float]]


def accuracy(X: Any, y: Any, seed: int, **links: Any) -> float:
    """The share of samples, in percent, whose cluster is the one matched to their class."""
    table = contingency_matrix(y, HGMFClusterer(len(set(y)), random_state=seed).fit_predict(X, **links))
    return 100 * table[linear_sum_assignment(-table)].sum() / len(y)


def two_views(root: Path, seed: int) -> Figures:
    """Half of the samples lack one of two views."""
    for name, views in {"scene15": slice(2), "landuse21": slice(-2, None)}.items():
        data = common.load(root, name)
        data = data.with_modalities(dict(list(data.modalities.items())[views]))
        yield name, "accuracy", accuracy(hide_cells(data, 0.25, seed), data.y, seed)


def links(root: Path, seed: int) -> Figures:
    """Words alone, with the set's own relations, and with five random edges a sample in their place."""
    rng = np.random.default_rng(seed)
    for name in ("cora", "cora_coauthor", "acm"):
        with np.load(root / name / "data.npz") as file:
            X, y = {"words": file["x_words"]}, file["y"]
            own = {
                kind: {key: file[key] for key in file if key.startswith(kind)}
                for kind in ("edges", "hyperedges")
            }
        random = {"edges": rng.integers(len(y), size=(2, 5 * len(y)))}
        for column, given in {"words": {}, "own links": own, "random links": random}.items():
            yield name, column, accuracy(X, y, seed, **given)


def wrong_labels(root: Path, seed: int) -> Figures:
    """Half of the cells are hidden, half of the samples labelled, and a tenth of those labels changed."""
    rng = np.random.default_rng(seed)
    for name in ("handwritten", "bbcsport", "cub", "landuse21"):
        data = common.load(root, name)
        data = hide_cells(data, 0.375 if data.shape[1] == 2 else 0.5, seed)
        classes, y = np.unique(np.asarray(data.y), return_inverse=True)
        order = rng.permutation(len(y))
        wrong, given = order[: len(y) // 20], y.astype(float)
        given[wrong] = (y[wrong] + rng.integers(1, len(classes), len(wrong))) % len(classes)
        given[order[len(y) // 2 :]] = np.nan
        listed = HGMFClassifier(random_state=seed).fit(data, given).doubtful_labels(len(wrong))
        yield name, "planted errors found", 100 * listed.index.isin(wrong).mean()


def growth(rows: list[int]) -> Figures:
    """The time to fit ten clusters to generated samples."""
    for count in rows:
        X, start = generate(count, 3)[0], time.perf_counter()
        HGMFClusterer(10, random_state=0).fit(X)
        yield f"{count:,} samples", "seconds", time.perf_counter() - start


def main() -> None:
    """Runs the measurement named on the command line."""
    measures = {"two-views": two_views, "links": links, "wrong-labels": wrong_labels}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    for name in measures:
        commands.add_parser(name, parents=[common.parser(None)], add_help=False)
    commands.add_parser("growth").add_argument("--rows", type=int, nargs="+", default=[10**4, 10**5])
    args = parser.parse_args()
    if args.command == "growth":
        runs = [growth(args.rows)]
    else:
        runs = [measures[args.command](args.data, seed) for seed in args.seeds]
    results: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        for row, column, value in run:
            results[row][column].append(value)
    print(common.table(results))


if __name__ == "__main__":
    main()
