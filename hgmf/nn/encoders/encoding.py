"""The records that pass between encoders, their stages and the training loop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torch import Tensor


class Tokens(NamedTuple):
    """One modality of a batch: time steps, words or patches, or a single token for a vector.

    Attributes:
        states: ``[rows, length, channels]``, zero wherever ``mask`` is false.
        mask: ``[rows, length]``, false on padding and throughout a row that lacks the modality.
    """

    states: Tensor
    mask: Tensor

    def pooled(self) -> Tensor:
        """The mean of each row's tokens, ``[rows, channels]``; zero where it has none."""
        return self.states.sum(1) / self.mask.sum(1, keepdim=True).clamp(min=1)


class Encoding(NamedTuple):
    """What an encoder returns for a batch.

    Attributes:
        features: The fused embedding, ``[rows, out_channels]``.
        scores: The encoder's own prediction (logits or outputs), ``[rows, task.channels]``.
        reliability: How far each modality is trusted, ``[rows, modalities]``, non-negative and zero
            where absent. It scales the edges of every block that holds the modality.
        context: Whatever the encoder wants back in its ``losses`` and ``calibrate`` hooks.
        by_modality: Each modality's own features, ``[rows, modalities, width]``, if it has such.
    """

    features: Tensor
    scores: Tensor
    reliability: Tensor | None = None
    context: Any = None
    by_modality: Tensor | None = None


@dataclass
class Draft:
    """A batch on its way through the stages of a :class:`ModularEncoder`, each of which adds to it.

    Attributes:
        values: The input, one tensor per modality. Rows that lack the modality hold anything.
        present: ``[rows, modalities]``, what the stages may read. Modality dropout clears cells here.
        tokens: One entry per modality. Recovery fills in rows that are not ``present``, so fusion
            goes by each entry's mask.
        reliability: Set by a weighting stage; fusion scales each modality by it.
        features: Set by the fusion stage.
        scores: Set by the fusion stage.
        notes: Intermediate results that a stage keeps for its losses, under the stage's own key.
    """

    values: Sequence[Tensor]
    present: Tensor
    tokens: list[Tokens]
    reliability: Tensor | None = None
    features: Tensor | None = None
    scores: Tensor | None = None
    notes: dict[str, Any] = field(default_factory=dict)


class Supervision(NamedTuple):
    """What training may know about a batch.

    Attributes:
        rows: Each row's position in the data given to ``fit``, ``[rows]``.
        labelled: ``[rows]``, true where the label is visible.
        target: ``[rows, task.channels]``, zero where it is not.
        side: Further row-aligned tensors that exist only in training, such as encoded side text.
    """

    rows: Tensor
    labelled: Tensor
    target: Tensor
    side: Mapping[str, Tensor]
