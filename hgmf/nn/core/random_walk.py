"""Beliefs averaged over short and long random walks on the graph."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

WALK_LENGTHS = (2, 6)


class Step(NamedTuple):
    """One step of a random walk from some nodes to their neighbours.

    Attributes:
        sources: Where each edge leads, in the order of the nodes.
        offsets: The position of each node's first edge.
        chances: The probability of taking each edge.
    """

    sources: Tensor
    offsets: Tensor
    chances: Tensor

    @classmethod
    def along(cls, sources: Tensor, targets: Tensor, weights: Tensor, num_targets: int) -> Self:
        """The step that takes edges, which are sorted by target, in proportion to their weights."""
        degrees = targets.bincount(minlength=num_targets)
        totals = weights.new_zeros(num_targets).index_add_(0, targets, weights)
        return cls(sources.int(), (degrees.cumsum(0) - degrees).int(), weights / totals[targets])

    def mean(self, values: Tensor) -> Tensor:
        """Each node's expected row of ``values`` after the step, or zero if it has no neighbour."""
        return F.embedding_bag(
            self.sources, values.contiguous(), self.offsets, mode="sum", per_sample_weights=self.chances
        )


def walk_means(steps: Sequence[Step], values: Tensor) -> list[Tensor]:
    """Averages ``[episodes, N, channels]`` over walks that are one step short of each of ``WALK_LENGTHS``.

    The node that reads them takes the remaining step, so it need not be in the graph.

    Args:
        steps: The steps from consecutive chunks of the nodes, which together cover all of them.
        values: What is averaged.
    """
    reached, means = values.transpose(0, 1).flatten(1), []
    for length in range(2, WALK_LENGTHS[-1] + 1):
        reached = torch.cat([step.mean(reached) for step in steps])
        if length in WALK_LENGTHS:
            means.append(reached.unflatten(1, (len(values), -1)).transpose(0, 1))
    return means
