"""From multimodal samples to a hypernode graph."""

from numbers import Integral
from typing import Any, Literal

import numpy as np
import torch

from hypergraph.hypernode_graph import HypernodeGraph, label_ids
from hypergraph.patterns import all_blocks, bounded_blocks, find_patterns
from hypergraph.relations.parsing import by_name, parse_links
from hypergraph.samples.alignment import align, given_indexes
from hypergraph.samples.given_index import as_given
from hypergraph.search.cliques import clique_edges
from hypergraph.search.features import Features
from hypergraph.search.graph_search import GraphSearch


def build_graph(
    X: Any,
    k: int = 10,
    *,
    blocks: Literal["bounded", "all"] = "bounded",
    connect: Literal["star", "clique"] = "star",
    y: Any = None,
    edges: Any = None,
    hyperedges: Any = None,
    groups: Any = None,
    scale: bool = True,
    distributed: bool = False,
) -> HypernodeGraph:
    """Joins samples that are close in the modalities they share, by k-NN hyperedges.

    Args:
        X: Numeric modalities by name: arrays, sparse matrices or frames, which are joined by id.
            An all-NaN row, None or an id not listed marks an absent modality.
        k: The size of a hyperedge: its centre and the ``k - 1`` nearest other samples.
        blocks: With ``"bounded"``, a sample centres one hyperedge per modality it has, and one in the
            largest joint block it contains. With ``"all"``, one per subset of its modalities, as published.
        connect: ``"star"`` joins each member to the centre. ``"clique"`` joins all members, as published.
        y: Labels for tables, diagnostics and plots; NaN or None if unknown. They never affect an edge.
        edges: The user's own relations between pairs, by name, in any form that
            :func:`~hypergraph.relations.parse_links` takes. They are kept in ``links``, beside those that
            ``X`` holds. With links, a sample needs no modality.
        hyperedges: The user's own hyperedges, likewise.
        groups: An integer per sample, negative for none. No k-NN edge joins two samples of one group.
        scale: Whether to fit a :class:`SearchSpace` per modality. If not, values are used as they are,
            and a complete float32 array is shared with the graph, not copied.
        distributed: Whether to share the queries among the ranks of ``torch.distributed``. Every rank
            must make the same call, and each gets the whole graph.

    Example:
        >>> nan = float("nan")
        >>> X = {"a": np.array([[0.0], [1.0], [5.0], [nan]]), "b": np.array([[nan], [nan], [2.0], [3.0]])}
        >>> build_graph(X, k=2).edge_index
        tensor([[1, 0, 1, 3, 2],
                [0, 1, 2, 2, 3]])
    """
    if not isinstance(k, Integral) or k < 1:
        raise ValueError(f"k counts a hyperedge's centre, so it must be an integer of at least 1, not {k!r}")
    if blocks not in ("bounded", "all"):
        raise ValueError(f'blocks must be "bounded" or "all", not {blocks!r}')
    if connect not in ("star", "clique"):
        raise ValueError(f'connect must be "star" or "clique", not {connect!r}')
    if distributed and not torch.distributed.is_initialized():
        raise ValueError("distributed=True needs torch.distributed.init_process_group to be called first")

    links = dict(getattr(X, "links", {}))
    given, ids = align(X, label_ids(y), allow_empty=any(map(by_name, (links, edges, hyperedges))))
    present = np.column_stack([modality.present for modality in given.values()])
    patterns, node_type = find_patterns(present)
    counts = np.bincount(node_type)
    chosen = bounded_blocks(patterns, counts, k) if blocks == "bounded" else all_blocks(patterns, counts)
    if ids is not None:
        links = {name: relation.reindex(ids) for name, relation in links.items()}
    links |= parse_links(len(present) if ids is None else ids, edges, hyperedges)
    graph = HypernodeGraph(
        num_nodes=len(present),
        present=torch.from_numpy(present),
        node_type=torch.from_numpy(node_type),
        patterns=torch.from_numpy(patterns),
        blocks=torch.from_numpy(chosen),
        modality_names=list(given),
        k=int(k),
    )
    if ids is not None:
        graph.set_ids(ids, as_given(ids, given_indexes(X)))
    if y is not None:
        graph.set_labels(y)

    codes = None if groups is None else _group_codes(groups, len(present))
    search = GraphSearch(
        Features.fit(given, scale), chosen, int(k), blocks == "bounded", [None] * len(chosen), codes
    )
    joined, graph.hyperedge_centre, graph.hyperedge_block = search.connect(distributed)
    if connect == "clique":
        graph.star_index, graph.star_block, graph.star_distance = joined
        if len(chosen):
            joined = clique_edges(search, graph.to_scipy(), graph.hyperedge_block)
    graph.update(joined._asdict())
    graph._search, graph._links = search, links
    return graph


def _group_codes(groups: Any, count: int) -> np.ndarray:
    """Numbers the groups from 0, with a group of its own for each sample that has none."""
    given = np.asarray(groups)
    if given.shape != (count,) or given.dtype.kind not in "iu":
        raise ValueError(
            f"groups needs an integer for each of {count} samples, not {given.dtype} {given.shape}"
        )
    return np.unique(np.where(given < 0, -1 - np.arange(count), given), return_inverse=True)[1]
