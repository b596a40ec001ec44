"""The search index of one block: exact when small, an inverted file when large."""

from typing import Any, NamedTuple

import numpy as np

from hypergraph.nearest import CHUNK_CELLS, NOTHING, nearest, pack, unpack
from hypergraph.patterns import distinct_rows

MAX_EXACT = 30_000
MAX_SCANNED = 12_000
MIN_PROBES = 8
TARGET_RECALL = 0.985
TRIAL_QUERIES = 1000


class Cells(NamedTuple):
    """All that is needed to rebuild an inverted file, and the recall it had on trial queries."""

    centroids: np.ndarray
    probes: int
    recall: float


class NeighbourIndex:
    """Finds the nearest rows of a float32 array, the lower row winning ties.

    Equal rows are searched as one, so that thousands of duplicates cost nothing. Above ``MAX_EXACT``
    distinct rows, a query scans only its nearest k-means cells: as many as trial queries needed to reach
    ``TARGET_RECALL``, but about ``MAX_SCANNED`` rows at most, so that its cost stops growing.

    Args:
        vectors: The rows to search.
        k: How many rows a search returns.
        cells: The ``cells`` of an earlier index of the same rows, to rebuild that very index.
    """

    def __init__(self, vectors: np.ndarray, k: int, cells: Cells | None = None) -> None:
        first, group = distinct_rows(vectors)
        self.k = k
        self.vectors = vectors[first] if len(first) < len(vectors) else vectors
        self._copies = np.argsort(group, kind="stable")
        self._starts = np.concatenate([[0], np.cumsum(np.bincount(group))])
        self.cells = cells or (self._fit_cells() if len(first) > MAX_EXACT else None)
        if self.cells:
            self._fill(self.cells)

    def search(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns squared distances and rows, both ``[queries, k]``, nearest first; -1 pads the rows."""
        if self.cells:
            order = np.argsort(_nearest_cells(self.cells.centroids, queries, 1)[:, 0])
            keys = np.empty((len(queries), self.k), dtype=np.int64)
            # Queries of one cell scan much the same rows, which then stay in the processor's cache.
            step = CHUNK_CELLS // max(self.cells.probes, queries.shape[1])
            for rows in np.split(order, range(step, len(order), step)):
                keys[rows] = nearest(self.vectors, queries[rows], self.k, self._scan)
        else:
            keys = nearest(self.vectors, queries, self.k)
        if len(self._copies) > len(self.vectors):
            step = max(1, CHUNK_CELLS // self.k**2)
            for start in range(0, len(keys), step):
                keys[start : start + step] = self._with_copies(keys[start : start + step])
        return unpack(keys)

    def _with_copies(self, keys: np.ndarray) -> np.ndarray:
        """Replaces each distinct row by its first copies, and keeps the best ``k``."""
        distance, group = unpack(keys[..., None])
        slots = self._starts[group] + np.arange(self.k)
        rows = self._copies.take(slots, mode="clip")
        keys = np.where((group >= 0) & (slots < self._starts[group + 1]), pack(distance, rows), NOTHING)
        return np.sort(keys.reshape(len(keys), -1), axis=1)[:, : self.k]

    def _fit_cells(self) -> Cells:
        import faiss

        rows, width = self.vectors.shape
        count = int(2 * rows**0.5)
        means = faiss.Kmeans(
            width, count, niter=8, seed=0, min_points_per_centroid=1, max_points_per_centroid=48
        )
        means.train(self.vectors)
        centroids = np.asarray(means.centroids)
        trial = self.vectors[np.linspace(0, rows - 1, TRIAL_QUERIES).astype(int)]
        neighbours = unpack(nearest(self.vectors, trial, min(max(self.k, 2), rows)))[1][:, 1:]
        homes = _nearest_cells(centroids, self.vectors[neighbours.ravel()], 1)
        limit = min(count, max(MIN_PROBES, MAX_SCANNED * count // rows))
        visited = _nearest_cells(centroids, trial, limit)
        hits = homes.reshape(len(trial), -1, 1) == visited[:, None]
        recall = hits.mean(axis=(0, 1)).cumsum()
        probes = min(limit, max(MIN_PROBES, int(np.searchsorted(recall, TARGET_RECALL)) + 1))
        return Cells(centroids, probes, float(recall[probes - 1]))

    def _fill(self, cells: Cells) -> None:
        import faiss
        from faiss.contrib.ivf_tools import add_preassigned

        count, width = cells.centroids.shape
        quantizer = faiss.IndexFlatL2(width)
        quantizer.add(cells.centroids)
        self._lists: Any = faiss.IndexIVFFlat(quantizer, width, count)
        self._lists.nprobe = cells.probes
        self._centroids = cells.centroids
        add_preassigned(self._lists, self.vectors, _nearest_cells(cells.centroids, self.vectors, 1)[:, 0])

    def _scan(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        visited = _nearest_cells(self._centroids, queries, self._lists.nprobe)
        return self._lists.search_preassigned(queries, count, visited, None)


def _nearest_cells(centroids: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    return unpack(nearest(centroids, queries, count))[1].astype(np.int64)
