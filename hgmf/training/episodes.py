"""Views of the training labels, each of which hides some so that they can be scored honestly."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Episodes:
    """Episode ``e < count`` hides the labels of fold ``e``. The last episode, ``count``, hides none.

    Attributes:
        target: What sources regress on, ``[N, channels]``, zero on unlabelled rows.
        outcome: The coded labels that the task's likelihood reads, zero on unlabelled rows.
        weight: The weight of each label, ``[N]``: 1 on average, and 0 on unlabelled rows.
        fold: ``[N]``, the episode that hides each row, or -1 if none does. A group has one fold.
        tuning: ``[N]``, the labelled rows whose held-out error may tune something.
        group: ``[N]``, the number of each row's group; a row of its own is a group too.
        pool: ``[N]``, the rows that others may learn from: the labelled ones, and those that are like them.
    """

    target: Tensor
    outcome: Tensor
    weight: Tensor
    fold: Tensor
    tuning: Tensor
    group: Tensor
    pool: Tensor

    @classmethod
    def of(cls, target: Tensor, fold: Tensor) -> Self:
        """Episodes of independent rows of equal weight. ``target`` is NaN on unlabelled rows."""
        labelled, rows = ~target.isnan().any(1), torch.arange(len(target), device=target.device)
        target = target.nan_to_num()
        return cls(target, target, labelled.to(target), fold, labelled, rows, rows >= 0)

    @cached_property
    def labelled(self) -> Tensor:
        """``[N]``, boolean."""
        return self.weight > 0

    @cached_property
    def count(self) -> int:
        """The number of episodes that hide labels."""
        return int(self.fold.max()) + 1

    @cached_property
    def visible(self) -> Tensor:
        """Whether each episode sees each row's label, ``[count + 1, N]``."""
        return self.labelled & (self.fold != torch.arange(self.count + 1, device=self.fold.device)[:, None])

    @cached_property
    def hidden(self) -> Tensor:
        """The rows that some episode hides."""
        return (self.fold >= 0).nonzero()[:, 0]

    @cached_property
    def means(self) -> Tensor:
        """The mean target that each episode sees, ``[count + 1, channels]``.

        An episode centres its labels on this. Around :attr:`mean`, their sum would betray the hidden ones.
        """
        weight = self.visible * self.weight
        return weight @ self.target / weight.sum(1, keepdim=True).clamp(min=1e-12)

    @property
    def mean(self) -> Tensor:
        """The mean labelled target."""
        return self.means[-1]

    def held_out(self, values: Tensor) -> Tensor:
        """From ``[count + 1, N, ...]``, each :attr:`hidden` row's entry in the episode that hides it."""
        return values[self.fold[self.hidden], self.hidden]

    def unseen(self, values: Tensor) -> Tensor:
        """From ``[count + 1, N, ...]``, every row's entry in the last episode that does not see its label."""
        return values[self.fold, torch.arange(len(self.fold), device=self.fold.device)]

    def only(self, episode: int) -> Self:
        """One episode by itself, in which the rows that it hides are simply unlabelled."""
        seen = self.visible[episode]
        return replace(
            self,
            target=self.target * seen[:, None],
            outcome=self.outcome * seen[:, None],
            weight=self.weight * seen,
            fold=torch.full_like(self.fold, -1),
            tuning=self.tuning & seen,
        )

    def to(self, device: torch.device) -> Self:
        """The same on a device."""
        return replace(self, **{field.name: getattr(self, field.name).to(device) for field in fields(self)})
