"""Whether a graph is any good, and what to do if not. These are methods of the graph."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypergraph.explore.lookup import check_count
from hypergraph.explore.tables import mean_by

if TYPE_CHECKING:
    from hypergraph.hypernode_graph import HypernodeGraph

WEAK_LIFT = 0.02
ENOUGH_PAIRS = 100
HUB_RATIO = 10
MANY_DUPLICATES = 0.25
LOW_RECALL = 0.95


def label_agreement(graph: "HypernodeGraph") -> pd.DataFrame:
    """Tells, per block, how often a member has its centre's label.

    The columns are the labelled ``pairs``, their ``agreement``, the ``chance`` of agreeing with another
    labelled candidate drawn at random, and ``lift``: 0 at chance, 1 if all agree.
    """
    look, count = graph.lookup, len(graph.blocks)
    if not look.classes:
        raise ValueError("label agreement needs labels: pass y to build_graph, or call set_labels")
    known = (look.codes[look.source] >= 0) & (look.codes[look.target] >= 0)
    block, own = look.edge_block[known], look.codes[look.target[known]]
    pools = (look.codes[look.candidates(number)] for number in range(count))
    sizes = np.array([np.bincount(pool[pool >= 0], minlength=len(look.classes)) for pool in pools])
    columns = {
        "pairs": np.bincount(block, minlength=count),
        "agreement": mean_by(block, look.codes[look.source[known]] == own, count),
        "chance": mean_by(block, (sizes[block, own] - 1) / (sizes.sum(axis=1)[block] - 1), count),
    }
    table = pd.DataFrame(columns, pd.Index(look.block_names, name="block"))
    return table.assign(lift=(table["agreement"] - table["chance"]) / (1 - table["chance"]))


def hubs(graph: "HypernodeGraph", top: int = 10) -> pd.DataFrame:
    """Returns the samples that others most often choose as a neighbour.

    Beside ``pattern`` and any ``label``, the columns are how often it is ``chosen``, the ``ratio`` of that to
    what even choices among each block's candidates would give, and the ``block`` that chooses it most.
    """
    check_count("top", top)
    look = graph.lookup
    chosen = np.bincount(look.source, minlength=len(look.ids))
    expected = np.zeros(len(look.ids))
    for block, edges in enumerate(np.bincount(look.edge_block)):
        candidates = look.candidates(block)
        expected[candidates] += edges / max(len(candidates), 1)
    nodes = np.argsort(-chosen, kind="stable")[: min(top, np.count_nonzero(chosen))]
    holders = look.hyperedges_by_member[nodes].tolil().rows
    blocks = [look.block_names[np.bincount(look.block[hyperedges]).argmax()] for hyperedges in holders]
    return look.describe(nodes).assign(
        chosen=chosen[nodes], ratio=chosen[nodes] / expected[nodes], block=blocks
    )


def isolated(graph: "HypernodeGraph") -> pd.DataFrame:
    """Returns the samples that share no hyperedge with another."""
    look = graph.lookup
    alone = np.ones(len(look.ids), dtype=bool)
    alone[look.source] = alone[look.target] = False
    return look.describe(np.flatnonzero(alone))


def components(graph: "HypernodeGraph") -> pd.DataFrame:
    """Returns the connected components, largest first: ``size``, ``labelled`` count and ``members``."""
    from scipy.sparse.csgraph import connected_components

    look, count = graph.lookup, graph.num_nodes
    edges = sp.coo_array((np.ones(len(look.source), bool), (look.target, look.source)), (count, count))
    component = connected_components(edges, directed=False)[1]
    groups = pd.DataFrame({"id": look.ids, "known": look.codes >= 0}).groupby(component)
    table = groups.agg(size=("id", "size"), labelled=("known", "sum"), members=("id", list))
    return table.sort_values("size", ascending=False, kind="stable", ignore_index=True)


def pattern_flow(graph: "HypernodeGraph", top: int = 128) -> pd.DataFrame:
    """Counts the members that each pattern (columns) gives to hyperedges centred on each pattern (rows).

    Patterns beyond the ``top`` commonest are pooled as "(other)".
    """
    check_count("top", top)
    look = graph.lookup
    names = [*look.pattern_names[:top], "(other)"][: len(look.patterns)]
    group = np.minimum(look.node_type, top)
    counts = np.bincount(group[look.target] * len(names) + group[look.source], minlength=len(names) ** 2)
    return pd.DataFrame(
        counts.reshape(len(names), -1), pd.Index(names, name="to"), pd.Index(names, name="from")
    )


def diagnose(graph: "HypernodeGraph") -> list[str]:
    """Returns what looks wrong with the graph and what to try; an empty list if nothing does."""
    findings = []
    parts = components(graph)
    if alone := (parts["size"] == 1).sum():
        findings.append(
            f"Samples without a neighbour: {alone:,}. Raise k if it is 1; otherwise no other sample "
            "has their modalities. See isolated()."
        )
    if graph.lookup.classes:
        if unreached := parts.loc[parts["labelled"] == 0, "size"].sum():
            findings.append(
                f"Samples with no path to a label: {unreached:,}. Raise k, or label one sample in each "
                "component. See components()."
            )
        single = label_agreement(graph)[graph.lookup.blocks.sum(axis=1) == 1]
        if weak := single.index[(single["pairs"] >= ENOUGH_PAIRS) & (single["lift"] < WEAK_LIFT)].tolist():
            findings.append(
                f"Neighbours agree on the label at about chance in {_listed(weak)}. Try better features "
                "there, or leave them out. See label_agreement()."
            )
    crowded = hubs(graph).query(f"ratio > {HUB_RATIO}")
    if len(crowded):
        findings.append(
            f"Sample {crowded.index[0]} is chosen {crowded['ratio'].iloc[0]:.0f} times as often as expected, "
            f"mostly in {crowded['block'].iloc[0]}. Look there for duplicate or filled-in rows, or reduce "
            "its width. See hubs()."
        )
    blocks = graph.block_table()
    if tied := blocks.index[blocks["duplicates"] > MANY_DUPLICATES].tolist():
        findings.append(
            f"Many neighbours are exact duplicates in {_listed(tied)}, so row order picks among them. "
            "Merge such a modality with a related one. See block_table()."
        )
    if "recall" in blocks and (rough := blocks.index[blocks["recall"] < LOW_RECALL].tolist()):
        findings.append(
            f"Approximate search finds under {LOW_RECALL:.0%} of the true neighbours in {_listed(rough)}. "
            "Fewer, less noisy features would help. See block_table()."
        )
    return findings


def _listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
