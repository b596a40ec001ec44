"""The user's own relations, as the core reads them."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from hypergraph.relations.step import Step

FULL_SUPPORT = 4  # the number of links past which more add no strength


class Reach(NamedTuple):
    """The links from the stored nodes to some targets, in one relation.

    Attributes:
        step: The relation's step.
        rows: Its row for each target.
        stored: Whether the targets are stored nodes, and so are members of their own hyperedges.
    """

    step: Step
    rows: np.ndarray
    stored: bool

    @classmethod
    def along(cls, steps: Iterable[Step], rows: Tensor, stored: bool = False) -> tuple[Self, ...]:
        """Some rows' reach in each of several relations."""
        return tuple(cls(step, rows.cpu().numpy(), stored) for step in steps)

    def take(self, targets: Tensor) -> Self:
        """The same for some of the targets, which may repeat."""
        return self._replace(rows=self.rows[targets.cpu().numpy()])

    def pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For each link: its target, its other end, its weight, and the target's own share of that end."""
        links = self.step.receive[self.rows].tocoo()
        target, end, share = links.row, links.col, np.zeros(links.nnz)
        if self.stored and self.step.pool is not None:
            share = links.data / self.step.totals[end]
        others = share < 1 - 1e-6
        return target[others], end[others], (links.data * (1 - share))[others], share[others]

    def received(self, values: Tensor) -> Tensor:
        """What comes along each of :meth:`pairs`: a node's values, or the mean of a hyperedge's others."""
        target, end, _, share = self.pairs()
        if self.step.pool is None:
            return values[end]
        ends, place = np.unique(end, return_inverse=True)
        means = torch.from_numpy(self.step.pool[ends] @ values.cpu().numpy()).to(values)[place]
        own = torch.from_numpy(share).to(values)[:, None]
        return (means - own * values[self.rows[target]]) / (1 - own) if self.stored else means

    def members(self, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The stored nodes behind :meth:`pairs`, at most so many each: the pair, the node, and its share."""
        target, end, _, own = self.pairs()
        if self.step.pool is None:
            return np.arange(len(end)), end, np.ones(len(end))
        members = self.step.pool[end].tocoo()
        kept = np.arange(members.nnz) - np.searchsorted(members.row, members.row) < most
        if self.stored:
            kept &= members.col != self.rows[target[members.row]]
        return members.row[kept], members.col[kept], (members.data / (1 - own[members.row]))[kept]

    def sizes(self) -> np.ndarray:
        """The degree of the node, or the size of the hyperedge, at the other end of each of :meth:`pairs`."""
        if self.step.pool is not None:
            return np.diff(self.step.pool.indptr)[self.pairs()[1]]
        return (self.step.degree if self.stored else self.step.sender_degree)[self.pairs()[1]]  # type: ignore[index]

    def support(self) -> Tensor:
        """The number of links that reach each target, up to ``FULL_SUPPORT``."""
        return (
            torch.from_numpy(np.bincount(self.pairs()[0], minlength=len(self.rows)))
            .clamp(max=FULL_SUPPORT)
            .float()
        )


class LinkWalk(NamedTuple):
    """A random walk along one relation, as :class:`~hgmf.core.random_walk.Walk` is among neighbours."""

    step: Step
    support: Tensor

    @classmethod
    def on(cls, step: Step, device: torch.device) -> Self:
        """The walk among the stored nodes."""
        return cls(step, Reach(step, np.arange(len(step.degree)), stored=True).support().to(device))

    def mean(self, values: Tensor, length: int = 1) -> Tensor:
        """Each node's expected row of ``values``, ``[N, channels]``, after that many steps."""
        reached = values.cpu().numpy()
        for _ in range(length):
            reached = self.step.mean(reached)
        return torch.from_numpy(reached).to(values)
