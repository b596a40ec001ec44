"""The default classifier at scale.

python benchmarks/scale.py growth [--rows N...]    # generated samples, each size in a fresh process
python benchmarks/scale.py sepsis --data DIR       # beside LightGBM, which must be installed
"""

import argparse
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import common
import numpy as np
import pandas as pd
from graph_building import generate, isolated, megabytes
from sklearn.metrics import roc_auc_score

from hgmf import HGMFClassifier, MultimodalData
from hgmf.evaluation import with_test_split

SEEDS = 0, 1, 2
LABELLED = 0.1
SMALL_TREES = {"n_estimators": 150, "learning_rate": 0.06, "num_leaves": 15, "colsample_bytree": 0.15}


def fit_generated(rows: int) -> dict[str, float]:
    """Fits on three modalities of width 64 with half the cells missing, after a small fit to warm up."""
    for size in (300, rows):
        X, y = generate(size, 3)
        known = np.arange(size) < LABELLED * size
        start = time.perf_counter()
        model = HGMFClassifier(random_state=0).fit(X, np.where(known, y, np.nan))
        seconds = time.perf_counter() - start
    accuracy = 100 * np.mean(model.transduction_[~known] == y[~known])
    one = {name: x[:1] for name, x in X.items()}
    model.predict(one)
    start = time.perf_counter()
    for _ in range(20):
        model.predict(one)
    latency = 1000 * (time.perf_counter() - start) / 20
    return {
        "seconds": seconds,
        "peak MB": megabytes("VmHWM"),
        "accuracy": accuracy,
        "ms for one sample": latency,
    }


def growth(rows: list[int]) -> str:
    """Time and memory by size."""
    table = pd.DataFrame([isolated(fit_generated, size) for size in rows], rows)
    return table.round(1).to_string()


def test_score(data: MultimodalData, beliefs: np.ndarray) -> float:
    """AUROC for two classes and accuracy for more, in percent, on the test split."""
    test = (data.meta["split"] == "test").to_numpy()
    y, beliefs = data.y.factorize(sort=True)[0][test], beliefs[test]
    return 100 * (
        roc_auc_score(y, beliefs[:, 1]) if beliefs.shape[1] == 2 else np.mean(beliefs.argmax(1) == y)
    )


def sepsis(root: Path) -> str:
    """AUROC with 80% labelled."""
    from lightgbm import LGBMClassifier

    whole = common.load(root, "physionet2019_sepsis")
    with np.load(root / "physionet2019_sepsis" / "data.npz") as file:
        x = np.hstack([file[key] for key in file if key.startswith("x_")])

    def ours(data: MultimodalData, seed: int) -> np.ndarray:
        return HGMFClassifier(random_state=seed).fit(data).label_distributions_

    def trees(data: MultimodalData, seed: int, **options: float) -> np.ndarray:
        train = (data.meta["split"] == "train").to_numpy()
        model = LGBMClassifier(random_state=seed, verbose=-1, **options)
        return model.fit(x[train], data.y[train]).predict_proba(x)

    methods = {
        "hgmf": ours,
        "LightGBM, defaults": trees,
        "LightGBM, small trees": partial(trees, **SMALL_TREES),
    }
    results = defaultdict(lambda: defaultdict(list))
    for seed in SEEDS:
        data = with_test_split(whole, 0.8, seed)
        for name, method in methods.items():
            start = time.perf_counter()
            beliefs = method(data, seed)
            results[name]["Seconds"].append(time.perf_counter() - start)
            results[name]["AUROC"].append(test_score(data, beliefs))
    return common.table(results, "Sepsis")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("growth").add_argument(
        "--rows", type=int, nargs="+", default=[10**4, 10**5, 2 * 10**5, 10**6]
    )
    commands.add_parser("sepsis").add_argument("--data", type=Path, required=True)
    args = parser.parse_args()
    print(growth(args.rows) if args.command == "growth" else sepsis(args.data))
