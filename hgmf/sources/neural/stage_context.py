"""What a published method is built from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from torch import Tensor, nn

from hgmf.nn.copying import deep_copy
from hgmf.preprocessing import Preprocessing
from hgmf.tasks import Task


@dataclass
class StageContext:
    """Everything that the ``build`` function of a method may use.

    A method is built twice: in ``fit``, and again in ``load``, where ``target`` and ``text`` are
    ``None`` and the saved weights then replace the new ones.

    Attributes:
        preprocessing: The fitted preprocessing, which knows each modality's kind and shape.
        task: What is predicted.
        channels: The width of every token, and of the fused features.
        dropout: The dropout rate.
        num_rows: The number of samples given to ``fit``.
        stems: For each modality, a stem to copy, or ``None`` for the preprocessing's own.
        first: Whether this is the encoder that ``describe`` and ``recover`` will use.
        target: ``[num_rows, task.channels]``, NaN on every row that the encoder must not learn from.
        text: Each row's side text; ``None`` where there is none or the target is NaN.
        side: Filled by ``build`` with row-aligned tensors that reach ``Supervision.side``. Not saved.
        memory: Filled by ``build`` with whatever it needs to build the same stage again. Saved.
    """

    preprocessing: Preprocessing
    task: Task
    channels: int
    dropout: float
    num_rows: int
    target: Tensor | None = None
    text: list[str | None] | None = None
    side: dict[str, Tensor] = field(default_factory=dict)
    memory: dict[str, Any] = field(default_factory=dict)
    stems: Sequence[nn.Module | None] = ()
    first: bool = True

    def new_stems(self, channels: int) -> list[nn.Module]:
        """An untrained stem per modality."""
        pairs = zip_longest(self.preprocessing.parts, self.stems)
        return [
            part.stem(channels, self.dropout) if stem is None else deep_copy(stem) for part, stem in pairs
        ]
