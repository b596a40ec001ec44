"""Nearest neighbours that do not depend on the batch, the thread count or a scan's rounding.

A matrix product rounds one way for few queries and another way for many. So scans only propose candidates,
which are then ranked by a distance computed pair by pair, with the lower position winning ties.
"""

from collections.abc import Callable

import numpy as np

from hypergraph.search.library import load_faiss
from hypergraph.search.scan import scan

Fetch = Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]
Hits = tuple[np.ndarray, np.ndarray, np.ndarray]  # Queries, rough distances and positions.

SPARE = 4
CHUNK_CELLS = 1 << 21
NOTHING = np.int64(0x7F800000_FFFFFFFF)  # An infinite distance at position -1.


def pack(distance: np.ndarray, position: np.ndarray) -> np.ndarray:
    """Joins float32 distances and positions into integers that sort by distance, then by position."""
    keys = distance.view(np.int32).astype(np.int64) << 32 | position
    return np.where((position >= 0) & np.isfinite(distance), keys, NOTHING)


def unpack(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Undoes :func:`pack`. Where there is no neighbour, the position is -1."""
    return (keys >> 32).astype(np.int32).view(np.float32), keys.astype(np.int32)


def pair_distances(vectors: np.ndarray, queries: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Returns the squared distance of ``queries[i]`` to ``vectors[positions[i, j]]``, for float32 input."""
    faiss = load_faiss()

    result = np.full(positions.shape, np.inf, dtype=np.float32)
    arrays = [result, *map(np.ascontiguousarray, (queries, vectors, positions.astype(np.int64)))]
    pointers = map(faiss.swig_ptr, arrays)
    faiss.fvec_L2sqr_by_idx(*pointers, vectors.shape[1], *positions.shape)
    return result


def best_hits(hits: list[Hits], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the ``count`` least distances of each query, and their positions. Each must have as many."""
    owner, rough, position = map(np.concatenate, zip(*hits))
    order = np.argsort(owner << 32 | np.abs(rough).view(np.int32))
    counts = np.bincount(owner)
    best = order[(counts.cumsum() - counts)[:, None] + np.arange(count)]
    return rough[best], position[best]


def nearest(
    vectors: np.ndarray,
    queries: np.ndarray,
    k: int,
    fetch: Fetch | None = None,
    proposed: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """Returns the ``k`` nearest vectors of each query, in order, as packed keys ``[queries, k]``.

    Args:
        vectors: The float32 candidates.
        queries: The float32 queries.
        k: How many to find. Places that cannot be filled hold ``NOTHING``.
        fetch: Takes queries and a count, and returns sorted rough distances and positions.
            The default searches all the vectors.
        proposed: Those distances and positions for ``k + SPARE``, if they are known already.
    """
    result = np.full((len(queries), k), NOTHING)
    pending, count = np.arange(len(queries)), k + SPARE
    while len(pending):
        count = min(count, len(vectors))
        step = max(1, CHUNK_CELLS // max(count, vectors.shape[1]))
        unsettled = []
        for rows in np.split(pending, range(step, len(pending), step)):
            batch = queries[rows]
            if proposed:
                rough, found = (part[rows] for part in proposed)
            else:
                rough, found = fetch(batch, count) if fetch else scan(vectors, batch, count)
            keys = np.sort(pack(pair_distances(vectors, batch, found), found), axis=1)[:, :k]
            result[rows, : keys.shape[1]] = keys
            last = unpack(keys[:, -1])[0].astype(np.float64)
            unsettled.append(rows[(found[:, -1] >= 0) & (rough[:, -1] <= last + rounding(batch, last))])
        if count == len(vectors):
            break
        pending, count, proposed = np.concatenate(unsettled), 4 * count, None
    return result


def rounding(queries: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Bounds the float32 error of |q|² + |x|² - 2 q·x for any x within the given squared distance of q."""
    length = np.sqrt(np.einsum("ij,ij->i", queries, queries, dtype=np.float64))
    return (queries.shape[1] + 4) * 2.0**-24 * (2 * length + np.sqrt(distance)) ** 2
