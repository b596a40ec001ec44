"""Recognising a sample that was given to ``fit``."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch

from hgmf.core.neighbourhood import Edges
from hypergraph.hypernode_graph import HypernodeGraph
from hypergraph.samples.modality import Modality

TOLERANCE = 1e-4


def own_nodes(
    graph: HypernodeGraph, embedded: Mapping[str, Modality], ids: pd.Index | None, rows: np.ndarray
) -> tuple[np.ndarray, Edges]:
    """Finds the stored node that each sample is, or -1, and its edges from the other nodes.

    With ids, a sample never meets the node of its id, and is that node if their values agree. Without, it
    is the node of its row if their values agree, or else any node that has its values.

    Args:
        graph: The graph.
        embedded: The samples in search space.
        ids: Their ids.
        rows: Their places in the data set that they were taken from.
    """
    given, cases = list(embedded.values()), np.arange(len(rows))
    by_id = graph.ids is not None and ids is not None
    named = graph.lookup.ids.get_indexer(ids) if by_id else np.where(rows < len(graph.present), rows, -1)
    nodes = np.where(_same(graph, named, given, cases), named, -1)
    if (nodes >= 0).all():
        return nodes, Edges.into(graph, torch.as_tensor(nodes))
    edges = Edges(*graph.attach(embedded, named if by_id else nodes))
    if by_id:
        return nodes, edges
    source, case = edges.index[:, edges.distance < TOLERANCE].cpu().numpy()
    found = _same(graph, source, given, case) & (nodes[case] < 0)
    if found.any():
        nodes[case[found]] = source[found]
        edges = Edges(*graph.attach(embedded, nodes))
    return nodes, edges


def _same(
    graph: HypernodeGraph, nodes: np.ndarray, given: Sequence[Modality], cases: np.ndarray
) -> np.ndarray:
    """Whether each of the nodes has the modalities and the values of the case beside it."""
    same = nodes >= 0
    for stored, modality in zip(graph.search.features.modalities, given):
        has = modality[cases].present
        same &= stored[nodes].present == has
        both = same & has
        ours, theirs = modality.take(cases[both]), stored.take(nodes[both])
        same[both] = np.isclose(ours, theirs, rtol=TOLERANCE, atol=TOLERANCE).all(1)
    return same
