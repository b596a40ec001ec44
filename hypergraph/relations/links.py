"""One relation that the user gave."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypergraph.relations.step import Step

LinkKind = Literal["edges", "hyperedges"]


@dataclass(frozen=True, eq=False)
class Links:
    """Edges or hyperedges, as a sparse matrix from samples to named ends.

    Edges have no direction and no loops. Two members of a hyperedge have the affinity
    ``weight_i * weight_j / total weight``, which is never stored pair by pair. A selection of rows keeps its
    links to the samples left out, so that held-out samples can be attached to the rest.

    Attributes:
        kind: ``"edges"`` or ``"hyperedges"``.
        matrix: The weights, ``[samples, ends]``.
        samples: The rows' ids or, without ids, their numbers at the time of parsing.
        ends: The columns' names: of samples, which need not be among the rows, or of hyperedges.
        numbering: Tells apart the numberings of unrelated data sets; 0 where names are ids.

    Example:
        >>> from hypergraph.relations import parse_links
        >>> links = parse_links(3, hyperedges={"team": [[0, 1, 2], [0, 0, 0]]})["team"]
        >>> links.step.mean(np.array([0.0, 2.0, 4.0])).round(3)
        array([3., 2., 1.])
    """

    kind: LinkKind
    matrix: sp.csr_array = field(repr=False)
    samples: pd.Index = field(repr=False)
    ends: pd.Index = field(repr=False)
    numbering: int = field(default=0, repr=False)

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __getitem__(self, rows: Any) -> Self:
        """Selects samples by position, slice or mask."""
        rows = np.atleast_1d(np.arange(len(self))[rows])
        return replace(self, matrix=self.matrix[rows], samples=self.samples[rows])

    def equals(self, other: "Links") -> bool:
        """Whether as many other rows have the same links, leaving aside edges to samples outside these."""
        ends = self.samples if self.kind == "edges" else self.ends.append(other.ends).unique()
        return self.kind == other.kind and not (self._towards(ends) != other._towards(ends)).nnz

    def reindex(self, ids: pd.Index) -> Self:
        """Puts the rows in the order of ``ids``. An id that is new has no links."""
        if ids.equals(self.samples):
            return self
        return replace(self, matrix=_selection(ids, self.samples) @ self.matrix, samples=ids)

    def unlinked(self, size: int) -> Self:
        """The relation of some new samples that bring no links."""
        return replace(self, matrix=sp.csr_array((size, len(self.ends))), samples=pd.RangeIndex(size))

    def rename(self, ids: pd.Index) -> Self:
        """Gives the rows new ids. Edges to samples outside the rows are dropped."""
        if self.kind == "hyperedges":
            return replace(self, samples=ids)
        return replace(self, matrix=self.step.receive, samples=ids, ends=ids, numbering=0)

    def shuffled(self, rng: np.random.Generator) -> Self:
        """Returns random links among the rows, in which samples and hyperedges keep about as many."""
        is_edges = self.kind == "edges"
        pairs = sp.triu(self.step.receive, format="coo") if is_edges else self.matrix.tocoo()
        first, second = pairs.row, rng.permutation(pairs.col)
        if is_edges:
            first, second = np.split(rng.permutation(np.concatenate([pairs.row, pairs.col])), 2)
        matrix = sp.csr_array((pairs.data * ~(is_edges & (first == second)), (first, second)), pairs.shape)
        rows = pd.RangeIndex(len(self))
        return replace(self, matrix=matrix, samples=rows, ends=rows if is_edges else self.ends)

    @cached_property
    def step(self) -> Step:
        """Passes values among the rows. Its ``receive`` is their adjacency or incidence matrix."""
        if self.kind == "edges":
            adjacency = self._towards(self.samples)
            return Step(adjacency.maximum(adjacency.T).tocsr())
        incidence = self.matrix.astype(np.float64)
        shares = incidence.copy()
        shares.data /= incidence.sum(axis=0)[incidence.indices]
        return Step(incidence, shares.T.tocsr(), own=(incidence * shares).sum(axis=1))

    def attach(self, new: "Links") -> Step:
        """Returns the step from these samples to new ones. Links among the new ones are not followed.

        Raises:
            ValueError: If the new links are of the other kind, or number the samples in another way.
        """
        if new.kind != self.kind:
            raise ValueError(f"this relation holds {self.kind}, so new samples cannot bring {new.kind} to it")
        if new.numbering != self.numbering:
            raise ValueError(
                "the new samples' edges do not name the stored samples: use ids on both sides, or pass the "
                f"edges beside the new samples, numbering those from {len(self)} on"
            )
        receive = new._towards(self.samples if self.kind == "edges" else self.ends)
        return Step(receive, self.step.pool, sender_degree=self.step.degree)

    def _towards(self, names: pd.Index) -> sp.csr_array:
        """The matrix with one column for each of the names."""
        if names.equals(self.ends):
            return self.matrix
        return (self.matrix @ _selection(names, self.ends).T).tocsr()

    def state(self) -> dict[str, Any]:
        """Returns a tree for :func:`hypergraph.files.storage.write`."""
        arrays = {name: getattr(self.matrix, name) for name in ("data", "indices", "indptr")}
        arrays |= {"samples": self.samples.to_numpy(), "ends": self.ends.to_numpy()}
        return {"kind": self.kind, "version": 1, "config": {"numbering": self.numbering}, "arrays": arrays}

    @classmethod
    def from_state(cls, tree: dict[str, Any]) -> Self:
        """Restores what :meth:`state` returned."""
        arrays = tree["arrays"]
        samples, ends = (pd.Index(arrays[key], dtype=arrays[key].dtype) for key in ("samples", "ends"))
        entries = arrays["data"], arrays["indices"], arrays["indptr"]
        matrix = sp.csr_array(entries, shape=(len(samples), len(ends)))
        return cls(tree["kind"], matrix, samples, ends, **tree["config"])


def _selection(wanted: pd.Index, known: pd.Index) -> sp.csr_array:
    """A matrix ``[wanted, known]`` with a one where the names are equal."""
    if wanted.dtype != known.dtype:
        wanted, known = wanted.astype(str), known.astype(str)
    place = known.get_indexer(wanted)
    found = np.flatnonzero(place >= 0)
    ones = np.ones(len(found), dtype=np.float32)
    return sp.csr_array((ones, (found, place[found])), shape=(len(wanted), len(known)))
