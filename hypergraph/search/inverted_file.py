"""Approximate search: each query scans only the k-means cells nearest to it."""

from typing import Any, NamedTuple

import numpy as np

from hypergraph.patterns import groups
from hypergraph.search.library import load_faiss
from hypergraph.search.nearest import CHUNK_CELLS, best_hits, nearest, unpack
from hypergraph.search.scan import TILE_CELLS, as_queries, as_vectors, scan

MAX_SCANNED = 12_000
MIN_PROBES = 8
TARGET_RECALL = 0.985
TRIAL_QUERIES = 1000
MIN_QUERIES_PER_CELL = 20
FIRST_ROWS_PER_HIT, GROWTH = 25, 5


class Cells(NamedTuple):
    """All that is needed to rebuild an inverted file, and the recall it had on trial queries."""

    centroids: np.ndarray
    probes: int
    recall: float


def fit_cells(vectors: np.ndarray, k: int) -> Cells:
    """Clusters the vectors, and finds how many cells a query must scan to reach ``TARGET_RECALL``.

    The cells scanned hold about ``MAX_SCANNED`` rows at most, so that the cost of a query stops growing.
    """
    faiss = load_faiss()

    rows, width = vectors.shape
    count = int(2 * rows**0.5)
    means = faiss.Kmeans(width, count, niter=8, seed=0, min_points_per_centroid=1, max_points_per_centroid=48)
    means.train(vectors)
    centroids = np.asarray(means.centroids)
    trial = vectors[np.linspace(0, rows - 1, TRIAL_QUERIES).astype(int)]
    neighbours = unpack(nearest(vectors, trial, min(max(k, 2), rows)))[1][:, 1:]
    homes = _nearest_cells(centroids, vectors[neighbours.ravel()], 1)
    limit = min(count, max(MIN_PROBES, MAX_SCANNED * count // rows))
    hits = homes.reshape(len(trial), -1, 1) == _nearest_cells(centroids, trial, limit)[:, None]
    recall = hits.mean(axis=(0, 1)).cumsum()
    probes = min(limit, max(MIN_PROBES, int(np.searchsorted(recall, TARGET_RECALL)) + 1))
    return Cells(centroids, probes, float(recall[probes - 1]))


class InvertedFile:
    """A faiss ``IndexIVFFlat`` whose answer is the exact nearest rows within a query's cells.

    Cells are assigned by :func:`nearest`, not by faiss's quantizer, whose rounding depends on the batch.
    """

    def __init__(self, vectors: np.ndarray, cells: Cells) -> None:
        faiss = load_faiss()
        from faiss.contrib.ivf_tools import add_preassigned

        self._vectors, self._cells = vectors, cells
        count, width = cells.centroids.shape
        quantizer = faiss.IndexFlatL2(width)
        quantizer.add(cells.centroids)
        self._index: Any = faiss.IndexIVFFlat(quantizer, width, count)
        self._index.nprobe = cells.probes
        homes = _nearest_cells(cells.centroids, vectors, 1)[:, 0]
        add_preassigned(self._index, vectors, homes)
        self._members = groups(homes, count)

    def search(self, queries: np.ndarray, k: int) -> np.ndarray:
        """Returns packed keys, as :func:`nearest` does."""
        # Queries of one cell scan much the same rows, so they are taken together.
        order = np.argsort(scan(self._cells.centroids, queries, 1)[1][:, 0])
        keys = np.empty((len(queries), k), dtype=np.int64)
        step = CHUNK_CELLS // max(self._cells.probes, queries.shape[1])
        for rows in np.split(order, range(step, len(order), step)):
            keys[rows] = nearest(self._vectors, queries[rows], k, self._fetch)
        return keys

    def _fetch(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Scans with faiss, which goes query by query; in a large batch, only the first few cells."""
        centroids, probes, _ = self._cells
        visited = _nearest_cells(centroids, queries, probes)
        done = 1 + FIRST_ROWS_PER_HIT * count * len(centroids) // len(self._vectors)
        if visited.size < MIN_QUERIES_PER_CELL * len(centroids):
            done = probes
        first = np.where(np.arange(probes) < done, visited, -1)
        unused = np.zeros(first.shape, dtype=np.float32)  # Distances to the cells, which flat lists ignore.
        best = self._index.search_preassigned(queries, count, first, unused)
        while done < probes:
            best = self._improve(queries, visited[:, done : GROWTH * done], *best)
            done *= GROWTH
        return best

    def _improve(
        self, queries: np.ndarray, visited: np.ndarray, distance: np.ndarray, found: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Merges in closer rows from further cells, with one matrix product for all visitors of a cell."""
        extended, bar = as_queries(queries), np.ascontiguousarray(distance[:, -1])
        hits = [(np.repeat(np.arange(len(queries)), found.shape[1]), distance.ravel(), found.ravel())]
        for members, visits in zip(self._members, groups(visited.ravel(), len(self._members))):
            if not len(members):
                continue
            rows, step = as_vectors(self._vectors[members]), 1 + TILE_CELLS // len(members)
            for start in range(0, len(visits), step):
                visitors = visits[start : start + step] // visited.shape[1]
                scores = rows @ extended.take(visitors, axis=0).T
                places = (scores < bar[visitors]).ravel().nonzero()[0]
                row, query = np.divmod(places, len(visitors))
                hits.append((visitors[query], scores.take(places), members[row]))
        return best_hits(hits, found.shape[1])


def _nearest_cells(centroids: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    return unpack(nearest(centroids, queries, count))[1].astype(np.int64)
