"""What the training loop minimises."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train. The rate falls with the share of epochs left, to the ``anneal``."""

    max_epochs: int
    patience: int
    lr: float
    weight_decay: float = 0.0
    betas: tuple[float, float] = (0.9, 0.999)
    anneal: int = 0


class Objective(nn.Module):
    """Holds the modules to train, and gives their losses.

    Attributes:
        sharded: Whether the ranks of a distributed run get different batches.
    """

    sharded: bool = False

    def batches(self) -> Iterable[Any]:
        """The batches of one epoch."""
        raise NotImplementedError

    def forward(self, batch: Any) -> dict[str, Tensor]:
        """Named scalar losses, whose sum is minimised."""
        raise NotImplementedError

    def after_step(self, epoch: int) -> None:
        """Called after each step."""

    def validation_loss(self) -> float | None:
        """What early stopping watches. With ``None``, the last epoch is kept."""
        return None
