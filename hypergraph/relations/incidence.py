"""All of the user's relations as one list of hyperedges, in which an edge is a pair."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from hypergraph.relations.links import Links


class Incidence(NamedTuple):
    """The hyperedges of several relations, one relation after another.

    Attributes:
        incidence: The members' weights, ``[samples, hyperedges]``, stored by column.
        by_sample: The same, stored by row.
        relation: The number of each hyperedge's relation.
        names: Each hyperedge's name; None for an edge.
    """

    incidence: sp.csc_array
    by_sample: sp.csr_array
    relation: np.ndarray
    names: np.ndarray

    @classmethod
    def of(cls, relations: Iterable[Links], count: int) -> Self:
        """Lists the hyperedges that hold any of the ``count`` samples."""
        parts = [_hyperedges(links) for links in relations]
        matrix = sp.hstack([sp.csc_array((count, 0)), *(part for part, _ in parts)], format="csc")
        relation = np.repeat(np.arange(len(parts)), [len(names) for _, names in parts])
        names = np.concatenate([np.empty(0, dtype=object), *(names for _, names in parts)])
        return cls(matrix, matrix.tocsr(), relation, names)

    @property
    def sizes(self) -> np.ndarray:
        """The number of members of each hyperedge."""
        return np.diff(self.incidence.indptr)

    def members(self, hyperedge: int) -> np.ndarray:
        """Returns the samples in a hyperedge."""
        return self.incidence.indices[slice(*self.incidence.indptr[hyperedge : hyperedge + 2])]

    def holding(self, sample: int) -> np.ndarray:
        """Returns the hyperedges that hold a sample."""
        return self.by_sample.indices[slice(*self.by_sample.indptr[sample : sample + 2])]

    def marks(self, relation: int | None = None) -> sp.csc_array:
        """The incidence matrix of one relation or of all, with a 1 for each member."""
        chosen = self.incidence if relation is None else self.incidence[:, self.relation == relation]
        return (chosen > 0).astype(np.int64)

    def pair_counts(self, codes: np.ndarray, size: int, relation: int | None = None) -> sp.csr_array:
        """Counts the ordered pairs of fellow members by their codes, ``[size, size]``. Code -1 is skipped."""
        known = np.flatnonzero(codes >= 0)
        coded = sp.csr_array((np.ones_like(known), (codes[known], known)), shape=(size, len(codes)))
        counts = coded @ self.marks(relation)
        return (counts @ counts.T - sp.diags_array(counts.sum(axis=1), dtype=np.int64)).tocsr()


def _hyperedges(links: Links) -> tuple[sp.csc_array, np.ndarray]:
    if links.kind == "hyperedges":
        matrix = links.matrix.tocsc()
        used = np.flatnonzero(np.diff(matrix.indptr))
        return matrix[:, used], links.ends[used].to_numpy(dtype=object)
    pairs = sp.triu(links.step.receive, format="coo")
    entries = (
        pairs.data.repeat(2),
        np.column_stack([pairs.row, pairs.col]).ravel(),
        2 * np.arange(pairs.nnz + 1),
    )
    return sp.csc_array(entries, shape=(len(links), pairs.nnz)), np.full(pairs.nnz, None)
