"""Time reading a folder of tables beside pandas reading the same files.

python benchmarks/reading.py --megabytes 1000 [--format parquet]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from hgmf.data import read

WIDTHS = {"rna": 500, "methylation": 300, "protein": 200}
COVERAGE = 0.8
BYTES_PER_CELL = {"csv": 7.4, "parquet": 9.5}


def write_folder(folder: Path, megabytes: float, suffix: str) -> None:
    """Write tables that cover different samples in different orders, with 1% of their cells empty."""
    rng = np.random.default_rng(0)
    samples = int(megabytes * 1e6 / (BYTES_PER_CELL[suffix] * sum(WIDTHS.values()) * COVERAGE))
    ids = pd.Index([f"S{i:07d}" for i in range(samples)], name="id")
    tables = {"labels": pd.DataFrame({"label": rng.choice(["a", "b", "c"], samples)}, ids)}
    for name, width in WIDTHS.items():
        rows = rng.permutation(samples)[: int(COVERAGE * samples)]
        values = rng.normal(size=(len(rows), width))
        values[rng.random(values.shape) < 0.01] = np.nan
        tables[name] = pd.DataFrame(values, ids[rows], [f"{name}{i}" for i in range(width)])
    for name, table in tables.items():
        if suffix == "csv":
            table.round(4).to_csv(folder / f"{name}.csv")
        else:
            table.to_parquet(folder / f"{name}.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000)
    parser.add_argument("--format", choices=list(BYTES_PER_CELL), default="csv")
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_folder(folder, args.megabytes, args.format)
        files, parse = list(folder.iterdir()), getattr(pd, f"read_{args.format}")
        readers = {"pandas": lambda: [parse(file) for file in files], "hgmf": lambda: read(folder)}
        best = dict.fromkeys(readers, np.inf)
        for _ in range(args.repeats):
            for name, reader in readers.items():
                start = time.perf_counter()
                reader()
                best[name] = min(best[name], time.perf_counter() - start)
        size = sum(file.stat().st_size for file in files) / 1e6
    print(f"{size:,.0f} MB of {args.format}, best of {args.repeats}")
    print(f"pandas {best['pandas']:.2f} s, hgmf {best['hgmf']:.2f} s: {best['hgmf'] / best['pandas']:.2f}x")


if __name__ == "__main__":
    main()
