"""Views of the training labels, each of which hides some so that they can be scored honestly."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(frozen=True)
class Episodes:
    """Episode ``e < count`` hides the labels of fold ``e``. The last episode, ``count``, hides none.

    Attributes:
        target: ``[N, channels]``, zero on unlabelled rows.
        labelled: ``[N]``, boolean.
        fold: ``[N]``, the episode that hides and scores each row, or -1 if none does.
    """

    target: Tensor
    labelled: Tensor
    fold: Tensor

    @cached_property
    def count(self) -> int:
        """The number of episodes that hide labels."""
        return int(self.fold.max()) + 1

    @cached_property
    def visible(self) -> Tensor:
        """Whether each episode sees each row's label, ``[count + 1, N]``."""
        return self.labelled & (self.fold != torch.arange(self.count + 1, device=self.fold.device)[:, None])

    @cached_property
    def scored(self) -> Tensor:
        """The rows that some episode hides."""
        return (self.fold >= 0).nonzero()[:, 0]

    @cached_property
    def mean(self) -> Tensor:
        """The mean labelled target."""
        return self.target.sum(0) / self.labelled.sum()

    @cached_property
    def means(self) -> Tensor:
        """The mean target that each episode sees, ``[count + 1, channels]``.

        An episode centres its labels on this. Around :attr:`mean`, their sum would betray the hidden ones.
        """
        visible = self.visible.to(self.target)
        return visible @ self.target / visible.sum(1, keepdim=True).clamp(min=1)

    def held_out(self, values: Tensor) -> Tensor:
        """From ``[count + 1, N, ...]``, each scored row's entry in the episode that hides it."""
        return values[self.fold[self.scored], self.scored]
