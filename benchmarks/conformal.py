"""How often prediction sets and intervals hold the truth, on new samples.

    python benchmarks/conformal.py [--draws 5]

Each draw has 500 labelled and 2,000 new samples. Each of three modalities is absent from 35% of them.
"""

import argparse

import numpy as np
import pandas as pd

from hgmf import HGMFClassifier, HGMFRegressor

LABELS, NEW, COLUMNS = 500, 2000, 5
SHARES = (0.75, 0.2, 0.05)


def hide(x: np.ndarray, rng: np.random.Generator) -> tuple[dict, dict, np.ndarray]:
    """From ``[samples, modalities, columns]``, the labelled and the new samples, and the latter's counts."""
    draw = rng.random(x.shape[:2])
    present = (draw > 0.35) | (draw == draw.max(1, keepdims=True))
    x = np.where(present[..., None], x, np.nan)
    labelled, new = ({f"m{m}": part[:, m] for m in range(3)} for part in (x[:LABELS], x[LABELS:]))
    return labelled, new, present[LABELS:].sum(1)


def sets(seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    y = rng.choice(3, LABELS + NEW, p=SHARES)
    X, new, counts = hide(1.3 * np.eye(COLUMNS)[y, None] + rng.normal(size=(len(y), 3, COLUMNS)), rng)
    found, truth = HGMFClassifier(random_state=seed).fit(X, y[:LABELS]).predict_set(new), y[LABELS:]
    columns = {"covered": found[np.arange(NEW), truth], "size": found.sum(1), "modalities": counts}
    return pd.DataFrame(columns | {"class share": np.take(SHARES, truth)})


def intervals(seed: int, skewed: bool) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(LABELS + NEW, 3, COLUMNS))
    y = x[:, :, 0].sum(1) + 0.3 * rng.normal(size=len(x))
    y = np.exp(0.7 * y) if skewed else y
    X, new, counts = hide(x, rng)
    lower, upper = HGMFRegressor(random_state=seed).fit(X, y[:LABELS]).predict_interval(new).T
    covered = (lower <= y[LABELS:]) & (y[LABELS:] <= upper)
    return pd.DataFrame({"covered": covered, "size": upper - lower, "modalities": counts})


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--draws", type=int, default=5)
    seeds = range(parser.parse_args().draws)
    results = {
        "sets": pd.concat(sets(seed) for seed in seeds),
        "intervals": pd.concat(intervals(seed, skewed=False) for seed in seeds),
        "intervals, log-normal target": pd.concat(intervals(seed, skewed=True) for seed in seeds),
    }
    for title, frame in results.items():
        for by in frame.columns[2:]:
            print(f"\n{title}\n{frame.groupby(by)[['covered', 'size']].mean().round(3)}")


if __name__ == "__main__":
    main()
