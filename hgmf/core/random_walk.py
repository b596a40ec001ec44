"""Beliefs averaged over short and long random walks on the graph."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from hgmf.core.neighbourhood import Edges, Neighbourhood, StoredNodes

CHUNK_CELLS = 1 << 17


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
    def along(cls, edge_index: Tensor, weights: Tensor, num_targets: int) -> Self:
        """The step that takes edges, which are sorted by target, in proportion to their weights."""
        sources, targets = edge_index
        degrees = targets.bincount(minlength=num_targets)
        totals = weights.new_zeros(num_targets).index_add_(0, targets, weights)
        return cls(sources.int(), (degrees.cumsum(0) - degrees).int(), weights / totals[targets])

    def mean(self, values: Tensor) -> Tensor:
        """Each node's expected row of ``values`` after the step, or zero if it has no neighbour."""
        return F.embedding_bag(
            self.sources, values.contiguous(), self.offsets, mode="sum", per_sample_weights=self.chances
        )


class Walk(NamedTuple):
    """A random walk on a whole graph, by the prior attention.

    Attributes:
        steps: The steps from consecutive chunks of the nodes.
        support: See :class:`Neighbourhood`.
    """

    steps: Sequence[Step]
    support: Tensor

    @classmethod
    def on(cls, stored: StoredNodes, reliability: Tensor | None) -> Self:
        """Weighs every edge of the stored graph, whose nodes have that reliability as targets."""
        size, count = stored.graph.present.shape
        steps, support = [], []
        for rows in torch.arange(size, device=stored.hubness.device).split(CHUNK_CELLS // count):
            own = None if reliability is None else reliability[rows]
            around = Neighbourhood.gather(stored, Edges.into(stored.graph, rows), len(rows), own)
            steps.append(Step.along(around.edges.index, around.weight, len(rows)))
            support.append(around.support)
        return cls(steps, torch.cat(support))

    def mean(self, values: Tensor, length: int = 1) -> Tensor:
        """Each node's expected row of ``values``, ``[N, channels]``, after that many steps."""
        for _ in range(length):
            values = torch.cat([step.mean(values) for step in self.steps])
        return values
