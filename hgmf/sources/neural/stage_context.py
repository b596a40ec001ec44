"""What a published method is built from."""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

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
