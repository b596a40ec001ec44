"""Time and peak memory of one forward and backward pass: MBGATConv beside GATConv and HANConv.

    python benchmarks/layer_speed.py [--device cuda] [--nodes N] [--only CASE...]

Prints a Markdown table. Every layer runs in a fresh process, on the same unsorted edges.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import psutil
import torch
from torch import Tensor
from torch_geometric.nn import GATConv, HANConv

from hgmf.nn import MBGATConv

FORMS: dict[str, dict[str, Any]] = {
    "MBGATConv": {},
    "scatter": {"backend": "scatter"},
    "pair": {"weights": "pair"},
}
PEERS = "GATConv", "HANConv"


@dataclass(frozen=True)
class Case:
    """A random graph and a layer size. With `skewed`, a few nodes have most of the edges, in and out."""

    nodes: int
    types: int = 7
    width: int = 64
    heads: int = 1
    degree: int = 40
    skewed: bool = False


class Result(NamedTuple):
    """Seconds for the first pass on a graph and for the best later one, and the peak bytes that they add."""

    first: float
    best: float
    memory: int


def grid(nodes: int) -> dict[str, Case]:
    """The base case, and one change to it at a time."""
    return {
        "7 types": Case(nodes),
        "63 types": Case(nodes, types=63),
        "4 heads": Case(nodes, heads=4),
        "width 16": Case(nodes, width=16),
        "width 256": Case(nodes, width=256),
        f"{nodes // 10:,} nodes": Case(nodes // 10),
        f"{nodes * 10:,} nodes": Case(nodes * 10),
        "skewed": Case(nodes, skewed=True),
    }


def random_graph(case: Case) -> tuple[Tensor, Tensor]:
    """Returns `edge_index`, and `node_type` in ascending order."""
    ranks = (torch.rand(2, case.nodes * case.degree) ** (4 if case.skewed else 1) * case.nodes).int()
    edges = torch.stack([torch.randperm(case.nodes)[rank.clamp(max=case.nodes - 1)] for rank in ranks])
    return edges, torch.randint(case.types, (case.nodes,)).sort().values


def han_forward(case: Case, x: Tensor, edges: Tensor, node_type: Tensor) -> Callable[[], Tensor]:
    """HANConv on the same graph, cut into one edge list for each pair of types."""
    names, counts = [f"t{k}" for k in range(case.types)], node_type.bincount(minlength=case.types)
    relation = node_type[edges[0]] * case.types + node_type[edges[1]]
    local = (edges - (counts.cumsum(0) - counts)[node_type[edges]])[:, relation.argsort()]
    parts = local.split(relation.bincount(minlength=case.types**2).tolist(), 1)
    typed = dict(zip(((a, "to", b) for a in names for b in names), parts))
    conv = HANConv(case.width, case.width, (names, list(typed)), heads=case.heads).to(x.device)
    return lambda: torch.cat(list(conv(dict(zip(names, x.split(counts.tolist()))), typed).values()))


def make_forward(layer: str, case: Case, device: str) -> Callable[[], Tensor]:
    """Builds the graph and the layer."""
    torch.manual_seed(0)
    edges, node_type = (tensor.to(device) for tensor in random_graph(case))
    x = torch.randn(case.nodes, case.width, device=device, requires_grad=True)
    channels = case.width, case.width // case.heads
    if layer == "HANConv":
        return han_forward(case, x, edges, node_type)
    if layer == "GATConv":
        gat = GATConv(*channels, heads=case.heads, add_self_loops=False).to(device)
        return lambda: gat(x, edges)
    conv = MBGATConv(*channels, case.types, case.heads, **FORMS[layer]).to(device)
    return lambda: conv(x, edges, node_type)


def time_pass(forward: Callable[[], Tensor], device: str) -> float:
    """Seconds for one forward and backward pass."""
    start = time.perf_counter()
    forward().square().sum().backward()
    if device != "cpu":
        torch.cuda.synchronize(device)
    return time.perf_counter() - start


def start_up(layer: str, device: str) -> float:
    """Seconds for a process's first pass, on a tiny graph: that is, to load or compile the code."""
    return time_pass(make_forward(layer, Case(nodes=20, types=2), device), device)


def measure(layer: str, case: Case, device: str) -> Result:
    """Times up to five passes after the first, stopping once they have taken two seconds."""
    start_up(layer, device)
    forward = make_forward(layer, case, device)
    before = psutil.Process().memory_info().rss if device == "cpu" else torch.cuda.memory_allocated(device)
    first = time_pass(forward, device)
    if device == "cpu":
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    else:
        peak = torch.cuda.max_memory_allocated(device)
    times: list[float] = []
    while len(times) < 5 and sum(times) < 2:
        times.append(time_pass(forward, device))
    return Result(first, min(times), peak - before)


def in_fresh_process(method: str, function: Callable, *arguments: Any) -> Any:
    """Calls a function in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        return pool.submit(function, *arguments).result()


def peers_fit(case: Case, device: str) -> bool:
    """Whether there is room for the edges x width tensors that the peers hold."""
    free = psutil.virtual_memory().available if device == "cpu" else torch.cuda.mem_get_info(device)[0]
    return 6 * case.nodes * case.degree * case.width * 4 < free


def print_row(*cells: str) -> None:
    """Prints one line of a Markdown table."""
    print("|", " | ".join(cells), "|", flush=True)


def report(name: str, case: Case, device: str) -> None:
    """Prints the rows of one case. The slower forms of MBGATConv run on the two base cases only."""
    peers = [
        in_fresh_process("forkserver", measure, peer, case, device)
        for peer in PEERS
        if peers_fit(case, device)
    ]
    for form in FORMS if name.endswith("types") else ["MBGATConv"]:
        ours = in_fresh_process("forkserver", measure, form, case, device)
        times, memory = ["skipped", "skipped", ""], ["skipped", "skipped", ""]
        if len(peers) == len(PEERS):
            times = [f"{peer.best * 1e3:,.0f}" for peer in peers]
            times.append(f"{min(peer.best for peer in peers) / ours.best:.1f}x")
            memory = [f"{peer.memory / 1e6:,.0f}" for peer in peers]
            memory.append(f"{ours.memory / max(peers[0].memory, 1):.0%}")
        label = name if form == "MBGATConv" else f"{name}, {form}"
        print_row(
            label,
            f"{ours.first * 1e3:,.0f}",
            f"{ours.best * 1e3:,.0f}",
            *times,
            f"{ours.memory / 1e6:,.0f}",
            *memory,
        )


def main() -> None:
    """Runs the grid, then the start-up costs."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument("--nodes", type=int, default=20_000, help="nodes in the base case")
    parser.add_argument("--only", nargs="+", metavar="CASE", help="names of rows, such as '63 types'")
    args = parser.parse_args()
    cases = grid(args.nodes)
    if unknown := set(args.only or []) - set(cases):
        parser.error(f"no case {unknown.pop()!r}; there are {list(cases)}")
    multiprocessing.set_forkserver_preload(["torch_geometric", "hgmf.nn.conv.mbgat_conv"])

    print(f"Base: {Case(args.nodes)}; {args.device}, threads: {torch.get_num_threads()}\n")
    header = ["Case", "First pass, ms", "MBGATConv, ms", *(f"{peer}, ms" for peer in PEERS), "Speed-up"]
    header += ["MBGATConv, MB", *(f"{peer}, MB" for peer in PEERS), "Share of GATConv"]
    print_row(*header)
    print_row("---", *["---:"] * (len(header) - 1))
    for name in args.only or cases:
        report(name, cases[name], args.device)

    with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
        cold, warm = (in_fresh_process("spawn", start_up, "MBGATConv", args.device) for _ in range(2))
    print(f"\nFirst call in a process: {cold:.1f} s with an empty kernel cache, then {warm:.1f} s.")


if __name__ == "__main__":
    main()
