"""The interface of a source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from torch import Tensor, nn

from hgmf.part import Part
from hgmf.preprocessing import Preprocessing
from hgmf.priors import Priors
from hgmf.settings import Settings
from hgmf.sources.batches import Batches, spread
from hgmf.tasks import Task
from hgmf.training.episodes import Episodes
from hgmf.training.trainer import Trainer
from hypergraph.samples.modality import Modality


@dataclass(frozen=True)
class Context:
    """What every source is built from, in ``fit`` and again in ``load``.

    Attributes:
        descriptions: In ``fit``, each class's description or ``None``; empty if no class has one.
    """

    settings: Settings
    preprocessing: Preprocessing
    task: Task
    descriptions: tuple[str | None, ...] = ()

    @property
    def priors(self) -> Priors:
        """The priors in the settings, or else the default ones."""
        return self.settings.priors or Priors()


class Training(NamedTuple):
    """What a source learns from.

    Attributes:
        samples: Every sample, labelled or not.
        episodes: The labels.
        trainer: The training loop, for a source that learns by gradient.
        text: Each row's side text, for grounding.
        graph_layer: From an episode's labels and a width of features to a new
            :class:`~hgmf.core.trainable_layer.TrainableLayer`; ``None`` unless training is end to end.
    """

    samples: Batches
    episodes: Episodes
    trainer: Trainer
    text: list[str | None] | None = None
    graph_layer: Callable[[Episodes, int], nn.Module] | None = None


class Term(NamedTuple):
    """One estimate of the target that a source offers, for the core to weigh.

    Attributes:
        modality: The one modality that it reads, whose reliability scales it; -1 if it reads several.
        weight: Its prior weight within its source.
    """

    modality: int
    weight: float


class Output(NamedTuple):
    """What a source says of some samples.

    Attributes:
        evidence: Departures from the mean target, ``[rows, 2, terms, channels]``: as fitted to the labels,
            and as refitted to the model's beliefs.
        features: ``[rows, width]``, which MBGAT attends by and passes on.
        reliability: The source's own weight for each modality, ``[rows, modalities]``, if it has one.
    """

    evidence: Tensor
    features: Tensor
    reliability: Tensor | None = None


@dataclass
class SourceFit:
    """What a source says of the training samples in every episode. None of it has seen a hidden label.

    Attributes:
        terms: The source's terms.
        evidence: From the labels, ``[episodes, N, terms, channels]``.
        refit: From centred beliefs ``[episodes, N, channels]`` to evidence of that same shape, in which no
            row's entry depends on its own belief. It leaves the source with the last episode's refit.
        features: ``[episodes, N, width]``. By default, the sum of the terms.
        share: Its prior share among the sources of the model.
        reliability: See :class:`Output`.
        coordinates: For each episode, what :meth:`Source.coordinates` gives.
    """

    terms: list[Term]
    evidence: Tensor
    refit: Callable[[Tensor], Tensor]
    features: Tensor | None = None
    reliability: Tensor | None = None
    share: float = 1.0
    coordinates: list[dict[int, Tensor]] | None = None


class Source(Part):
    """Turns modalities into evidence about the target. A subclass is built as ``cls(context, **config)``.

    Attributes:
        max_folds: The most folds that are worth its cost.
        reads: The settings that it reads, among those that only some sources do.
        batch_rows: The number of rows to run at a time.
    """

    max_folds: ClassVar[int] = 5
    reads: tuple[str, ...] = ()
    batch_rows: int = 4096

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context

    @classmethod
    def wanted(cls, context: Context, samples: Batches, num_labels: int) -> bool:
        """Whether the settings ask for this source, and the shape of the data lets it help."""
        raise NotImplementedError

    def fit(self, training: Training) -> SourceFit:
        """Fits in every episode, and keeps the last episode's fit."""
        raise NotImplementedError

    def read(self, samples: Batches, rows: Tensor) -> list[Tensor]:
        """What :meth:`forward` takes of some rows: a tensor per modality, then any others."""
        return [spread(modality, rows).to(samples.device) for modality in samples.embedded.values()]

    def recall(self, nodes: Tensor, embedded: Sequence[Tensor]) -> list[Tensor] | None:
        """What :meth:`read` gave for some training samples, from their embeddings; ``None`` if unknown."""
        return list(embedded)

    def forward(self, values: Sequence[Tensor], present: Tensor) -> Output:
        """Encodes new samples. Cells that are not ``present`` hold anything, and are not computed on."""
        raise NotImplementedError

    def coordinates(self, samples: Batches) -> dict[int, Tensor]:
        """Columns ``[rows, width]`` to add to some modalities' embeddings in seeking neighbours."""
        return {}

    def differentiable(self, values: Sequence[Tensor], present: Tensor) -> Callable[..., Output]:
        """A stand-in for :meth:`forward` whose gradient, from zero to ``values``, accounts for its output."""
        return self

    def to_columns(
        self, m: int, x: np.ndarray, gradient: np.ndarray, given: Modality | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """Carries what it read of modality ``m``, and a gradient there, back towards the user's columns.

        Args:
            m: The modality.
            x: What :meth:`read` gave.
            gradient: Of the same shape.
            given: The user's values of those rows, if they are at hand.

        Returns:
            The user's column behind each entry of the last axis, or -1; then the values and the gradient.
            ``None`` if that cannot be told, or not without ``given``.
        """
        part = self.context.preprocessing.parts[m]
        if not len(part.origins) or (given is None and not part.reversible):
            return None
        return part.origins, *part.pull_back(x, gradient, given)
