"""One step of message passing along a relation, in time linear in its size."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Step:
    """The affinities ``A`` of some rows to the stored samples, kept as ``A = receive @ pool - diag(own)``.

    Values are NumPy arrays with a row per stored sample. A row with no link receives zeros.

    Attributes:
        receive: The rows' weights on the stored samples or, with ``pool``, on hyperedges.
        pool: Each hyperedge's weighted mean over its stored members, ``[hyperedges, stored]``.
        own: What each stored sample would send to itself through its hyperedges.
        sender_degree: The stored samples' own degrees, if the rows are new samples.
    """

    receive: sp.csr_array
    pool: sp.csr_array | None = None
    own: np.ndarray | None = None
    sender_degree: np.ndarray | None = None

    @cached_property
    def degree(self) -> np.ndarray:
        """Each row's total affinity."""
        last = self.receive if self.pool is None else self.pool
        return self.sum(np.ones(last.shape[1], dtype=np.float32))

    @cached_property
    def totals(self) -> np.ndarray:
        """The weight that the rows put on each stored sample or hyperedge."""
        return self.receive.sum(axis=0)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Returns ``A @ values``. A stored sample's own value never reaches it."""
        if self.pool is None:
            return self.receive @ values
        total = self.receive @ (self.pool @ values)
        if self.own is not None:
            echo = _scale_rows(self.own, values)
            total -= echo
            total[np.abs(total) <= ROUNDING * np.abs(echo)] = 0
        return total.astype(np.result_type(values, np.float32), copy=False)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Returns the weighted mean over each row's neighbours, ``D^-1 A @ values``."""
        return _scale_rows(_inverse(self.degree), self.sum(values))

    def diffuse(self, values: np.ndarray, loop: float = 0.0) -> np.ndarray:
        """Returns ``D^-1/2 A D^-1/2 @ values``, with ``loop`` added to every degree.

        For the step of a GCN, pass ``loop=1`` and add the rows' own values over ``degree + 1``.
        """
        senders = self.degree if self.sender_degree is None else self.sender_degree
        sent = _scale_rows(np.sqrt(_inverse(senders + loop)), values)
        return _scale_rows(np.sqrt(_inverse(self.degree + loop)), self.sum(sent))

    def affinities(self, rows: Any) -> sp.csr_array:
        """Returns some rows of ``A``. This does expand their hyperedges, so ask for few."""
        rows = np.atleast_1d(rows)
        if self.pool is None:
            return self.receive[rows]
        pairs = (self.receive[rows] @ self.pool).tocoo()
        if self.own is not None:
            pairs.data[pairs.col == rows[pairs.row]] = 0
            pairs.eliminate_zeros()
        return pairs.tocsr()


def _inverse(degree: np.ndarray) -> np.ndarray:
    return 1 / np.where(degree > 0, degree, np.inf)


def _scale_rows(factors: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (factors * values.T).T
