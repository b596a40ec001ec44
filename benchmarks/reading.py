"""Time reading tables beside pandas reading the same files.

python benchmarks/reading.py [--megabytes 100] [--cases folder genes_in_rows] [--cpu]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from hgmf.data import read

WIDTHS = {"rna": 500, "methylation": 300, "protein": 200}
COVERAGE = 0.8
BYTES_PER_CELL = 7.4
GENES, PATIENTS = 20_000, 1_000
RNG = np.random.default_rng(0)


def write_labels(folder: Path, samples: int) -> pd.Index:
    """Write a class for each sample, and return their ids."""
    ids = pd.Index([f"S{i:07d}" for i in range(samples)], name="id")
    pd.DataFrame({"label": RNG.choice(["a", "b", "c"], samples)}, ids).to_csv(folder / "labels.csv")
    return ids


def write_folder(folder: Path, megabytes: float, widths: dict[str, int], suffix: str = "csv") -> None:
    """Write tables that cover different samples in different orders, with 1% of their cells empty."""
    ids = write_labels(folder, int(megabytes * 1e6 / (BYTES_PER_CELL * sum(widths.values()) * COVERAGE)))
    for name, width in widths.items():
        rows = RNG.permutation(len(ids))[: int(COVERAGE * len(ids))]
        values = RNG.normal(size=(len(rows), width)).round(4)
        values[RNG.random(values.shape) < 0.01] = np.nan
        table = pd.DataFrame(values, ids[rows], [f"{name}{i}" for i in range(width)])
        getattr(table, f"to_{suffix}")(folder / f"{name}.{suffix}")


def write_genome(folder: Path, megabytes: float, genes_in_rows: bool) -> None:
    """Write 20,000 genes by 1,000 patients, whatever the size asked for."""
    ids, genes = write_labels(folder, PATIENTS).tolist(), [f"G{i}" for i in range(GENES)]
    rows, columns = (genes, ids) if genes_in_rows else (ids, genes)
    cells = [f"{value:.3f}" for value in RNG.normal(size=2 * GENES)]
    with (folder / "rna.csv").open("w") as file:
        print("Hugo_Symbol" if genes_in_rows else "id", *columns, sep=",", file=file)
        for row, start in zip(rows, RNG.integers(GENES, size=len(rows))):
            print(row, ",".join(cells[start : start + len(columns)]), sep=",", file=file)


CASES: dict[str, Callable[[Path, float], None]] = {
    "folder": partial(write_folder, widths=WIDTHS),
    "narrow": lambda folder, megabytes: write_folder(folder, megabytes / 4, {"a": 10, "b": 10}),
    "parquet": partial(write_folder, widths=WIDTHS, suffix="parquet"),
    "genes_in_rows": partial(write_genome, genes_in_rows=True),
    "genes_in_columns": partial(write_genome, genes_in_rows=False),
}


def read_with_pandas(folder: Path) -> list[pd.DataFrame]:
    """Parse the files, and neither check nor join them."""
    return [getattr(pd, f"read_{file.suffix[1:]}")(file) for file in folder.iterdir()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--cpu", action="store_true", help="count processor time, on a busy machine")
    args = parser.parse_args()
    clock = time.process_time if args.cpu else time.perf_counter
    for case in args.cases:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            CASES[case](folder, args.megabytes)
            best = {read_with_pandas: np.inf, read: np.inf}
            for reader in list(best) * args.repeats:
                start = clock()
                reader(folder)
                best[reader] = min(best[reader], clock() - start)
            size = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
        theirs, ours = best.values()
        print(f"{case}, {size:,.0f} MB: pandas {theirs:.2f} s, hgmf {ours:.2f} s, {ours / theirs:.2f}x")


if __name__ == "__main__":
    main()
