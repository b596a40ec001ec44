"""DataFrames of a graph's patterns, blocks, hyperedges and samples. These are methods of the graph."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hypergraph.explore.lookup import Lookup, Modalities

if TYPE_CHECKING:
    from hypergraph.hypernode_graph import HypernodeGraph


def mean_by(group: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Returns the mean of the values in each of ``count`` groups; NaN for an empty one."""
    sizes = np.bincount(group, minlength=count)
    return np.bincount(group, values, count) / np.where(sizes, sizes, np.nan)


def pattern_table(graph: "HypernodeGraph") -> pd.DataFrame:
    """Returns one row per missing pattern, commonest first.

    The columns are its number of ``modalities`` and of ``samples``, their ``share`` of all samples, how many
    are ``labelled``, and ``from_others``, the share of their neighbours that have another pattern.
    """
    look, count = graph.lookup, len(graph.patterns)
    samples, receiver = np.bincount(look.node_type), look.node_type[look.target]
    columns = {
        "modalities": look.patterns.sum(axis=1),
        "samples": samples,
        "share": samples / samples.sum(),
        "labelled": np.bincount(look.node_type[look.codes >= 0], minlength=count),
        "from_others": mean_by(receiver, look.node_type[look.source] != receiver, count),
    }
    return pd.DataFrame(columns, pd.Index(look.pattern_names, name="pattern"))


def block_table(graph: "HypernodeGraph") -> pd.DataFrame:
    """Returns one row per block.

    The columns are its number of ``modalities``, of ``candidates`` (the samples that have them all) and of
    ``hyperedges``, the mean ``distance`` of members to their centre, the share that are its ``duplicates``,
    whether the ``search`` is exact, and its ``recall`` on trial queries. A subgraph lacks the last two.
    """
    look, count = graph.lookup, len(graph.blocks)
    columns: dict[str, Any] = {
        "modalities": look.blocks.sum(axis=1),
        "candidates": [len(look.candidates(block)) for block in range(count)],
        "hyperedges": np.bincount(look.block, minlength=count),
        "distance": mean_by(look.edge_block, look.distance, count),
        "duplicates": mean_by(look.edge_block, look.distance == 0, count),
    }
    if hasattr(graph, "_search"):
        columns["search"] = ["approximate" if cells else "exact" for cells in graph._search.cells]
        columns["recall"] = [cells.recall if cells else 1.0 for cells in graph._search.cells]
    return pd.DataFrame(columns, pd.Index(look.block_names, name="block"))


def hyperedge_table(
    graph: "HypernodeGraph",
    sample: Any = None,
    *,
    block: Modalities | None = None,
    pattern: Modalities | None = None,
) -> pd.DataFrame:
    """Returns one row per hyperedge.

    The columns are its ``centre``, ``block``, ``members`` (the centre, then nearest first), ``size``, mean
    ``distance`` to the centre, ``pattern_mix`` (members per pattern) and, with labels, ``purity``: the share
    of the commonest label among labelled members, NaN if there are fewer than two.

    Args:
        graph: The graph.
        sample: Keeps those that hold this sample, the ones it centres first.
        block: Keeps those of this block.
        pattern: Keeps those whose centre has this pattern.
    """
    look = graph.lookup
    chosen = _choose_hyperedges(look, sample, block, pattern)
    spans = [slice(look.starts[h], look.starts[h + 1]) for h in chosen]
    members = [np.append(centre, look.source[span]) for centre, span in zip(look.centre[chosen], spans)]
    sizes = np.array([len(nodes) for nodes in members], dtype=int)
    ids = look.ids[np.concatenate([chosen[:0], *members])].tolist()
    columns = {
        "centre": look.ids[look.centre[chosen]],
        "block": look.block_names[look.block[chosen]],
        "members": [ids[end - size : end] for size, end in zip(sizes, sizes.cumsum())],
        "size": sizes,
        "distance": [look.distance[span].mean() if span.stop > span.start else np.nan for span in spans],
        "pattern_mix": [dict(Counter(look.pattern_names[look.node_type[nodes]])) for nodes in members],
    }
    if look.classes:
        columns["purity"] = [_purity(look.codes[nodes]) for nodes in members]
    return pd.DataFrame(columns, pd.Index(chosen, name="hyperedge"))


def _choose_hyperedges(
    look: Lookup, sample: Any, block: Modalities | None, pattern: Modalities | None
) -> np.ndarray:
    if sample is not None:
        node, holders = look.node(sample), look.hyperedges_by_member
        chosen = np.append(look.centred_on(node), holders.indices[slice(*holders.indptr[node : node + 2])])
    elif pattern is not None:
        chosen = look.hyperedges_by_pattern[look.pattern_number(pattern)]
    elif block is not None:
        chosen = look.hyperedges_by_block[look.block_number(block)]
    else:
        chosen = np.arange(len(look.centre))
    if block is not None:
        chosen = chosen[look.block[chosen] == look.block_number(block)]
    if pattern is not None:
        chosen = chosen[look.node_type[look.centre[chosen]] == look.pattern_number(pattern)]
    return chosen


def _purity(codes: np.ndarray) -> float:
    known = codes[codes >= 0]
    return np.bincount(known).max() / len(known) if len(known) > 1 else np.nan


def sample_table(
    graph: "HypernodeGraph", *, block: Modalities | None = None, pattern: Modalities | None = None
) -> pd.DataFrame:
    """Returns the ``pattern`` and any ``label`` of samples, indexed by id.

    Args:
        graph: The graph.
        block: Keeps the samples that have at least this block's modalities.
        pattern: Keeps the samples that have exactly these modalities.
    """
    look = graph.lookup
    if pattern is None:
        nodes = np.arange(len(look.ids)) if block is None else look.candidates(look.block_number(block))
    else:
        number = look.pattern_number(pattern)
        inside = block is None or look.patterns[number, look.blocks[look.block_number(block)]].all()
        nodes = look.nodes_by_pattern[number][: None if inside else 0]
    return look.describe(nodes)


def neighbours(graph: "HypernodeGraph", sample: Any, block: Modalities | None = None) -> pd.DataFrame:
    """Returns whom a sample is connected to: the other members of the hyperedges that it centres.

    Rows are indexed by id, block by block and nearest first, with ``block``, ``distance``, ``pattern`` and
    any ``label``. A neighbour found in two blocks has two rows.

    Example:
        >>> from hypergraph import build_graph
        >>> height = pd.DataFrame({"cm": [150.0, 160.0, 190.0]}, ["ann", "bob", "cy"])
        >>> build_graph({"height": height}, k=3).neighbours("cy").index.tolist()
        ['bob', 'ann']
    """
    look = graph.lookup
    node = look.node(sample)
    edges = np.arange(*np.searchsorted(look.target, [node, node + 1]))
    if block is not None:
        edges = edges[look.edge_block[edges] == look.block_number(block)]
    table = look.describe(look.source[edges])
    table.insert(0, "block", look.block_names[look.edge_block[edges]])
    table.insert(1, "distance", look.distance[edges])
    return table
