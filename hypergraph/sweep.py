"""How a graph's diagnostics change with the size of its hyperedges."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from hypergraph.build import build_graph
from hypergraph.hypernode_graph import HypernodeGraph


def compare_k(graph: HypernodeGraph, ks: int | Iterable[int] = (3, 5, 10, 20)) -> pd.DataFrame:
    """Rebuilds the graph from its stored features for each k, and returns one row of diagnostics for each.

    The columns are the star ``edges``, their mean ``distance``, the share ``from_others`` that join two
    patterns, how often the ``largest_hub`` is chosen, the numbers of ``components`` and ``isolated`` samples
    and, with labels, ``agreement`` and ``chance`` over all blocks.
    """
    search = graph.search
    X = dict(zip(graph.modality_names, search.features.modalities))
    rows = {}
    for k in ks if isinstance(ks, Iterable) else [ks]:
        other = build_graph(
            X,
            k,
            blocks="bounded" if search.bounded else "all",
            scale=False,
            edges=graph.links,
            groups=search.groups,
        )
        look, sizes = other.lookup, other.components()["size"]
        rows[k] = {
            "edges": other.num_edges,
            "distance": pd.Series(look.distance).mean(),
            "from_others": pd.Series(look.node_type[look.source] != look.node_type[look.target]).mean(),
            "largest_hub": np.bincount(look.source).max(initial=0),
            "components": len(sizes),
            "isolated": (sizes == 1).sum(),
        }
        if graph.lookup.classes:
            other.set_labels(graph.lookup.labels(slice(None)))
            blocks = other.label_agreement()
            weight = blocks["pairs"] / blocks["pairs"].sum()
            rows[k] |= blocks[["agreement", "chance"]].mul(weight, axis=0).sum(min_count=1).to_dict()
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("k")
