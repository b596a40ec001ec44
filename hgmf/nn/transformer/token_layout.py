"""Which token is which in the transformer's one sequence, and who may attend to whom."""

from typing import NamedTuple

import torch
from torch import Tensor


class TokenLayout(NamedTuple):
    """A sequence holds the joint token, a class token per modality, and then each modality's content.

    Attributes:
        owner: ``[length]``, 0 for the joint token and ``m + 1`` for those of modality ``m``.
        valid: ``[rows, length]``, false on padding and on every token of an absent modality.
        num_modalities: The number of modalities.
    """

    owner: Tensor
    valid: Tensor
    num_modalities: int

    def separate(self) -> Tensor:
        """The attention mask under which each token sees its own modality alone."""
        return self._additive(self.owner[:, None] == self.owner)

    def fused(self, reliability: Tensor | None = None, isolate: bool = True) -> Tensor:
        """The mask under which the joint token and all content see each other.

        Args:
            reliability: ``[rows, modalities]``, a positive factor on the attention paid to each modality.
            isolate: Whether the modalities' class tokens stay out of it.
        """
        position = torch.arange(len(self.owner), device=self.owner.device)
        shared = (position == 0) | (position > (self.num_modalities if isolate else 0))
        mask = self._additive(torch.where(shared[:, None], shared, self.owner[:, None] == self.owner))
        if reliability is None:
            return mask
        return mask + torch.nn.functional.pad(reliability.log(), (1, 0))[:, None, self.owner]

    def _additive(self, allowed: Tensor) -> Tensor:
        # A token always sees itself, as a softmax over nothing is NaN.
        itself = torch.eye(len(self.owner), dtype=torch.bool, device=allowed.device)
        return torch.where((allowed & self.valid[:, None]) | itself, 0.0, -torch.inf)
