"""The time of explanations and of the report, against that of ``fit``."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import common
import numpy as np

from hgmf import HGMFClassifier, MultimodalData
from hgmf.report.page import write_report

REPEATS = 20


def seconds(call: Callable[..., Any], *arguments: Any) -> float:
    """Times one call."""
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def run(data: MultimodalData, seed: int) -> dict[str, float]:
    """Fits on all but a few samples, which are then the new ones."""
    order = np.random.default_rng(seed).permutation(len(data))
    new, train = data[order[:REPEATS]], data[order[REPEATS:]]
    model, rows = HGMFClassifier(random_state=seed), range(REPEATS)

    def median(X: MultimodalData | None) -> float:
        return float(np.median([seconds(model.explain, row, X) for row in rows]))

    with tempfile.TemporaryDirectory() as folder:
        return {
            "fit": seconds(model.fit, train),
            "look up a sample's neighbours, first call": seconds(model.graph_.neighbours, 0),
            "explain a training sample, first call": seconds(model.explain, REPEATS),
            "explain a training sample": median(None),
            "explain a training sample, with X": median(train),
            "report": seconds(write_report, model, train, Path(folder, "report.html"), {}),
            "explain a new sample, first call": seconds(model.explain, 0, new),
            "explain a new sample": median(new),
            "modality_importances": seconds(model.modality_importances),
            "feature_importances": seconds(model.feature_importances, train),
            "next_modality, all training samples": seconds(model.next_modality),
        }


def main() -> None:
    """Prints the times."""
    parser = common.parser(__doc__)
    parser.add_argument("--set", default="physionet2019_sepsis")
    parser.add_argument("--rows", type=int, help="use only this many samples")
    arguments = parser.parse_args()
    data = common.load(arguments.data, arguments.set)
    data = data[np.random.default_rng(0).permutation(len(data))[: arguments.rows]]
    data = MultimodalData(data.modalities, data.y.to_numpy())
    runs = [run(data, seed) for seed in arguments.seeds]
    results = {
        step: {"ms": [1000 * r[step] for r in runs], "% of fit": [100 * r[step] / r["fit"] for r in runs]}
        for step in runs[0]
    }
    print(common.table(results, f"{arguments.set}, {len(data):,} samples", 2))


if __name__ == "__main__":
    main()
