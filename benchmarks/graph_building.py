"""Measures graph building: recall against exact search, cost beside DHG, and growth with size.

    python benchmarks/graph_building.py recall FOLDER    # FOLDER/data.npz holds x_<modality> arrays
    python benchmarks/graph_building.py dhg              # needs the dhg package
    python benchmarks/graph_building.py growth
    python benchmarks/graph_building.py attach           # new rows against 2,000 stored ones

Each timing runs in a fresh process, after a small warm-up call. Peak memory is read on Linux.
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from hypergraph import build_graph
from hypergraph.search import neighbour_index

K = 10
WIDTH = 64
STORED = 2000


def generate(rows: int, modalities: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Returns noisy views of 16 latent factors, and ten classes. Of several views, half are missing."""
    rng = np.random.default_rng(0)
    latent = rng.standard_normal((rows, 16), dtype=np.float32)
    absent = rng.random((rows, modalities)) < modalities / 2 / max(modalities - 1, 1)
    absent[np.arange(rows), rng.integers(modalities, size=rows)] = False
    X = {}
    for m in range(modalities):
        X[f"m{m}"] = rng.standard_normal((rows, WIDTH), dtype=np.float32)
        X[f"m{m}"] += latent @ rng.standard_normal((16, WIDTH), dtype=np.float32)
        X[f"m{m}"][absent[:, m]] = np.nan
    return X, latent[:, :10].argmax(1)


def megabytes(field: str) -> float:
    """Reads one of this process's memory figures."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1024 for line in lines if line.startswith(field))


def measure(build: Callable[[dict[str, np.ndarray]], Any], rows: int, modalities: int) -> tuple[Any, dict]:
    """Returns what ``build`` makes of generated data, with its time and memory."""
    build(generate(200, modalities)[0])
    X, _ = generate(rows, modalities)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start = megabytes("VmRSS"), time.perf_counter()
    result = build(X)
    seconds, peak = time.perf_counter() - start, megabytes("VmHWM")
    return result, {"seconds": seconds, "added MB": peak - before, "process MB": peak}


def run_dhg(rows: int) -> tuple[set, dict]:
    """Returns DHG's hyperedges and their cost."""
    from dhg import Hypergraph

    graph, cost = measure(lambda X: Hypergraph.from_feature_kNN(torch.from_numpy(X["m0"]), K), rows, 1)
    return set(map(frozenset, graph.e[0])), cost


def run_ours(rows: int) -> tuple[set, dict]:
    """Returns our hyperedges of the same features and their cost."""
    graph, cost = measure(lambda X: build_graph(X, K, scale=False), rows, 1)
    return set(map(frozenset, graph.to_scipy().indices.reshape(-1, K).tolist())), cost


def run_growth(rows: int) -> dict:
    """Returns the cost of a graph of three modalities, and the lowest recall among its blocks."""
    graph, cost = measure(lambda X: build_graph(X, K), rows, 3)
    return cost | {"edges": graph.num_edges, "lowest trial recall": graph.block_table()["recall"].min()}


def run_attach(rows: int) -> dict:
    """Returns the cost of attaching new rows of three modalities to a small graph."""
    graph = build_graph(generate(STORED, 3)[0], K, scale=False)
    return measure(graph.attach, rows, 3)[1]


def isolated(run: Callable[[int], Any], rows: int) -> Any:
    """Calls ``run`` in a fresh process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(run, rows).result()


def recall(folder: Path) -> pd.DataFrame:
    """Returns, per approximate block, the share of neighbours as close as exact search's furthest."""
    with np.load(folder / "data.npz") as file:
        X = {name[2:]: file[name] for name in file if name.startswith("x_")}
    graph = build_graph(X, K)
    neighbour_index.MAX_EXACT = graph.num_nodes
    exact = build_graph(X, K)
    keys = [exact.edge_index[1].numpy(), exact.edge_block.numpy()]
    furthest = pd.Series(exact.edge_distance.numpy()).groupby(keys).transform("max")
    table = graph.block_table().rename(columns={"recall": "trial recall"})
    table["recall"] = (graph.edge_distance.numpy() <= furthest).groupby(keys[1]).mean().set_axis(table.index)
    return table.loc[table["search"] != "exact", ["candidates", "hyperedges", "trial recall", "recall"]]


def main() -> None:
    """Runs the measurement named on the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("recall").add_argument("folder", type=Path)
    commands.add_parser("dhg").add_argument("--rows", type=int, default=20_000)
    commands.add_parser("growth").add_argument("--rows", type=int, nargs="+", default=[10**4, 10**5, 10**6])
    commands.add_parser("attach").add_argument("--rows", type=int, default=100_000)
    args = parser.parse_args()
    if args.command == "recall":
        table = recall(args.folder)
    elif args.command == "dhg":
        (theirs, their_cost), (ours, our_cost) = isolated(run_dhg, args.rows), isolated(run_ours, args.rows)
        print(f"{len(ours & theirs) / len(theirs):.2%} of DHG's hyperedges are found member for member")
        table = pd.DataFrame([their_cost, our_cost], ["DHG", "hgmf"])
        table.loc["ratio"] = table.loc["DHG"] / table.loc["hgmf"]
    elif args.command == "attach":
        table = pd.DataFrame([isolated(run_attach, args.rows)], [args.rows])
    else:
        table = pd.DataFrame([isolated(run_growth, rows) for rows in args.rows], args.rows)
        table["time step"] = table["seconds"] / table["seconds"].shift()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
