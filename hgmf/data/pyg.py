"""A PyG graph as the arguments of ``MultimodalData``."""

from typing import Any

import numpy as np
import pandas as pd

from hypergraph.relations.parsing import by_name


def is_pyg_graph(X: Any) -> bool:
    """Whether ``X`` is a ``Data`` or a ``HeteroData``, found out without importing PyG."""
    return hasattr(type(X), "node_stores")


def from_pyg(data: Any, y: Any, meta: Any, edges: Any, hyperedges: Any) -> tuple[Any, Any, Any, Any, Any]:
    """Returns ``X`` and the other arguments, completed from the graph.

    Every node outside ``train_mask`` is put in the split "test", so that no fit sees its label.
    """
    from hypergraph.relations.pyg import unpack

    graph = unpack(data)
    if meta is None and graph.train is not None:
        meta = pd.DataFrame({"split": np.where(graph.train, "train", "test")})
    edges = graph.edges | by_name(edges, "edges")
    hyperedges = graph.hyperedges | by_name(hyperedges, "hyperedges")
    return graph.X, graph.y if y is None else y, meta, edges, hyperedges
