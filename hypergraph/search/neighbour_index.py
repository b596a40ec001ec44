"""The search index of one block: exact when small, an inverted file when large."""

import numpy as np

from hypergraph.patterns import distinct_rows
from hypergraph.search.inverted_file import Cells, InvertedFile, fit_cells
from hypergraph.search.nearest import CHUNK_CELLS, NOTHING, SPARE, nearest, pack, unpack
from hypergraph.search.self_search import propose

MAX_EXACT = 30_000
MIN_SELF_SEARCH = 6000


class NeighbourIndex:
    """Finds the nearest rows of a float32 array, the lower row winning ties.

    Equal rows are searched as one, so that thousands of duplicates cost nothing. Above ``MAX_EXACT``
    distinct rows, the search is approximate.

    Args:
        vectors: The rows to search.
        k: How many rows a search returns.
        cells: The ``cells`` of an earlier index of the same rows, to rebuild that very index.
    """

    def __init__(self, vectors: np.ndarray, k: int, cells: Cells | None = None) -> None:
        first, group = distinct_rows(vectors)
        self.k = k
        self.vectors = vectors[first] if len(first) < len(vectors) else vectors
        self._distinct = group
        self._copies = np.argsort(group, kind="stable")
        self._starts = np.concatenate([[0], np.cumsum(np.bincount(group))])
        self.cells = cells or (fit_cells(self.vectors, k) if len(first) > MAX_EXACT else None)
        self._file = InvertedFile(self.vectors, self.cells) if self.cells else None

    @property
    def rows(self) -> np.ndarray:
        """All the rows, copies included."""
        return self.vectors[self._distinct] if len(self._distinct) > len(self.vectors) else self.vectors

    def search(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns squared distances and rows, both ``[queries, k]``, nearest first; -1 pads the rows."""
        keys = self._file.search(queries, self.k) if self._file else self._search_exactly(queries)
        if len(self._copies) > len(self.vectors):
            step = max(1, CHUNK_CELLS // self.k**2)
            for start in range(0, len(keys), step):
                keys[start : start + step] = self._with_copies(keys[start : start + step])
        return unpack(keys)

    def _search_exactly(self, queries: np.ndarray) -> np.ndarray:
        count = self.k + SPARE
        itself = len(queries) >= max(MIN_SELF_SEARCH, 100 * count) and np.array_equal(queries, self.vectors)
        return nearest(self.vectors, queries, self.k, proposed=propose(queries, count) if itself else None)

    def _with_copies(self, keys: np.ndarray) -> np.ndarray:
        """Replaces each distinct row by its first copies, and keeps the best ``k``."""
        distance, group = unpack(keys[..., None])
        slots = self._starts[group] + np.arange(self.k)
        rows = self._copies.take(slots, mode="clip")
        keys = np.where((group >= 0) & (slots < self._starts[group + 1]), pack(distance, rows), NOTHING)
        return np.sort(keys.reshape(len(keys), -1), axis=1)[:, : self.k]
