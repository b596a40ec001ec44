"""The plots of :mod:`hypergraph.plot`, so that one import gives every plot."""

from hypergraph.plot import (
    agreement,
    embeddings,
    embeddings_by_pattern,
    flow,
    hyperedges,
    patterns,
    sample_map,
)

__all__ = ["agreement", "embeddings", "embeddings_by_pattern", "flow", "hyperedges", "patterns", "sample_map"]
