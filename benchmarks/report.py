"""Times the report on a large model, and gives its size."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from hgmf import HGMFClassifier, MultimodalData
from hgmf.data import hide_cells
from hgmf.report import write_report

CLASSES, LABELS = 4, 1000


def main() -> None:
    """Fits on three synthetic modalities, with ids of 50 characters."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=40_000)
    size, rng = parser.parse_args().samples, np.random.default_rng(0)
    y = pd.Series(rng.integers(CLASSES, size=size), [f"sample-{row:043}" for row in range(size)])
    means = 1.5 * np.eye(CLASSES)[y]
    X = {name: pd.DataFrame(means + rng.normal(size=means.shape), y.index) for name in "abc"}
    data = hide_cells(MultimodalData(X, y), 0.3, random_state=0)
    model = HGMFClassifier(random_state=0).fit(data, y.where(np.arange(size) < LABELS))
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "report.html"), time.perf_counter()
        write_report(model, data, path, assessment=False)
        print(f"{size:,} samples: {time.perf_counter() - start:.1f} s, {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
