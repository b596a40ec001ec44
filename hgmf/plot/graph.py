"""The plots of :mod:`hypergraph.plot`, so that one import gives every plot."""

from hypergraph.plot import (
    agreement,
    embeddings,
    embeddings_by_pattern,
    flow,
    hyperedges,
    modality_weights,
    patterns,
    recovery,
    sample_map,
    training_curves,
)

__all__ = [
    "agreement",
    "embeddings",
    "embeddings_by_pattern",
    "flow",
    "hyperedges",
    "patterns",
    "sample_map",
    "modality_weights",
    "recovery",
    "training_curves",
]
