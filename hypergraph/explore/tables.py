"""DataFrames of a graph's patterns, blocks, hyperedges and samples. These are methods of the graph."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from hypergraph.lookup import Lookup, Modalities
from hypergraph.structure import GraphStructure


def mean_by(group: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Returns the mean of the values in each of ``count`` groups; NaN for an empty one."""
    return ratio(np.bincount(group, values, count), np.bincount(group, minlength=count))


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Divides, giving NaN where the whole is 0."""
    return part / np.where(whole, whole, np.nan)


def pattern_table(graph: GraphStructure) -> pd.DataFrame:
    """Returns one row per missing pattern, commonest first.

    The columns are its number of ``modalities`` and of ``samples``, their ``share`` of all samples, how many
    are ``labelled``, and ``from_others``, the share of their neighbours that have another pattern.
    """
    look, count = graph.lookup, len(graph.patterns)
    samples, flow = np.bincount(look.node_type), look.pair_counts(look.node_type, count)
    columns = {
        "modalities": look.patterns.sum(axis=1),
        "samples": samples,
        "share": samples / samples.sum(),
        "labelled": np.bincount(look.node_type[look.codes >= 0], minlength=count),
        "from_others": 1 - ratio(flow.diagonal(), flow.sum(axis=1)),
    }
    return pd.DataFrame(columns, pd.Index(look.pattern_names, name="pattern"))


def block_table(graph: GraphStructure) -> pd.DataFrame:
    """Returns one row per block, and then one per relation of the user's.

    The columns are its number of ``modalities``, of ``candidates`` (the samples that have them all) and of
    ``hyperedges``, the mean ``distance`` of members to their centre, the share that are its ``duplicates``,
    whether the ``search`` is exact, and its ``recall`` on trial queries. A subgraph lacks the last two.
    """
    look, count, given = graph.lookup, len(graph.lookup.block_names), len(graph.links)
    columns: dict[str, Any] = {
        "modalities": np.pad(look.blocks.sum(axis=1), (0, given)),
        "candidates": [len(look.candidates(block)) for block in range(count)],
        "hyperedges": np.bincount(look.hyperedge_block, minlength=count),
        "distance": mean_by(look.edge_block, look.distance, count),
        "duplicates": mean_by(look.edge_block, look.distance == 0, count),
    }
    if hasattr(graph, "_search"):
        columns["search"] = ["approximate" if cells else "exact" for cells in graph._search.cells] + [
            "given"
        ] * given
        columns["recall"] = [cells.recall if cells else 1.0 for cells in graph._search.cells] + [
            np.nan
        ] * given
    return pd.DataFrame(columns, pd.Index(look.block_names, name="block"))


def hyperedge_table(
    graph: GraphStructure,
    sample: Any = None,
    *,
    block: Modalities | None = None,
    pattern: Modalities | None = None,
) -> pd.DataFrame:
    """Returns one row per hyperedge.

    The columns are its ``centre``, ``block``, ``members`` (the centre, then nearest first), ``size``, mean
    ``distance`` to the centre, ``pattern_mix`` (members per pattern) and, with labels, ``purity``: the share
    of the commonest label among labelled members, NaN if there are fewer than two. The user's hyperedges have
    a ``name`` instead of a centre, and each of the user's edges is a hyperedge of two.

    Args:
        graph: The graph.
        sample: Keeps those that hold this sample, the ones it centres first.
        block: Keeps those of this block.
        pattern: Keeps those whose centre has this pattern.
    """
    look = graph.lookup
    chosen = _choose_hyperedges(look, sample, block, pattern)
    centred, given = chosen[chosen < len(look.centre)], chosen[chosen >= len(look.centre)] - len(look.centre)
    spans = [slice(look.starts[h], look.starts[h + 1]) for h in centred] + [slice(0, 0)] * len(given)
    members = [look.members(hyperedge) for hyperedge in chosen]
    sizes = np.array([len(nodes) for nodes in members], dtype=int)
    ids = look.ids[np.concatenate([chosen[:0], *members])].tolist()
    centres = look.ids[look.centre[centred]]
    columns = {
        "centre": np.array([*centres, *[None] * len(given)], dtype=object) if len(given) else centres,
        "block": look.block_names[look.hyperedge_block[chosen]],
        "members": [ids[end - size : end] for size, end in zip(sizes, sizes.cumsum())],
        "size": sizes,
        "distance": [look.distance[span].mean() if span.stop > span.start else np.nan for span in spans],
        "pattern_mix": [dict(Counter(look.pattern_names[look.node_type[nodes]])) for nodes in members],
    }
    if look.links:
        columns["name"] = np.append(np.full(len(centred), None), look.given.names[given])
    if look.classes:
        columns["purity"] = [_purity(look.codes[nodes]) for nodes in members]
    return pd.DataFrame(columns, pd.Index(chosen, name="hyperedge"))


def _choose_hyperedges(
    look: Lookup, sample: Any, block: Modalities | None, pattern: Modalities | None
) -> np.ndarray:
    if sample is not None:
        node, holders = look.node(sample), look.hyperedges_by_member
        holding = holders.indices[slice(*holders.indptr[node : node + 2])]
        chosen = np.concatenate([look.centred_on(node), holding, len(look.centre) + look.given.holding(node)])
    elif pattern is not None:
        chosen = look.hyperedges_by_pattern[look.pattern_number(pattern)]
    elif block is not None:
        chosen = look.hyperedges_by_block[look.block_number(block)]
    else:
        chosen = np.arange(len(look.hyperedge_block))
    if block is not None:
        chosen = chosen[look.hyperedge_block[chosen] == look.block_number(block)]
    if pattern is not None:
        chosen = chosen[chosen < len(look.centre)]
        chosen = chosen[look.node_type[look.centre[chosen]] == look.pattern_number(pattern)]
    return chosen


def _purity(codes: np.ndarray) -> float:
    known = codes[codes >= 0]
    return np.bincount(known).max() / len(known) if len(known) > 1 else np.nan


def sample_table(
    graph: GraphStructure, *, block: Modalities | None = None, pattern: Modalities | None = None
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
        nodes = look.nodes_by_pattern[look.pattern_number(pattern)]
        if block is not None:
            nodes = nodes[np.isin(nodes, look.candidates(look.block_number(block)))]
    return look.describe(nodes)


def neighbours(graph: GraphStructure, sample: Any, block: Modalities | None = None) -> pd.DataFrame:
    """Returns whom a sample is connected to: the other members of the hyperedges it centres, and its links.

    Rows are indexed by id, block by block and nearest first, with ``block``, ``distance``, ``pattern`` and
    any ``label``. A neighbour found in two blocks, or in two of the user's hyperedges, has two rows.

    Example:
        >>> from hypergraph import build_graph
        >>> height = pd.DataFrame({"cm": [150.0, 160.0, 190.0]}, ["ann", "bob", "cy"])
        >>> build_graph({"height": height}, k=3).neighbours("cy").index.tolist()
        ['bob', 'ann']
    """
    look = graph.lookup
    number = None if block is None else look.block_number(block)
    bands = [band for band in look.bands(look.node(sample)) if number in (None, band.block)]
    blocks = np.repeat([band.block for band in bands], [len(band.members) for band in bands]).astype(int)
    table = look.describe(np.concatenate([look.source[:0], *(band.members for band in bands)]))
    table.insert(0, "block", look.block_names[blocks])
    table.insert(1, "distance", np.concatenate([look.distance[:0], *(band.distance for band in bands)]))
    return table
