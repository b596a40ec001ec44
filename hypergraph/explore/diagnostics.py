"""Whether a graph is any good, and what to do if not. These are methods of the graph."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypergraph.explore.tables import block_table, ratio
from hypergraph.lookup import Lookup, check_count
from hypergraph.structure import GraphStructure

WEAK_LIFT = 0.02
ENOUGH_PAIRS = 100
HUB_RATIO = 10
MANY_DUPLICATES = 0.25
LOW_RECALL = 0.95


def label_agreement(graph: GraphStructure) -> pd.DataFrame:
    """Tells, per block and relation, how often a sample's neighbour has its label.

    The columns are the labelled ``pairs``, their ``agreement``, the ``chance`` of agreeing with another
    labelled candidate drawn at random, and ``lift``: 0 at chance, 1 if all agree.
    """
    look = graph.lookup
    if not look.classes:
        raise ValueError("label agreement needs labels: pass y to build_graph, or call set_labels")
    pairs, agreeing, by_chance = np.zeros((3, len(look.block_names)))
    for block in range(len(look.block_names)):
        counts, pool = (
            look.pair_counts(look.codes, len(look.classes), block),
            look.codes[look.candidates(block)],
        )
        sizes = np.bincount(pool[pool >= 0], minlength=len(look.classes))
        pairs[block], agreeing[block] = counts.sum(), counts.trace()
        by_chance[block] = counts.sum(axis=1) @ (sizes - 1) / max(sizes.sum() - 1, 1)
    columns = {
        "pairs": pairs.astype(int),
        "agreement": ratio(agreeing, pairs),
        "chance": ratio(by_chance, pairs),
    }
    table = pd.DataFrame(columns, pd.Index(look.block_names, name="block"))
    return table.assign(lift=(table["agreement"] - table["chance"]) / (1 - table["chance"]))


def hubs(graph: GraphStructure, top: int = 10) -> pd.DataFrame:
    """Returns the samples that others most often choose as a neighbour, or that have the most links.

    Beside ``pattern`` and any ``label``, the columns are how often it is ``chosen``, the ``ratio`` of that to
    what even choices among each block's candidates would give, and the ``block`` that chooses it most.
    """
    check_count("top", top)
    return _hubs(graph.lookup, top, with_links=True)


def _hubs(look: Lookup, top: int, with_links: bool) -> pd.DataFrame:
    nodes, blocks = look.source, look.edge_block
    if with_links and look.links:
        members = look.given.incidence.tocoo()
        nodes = np.append(nodes, members.row)
        blocks = np.append(blocks, len(look.blocks) + look.given.relation[members.col])
    chosen, expected = np.bincount(nodes, minlength=len(look.ids)), np.zeros(len(look.ids))
    for block, choices in enumerate(np.bincount(blocks)):
        candidates = look.candidates(block)
        expected[candidates] += choices / max(len(candidates), 1)
    best = np.argsort(-chosen, kind="stable")[: min(top, np.count_nonzero(chosen))]
    among = np.isin(nodes, best)
    commonest = pd.Series(blocks[among]).groupby(nodes[among]).agg(lambda own: np.bincount(own).argmax())
    names = look.block_names[commonest[best].to_numpy(dtype=int)]
    return look.describe(best).assign(chosen=chosen[best], ratio=chosen[best] / expected[best], block=names)


def isolated(graph: GraphStructure) -> pd.DataFrame:
    """Returns the samples that share no hyperedge with another."""
    look = graph.lookup
    alone = np.ones(len(look.ids), dtype=bool)
    alone[look.source] = alone[look.target] = False
    alone[look.given.incidence[:, look.given.sizes > 1].indices] = False
    return look.describe(np.flatnonzero(alone))


def components(graph: GraphStructure) -> pd.DataFrame:
    """Returns the connected components, largest first: ``size``, ``labelled`` count and ``members``."""
    from scipy.sparse.csgraph import connected_components

    look, count = graph.lookup, graph.num_nodes
    edges = sp.coo_array((np.ones(len(look.source), bool), (look.target, look.source)), (count, count))
    hyperedges = look.given.marks()
    nodes_and_hyperedges = sp.block_array([[edges, hyperedges], [hyperedges.T, None]])
    component = connected_components(nodes_and_hyperedges, directed=False)[1][:count]
    groups = pd.DataFrame({"id": look.ids, "known": look.codes >= 0}).groupby(component)
    table = groups.agg(size=("id", "size"), labelled=("known", "sum"), members=("id", list))
    return table.sort_values("size", ascending=False, kind="stable", ignore_index=True)


def pattern_flow(graph: GraphStructure, top: int = 128) -> pd.DataFrame:
    """Counts the neighbours that each pattern (columns) gives to the samples of each pattern (rows).

    Patterns beyond the ``top`` commonest are pooled as "(other)".
    """
    check_count("top", top)
    look = graph.lookup
    names = [*look.pattern_names[:top], "(other)"][: len(look.patterns)]
    counts = look.pair_counts(np.minimum(look.node_type, top), len(names)).toarray()
    return pd.DataFrame(counts, pd.Index(names, name="to"), pd.Index(names, name="from"))


def diagnose(graph: GraphStructure) -> list[str]:
    """Returns what looks wrong with the graph and what to try; an empty list if nothing does."""
    findings = []
    parts, blocks = components(graph), block_table(graph)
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
        single = label_agreement(graph)[blocks["modalities"].to_numpy() <= 1]
        if weak := single.index[(single["pairs"] >= ENOUGH_PAIRS) & (single["lift"] < WEAK_LIFT)].tolist():
            findings.append(
                f"Neighbours agree on the label at about chance in {_listed(weak)}. Try better features "
                "there, or leave them out. See label_agreement()."
            )
    crowded = _hubs(graph.lookup, 10, with_links=False).query(f"ratio > {HUB_RATIO}")
    if len(crowded):
        findings.append(
            f"Sample {crowded.index[0]} is chosen {crowded['ratio'].iloc[0]:.0f} times as often as expected, "
            f"mostly in {crowded['block'].iloc[0]}. Look there for duplicate or filled-in rows, or reduce "
            "its width. See hubs()."
        )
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
