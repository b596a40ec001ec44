"""The time and peak memory of preprocessing alone, on synthetic data of each kind that can be large."""

import argparse
import time
import tracemalloc
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hgmf.data import MultimodalData
from hgmf.preprocessing import Preprocessing


def cases(rows: int) -> Iterator[tuple[str, Any, int]]:
    """Yields a description, a modality and its size in bytes."""
    rng = np.random.default_rng(0)
    for shape in ((rows, 50), (1000, rows // 20)):
        x = rng.standard_normal(shape, dtype=np.float32)
        yield f"dense, {shape[0]:,} x {shape[1]:,}", x, x.nbytes
    table = pd.DataFrame(rng.standard_normal((rows, 10))).add_prefix("x")
    for levels in (3, 20, 5000):
        table[f"code{levels}"] = pd.Categorical.from_codes(rng.integers(levels, size=rows), range(levels))
    yield f"table, {rows:,} x 13, with 5,023 categories", table, table.memory_usage().sum()
    counts = sp.random_array((rows // 20, 10_000), density=0.005, format="csr", random_state=rng)
    yield f"counts, {rows // 20:,} x 10,000", counts, counts.data.nbytes + counts.indices.nbytes
    x = rng.standard_normal((rows // 100, 100, 3), dtype=np.float32)
    yield f"sequences, {len(x):,} x 100 x 3", x, x.nbytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    print("| Input | Input, MB | Embedding, MB | Peak, MB | CPU seconds |\n|---|---|---|---|---|")
    for name, values, size in cases(parser.parse_args().rows):
        data = MultimodalData({"x": values})
        Preprocessing.fit(data[:20])  # Imports and compilation are not timed.
        tracemalloc.start()
        start = time.process_time()
        embedding = Preprocessing.fit(data).embed(data)["x"].values.nbytes
        seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {name} | {size / 1e6:.0f} | {embedding / 1e6:.0f} | {peak / 1e6:.0f} | {seconds:.1f} |")


if __name__ == "__main__":
    main()
