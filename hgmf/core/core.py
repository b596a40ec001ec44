"""The interface of a core."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor

from hgmf.core.neighbourhood import Edges
from hgmf.nn.conv.terms import AttentionWeights
from hgmf.part import Part
from hgmf.priors import Priors
from hgmf.sources.source import Output, SourceFit
from hgmf.tasks import Task
from hgmf.training.episodes import Episodes
from hgmf.training.trainer import Trainer
from hypergraph.hypernode_graph import HypernodeGraph


class Nodes(NamedTuple):
    """Some samples, as all the sources together see them.

    Attributes:
        evidence: ``[rows, 2, terms, channels]``, the sources' terms in order. See ``Output``.
        features: ``[rows, width]``, the sources' features side by side.
        present: ``[rows, modalities]``.
        reliability: How far each modality is trusted, of that shape; ``None`` if all are.
    """

    evidence: Tensor
    features: Tensor
    present: Tensor
    reliability: Tensor | None = None

    @classmethod
    def of(cls, outputs: Sequence[Output], present: Tensor, trust: Tensor | None) -> Self:
        """Joins the sources' outputs."""
        evidence = torch.cat([output.evidence for output in outputs], 2)
        features = torch.cat([output.features for output in outputs], 1)
        return cls(evidence, features, present, product(trust, *(output.reliability for output in outputs)))


class Prediction(NamedTuple):
    """What a core says of some nodes.

    Attributes:
        scores: ``[rows, channels]``.
        embedding: ``[rows, width]``.
        attention: If it was asked for, the attention on each edge, and then on each relation's links.
    """

    scores: Tensor
    embedding: Tensor
    attention: Sequence[AttentionWeights | None] = ()


@dataclass(frozen=True)
class TrainingGraph:
    """What a core is fitted to.

    Attributes:
        task: What is predicted.
        sources: What each source says of every sample in every episode.
        present: ``[N, modalities]``.
        reliability: As in :class:`Nodes`.
        graphs: Each episode's graph, often all the same one; empty if there are no graph layers.
        episodes: The labels.
        priors: The model's priors.
        trainer: The training loop.
        batch_size: The user's, if any.
    """

    task: Task
    sources: Sequence[SourceFit]
    present: Tensor
    reliability: Tensor | None
    graphs: Sequence[HypernodeGraph]
    episodes: Episodes
    priors: Priors
    trainer: Trainer
    batch_size: int | None = None

    def features(self) -> Tensor:
        """The sources' features side by side, ``[episodes, N, width]``."""
        return torch.cat(
            [fit.evidence.sum(2) if fit.features is None else fit.features for fit in self.sources], 2
        )


class Transduction(NamedTuple):
    """What a core says of the samples that it was fitted on.

    Attributes:
        scores: In every episode, ``[episodes, N, channels]``.
        embedding: ``[N, width]``, for a labelled sample in the episode that hides its label.
    """

    scores: Tensor
    embedding: Tensor


class Core(Part):
    """Turns what the sources say of a node, and of its neighbours, into scores."""

    def fit(self, training: TrainingGraph) -> Transduction:
        """Fits on every episode's hidden labels, and keeps what new nodes will need of the stored ones."""
        raise NotImplementedError

    def forward(
        self,
        nodes: Nodes,
        graph: HypernodeGraph | None,
        edges: Edges | None,
        return_attention_weights: bool = False,
    ) -> Prediction:
        """Scores new nodes, which ``edges`` attach to the last episode's graph."""
        raise NotImplementedError

    def recall(self, rows: Tensor, present: Tensor) -> Nodes | None:
        """As much of some stored nodes as :meth:`forward` needs for the graph's part; ``None`` if unknown."""
        return None


def product(*factors: Tensor | None) -> Tensor | None:
    """The product of the factors that are given, if any is."""
    given = [factor for factor in factors if factor is not None]
    return torch.stack(given).prod(0) if given else None
