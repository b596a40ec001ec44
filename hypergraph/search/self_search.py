"""Exact search when the queries are the stored rows, which computes each distance once and not twice."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from hypergraph.search.library import load_faiss
from hypergraph.search.nearest import Hits, best_hits, rounding
from hypergraph.search.scan import as_queries, as_vectors

GROUP_ROWS = 1000
TILE_ROWS, TILE_COLUMNS = 512, 512
MAX_HITS_PER_NEIGHBOUR = 100


def propose(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Returns what ``faiss.knn(vectors, vectors, count)`` does, or None if ties make that the better way.

    A search within small groups bounds each row's reach. With the rows sorted by reach, a pair matters to
    either of its rows only if it lies within the reach of the later one.
    """
    faiss = load_faiss()

    left, right = as_queries(vectors), as_vectors(vectors)
    groups, reach = _groups(vectors, max(GROUP_ROWS, count)), np.empty(len(vectors), dtype=np.float32)
    with ThreadPoolExecutor(faiss.omp_get_max_threads()) as pool, threadpool_limits(1, "blas"):
        reach[np.concatenate(groups)] = np.concatenate(
            list(pool.map(partial(_reach, left, right, count), groups))
        )
        reach += 4 * rounding(vectors, reach.clip(0))
        order = np.argsort(reach)
        budget = MAX_HITS_PER_NEIGHBOUR * count * TILE_ROWS
        scan = partial(_scan, left[order], right[order], reach[order], budget)
        strips = list(pool.map(scan, range(0, len(order), TILE_ROWS)))
    if not all(strips):
        return None
    return best_hits([(order[a], distance, order[b]) for strip in strips for a, distance, b in strip], count)


def _groups(vectors: np.ndarray, size: int) -> list[np.ndarray]:
    """Splits the rows into groups of at least ``size`` that lie roughly together."""
    faiss = load_faiss()

    count = len(vectors) // size
    means = faiss.Kmeans(vectors.shape[1], count, niter=4, seed=0, max_points_per_centroid=100)
    means.train(vectors)
    return np.array_split(np.argsort(means.assign(vectors)[1], kind="stable"), count)


def _reach(left: np.ndarray, right: np.ndarray, count: int, group: np.ndarray) -> np.ndarray:
    """The squared distance within which each row of a group has ``count`` rows of that group."""
    distance = left[group] @ right[group].T
    distance.partition(count - 1)
    return distance[:, count - 1].copy()


def _scan(left: np.ndarray, right: np.ndarray, reach: np.ndarray, budget: int, start: int) -> list[Hits]:
    """The pairs of one strip of rows with the rows up to them; nothing if there are over ``budget``."""
    stop, found = min(start + TILE_ROWS, len(left)), []
    for first in range(0, stop, TILE_COLUMNS):
        tile = left[start:stop] @ right[first : min(first + TILE_COLUMNS, stop)].T
        places = np.flatnonzero(tile <= reach[start:stop, None])
        budget -= len(places)
        if budget < 0:
            return []
        row, column = np.divmod(places, tile.shape[1])
        found.append((start + row, tile.ravel()[places], first + column))
    later, distance, earlier = map(np.concatenate, zip(*found))
    back = (earlier < start) & (distance <= reach[earlier])
    return [(later, distance, earlier), (earlier[back], distance[back], later[back])]
