"""Sources: each turns modalities into evidence about the target, and features for the graph."""

from hgmf.sources.batches import Batches
from hgmf.sources.grounding.descriptions import DescriptionSource
from hgmf.sources.kernel.source import KernelSource
from hgmf.sources.links.source import LinkSource
from hgmf.sources.neural.source import NeuralSource
from hgmf.sources.recovered import RecoveredSource
from hgmf.sources.source import Context, Output, Source, SourceFit, Term, Training
from hgmf.sources.sparse.source import SparseSource
from hgmf.sources.trees.source import TreeSource

SOURCES: dict[str, type[Source]] = {
    source.kind: source
    for source in (
        KernelSource,
        SparseSource,
        TreeSource,
        LinkSource,
        RecoveredSource,
        NeuralSource,
        DescriptionSource,
    )
}

__all__ = [
    "SOURCES",
    "Batches",
    "Context",
    "KernelSource",
    "NeuralSource",
    "Output",
    "RecoveredSource",
    "Source",
    "SourceFit",
    "Term",
    "Training",
]
