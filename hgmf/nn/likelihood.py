"""What networks know of a task: its loss, and how raw scores become beliefs."""

from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Likelihood(nn.Module):
    """The tensor side of a :class:`hgmf.tasks.Task`. Targets and scores are ``[rows, channels]``.

    Methods that need classes use :meth:`membership`. Where the target is not a single class, the
    classes are the cells of a k-means partition of the training targets.

    Args:
        channels: The number of classes or outputs.
        num_classes: The width of :meth:`membership`.

    Attributes:
        exclusive: Whether the channels are classes, of which a sample has exactly one.
        continuous: Whether scores are estimates of a number, which average, rather than logits, which add.
    """

    exclusive: ClassVar[bool] = False
    continuous: ClassVar[bool] = False
    prototypes: Tensor

    def __init__(self, channels: int, num_classes: int) -> None:
        super().__init__()
        self.channels, self.num_classes = channels, num_classes
        self.register_buffer("prototypes", torch.zeros(num_classes, channels))

    def partition(self, target: Tensor) -> None:
        """Places the prototypes, by Lloyd's algorithm from quantiles of the main axis of ``target``."""
        centred = target - target.mean(0)
        order = (centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]).argsort(stable=True)
        quantiles = (torch.arange(self.num_classes) + 0.5) / self.num_classes
        self.prototypes = target[order[(quantiles * len(target)).long()]]
        for _ in range(10):
            member = self.membership(target)
            count = member.sum(0)[:, None]
            self.prototypes = torch.where(count > 0, member.T @ target / count.clamp(min=1), self.prototypes)

    def membership(self, target: Tensor) -> Tensor:
        """The class of each row, one-hot, of shape ``[rows, num_classes]``."""
        return F.one_hot(torch.cdist(target, self.prototypes).argmin(1), self.num_classes).to(target)

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        """The loss of each row. It sums out the last axis, and broadcasts over the others."""
        raise NotImplementedError

    def belief(self, scores: Tensor) -> Tensor:
        """The expected target: probabilities, or standardised outputs."""
        raise NotImplementedError

    def link(self, belief: Tensor) -> Tensor:
        """Scores that give ``belief``."""
        raise NotImplementedError
