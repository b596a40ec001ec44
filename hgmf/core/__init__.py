"""Cores: the graph layers that turn the sources' evidence and features into predictions."""

from hgmf.core.core import Core, Nodes, Prediction, TrainingGraph, Transduction
from hgmf.core.evidence_core import EvidenceCore
from hgmf.core.neighbourhood import Edges
from hgmf.core.published_core import PublishedCore

CORES: dict[str, type[Core]] = {core.kind: core for core in (EvidenceCore, PublishedCore)}

__all__ = [
    "CORES",
    "Core",
    "Edges",
    "EvidenceCore",
    "Nodes",
    "Prediction",
    "PublishedCore",
    "TrainingGraph",
    "Transduction",
]
