"""Rough nearest neighbours by comparing each query with every vector."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from hypergraph.search.library import load_faiss

MAX_PACKED = 4096
TILE_CELLS = 1 << 18
MIN_TILES_FOR_THREADS = 32


def as_queries(rows: np.ndarray) -> np.ndarray:
    """Extends rows so that ``as_queries(q) @ as_vectors(x).T`` is their squared distance."""
    return np.column_stack([rows, np.einsum("ij,ij->i", rows, rows), np.ones(len(rows), dtype=np.float32)])


def as_vectors(rows: np.ndarray) -> np.ndarray:
    """See :func:`as_queries`."""
    return np.column_stack(
        [-2 * rows, np.ones(len(rows), dtype=np.float32), np.einsum("ij,ij->i", rows, rows)]
    )


def scan(vectors: np.ndarray, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the ``count`` least squared distances of each query, perhaps rounded down, and their positions.

    Among few vectors, faiss spends most of its time on heaps. There each distance instead carries its
    position in its lowest bits, so that one vectorised partition selects both.
    """
    faiss = load_faiss()
    if len(vectors) > MAX_PACKED:
        return faiss.knn(queries, vectors, count)
    right, positions = as_vectors(vectors).T, np.arange(len(vectors), dtype=np.int32)
    low_bits, step = (1 << len(vectors).bit_length()) - 1, TILE_CELLS // len(vectors)
    best = np.empty((len(queries), count), dtype=np.int32)

    def select(start: int) -> None:
        keys = (as_queries(queries[start : start + step]) @ right).view(np.int32)
        keys &= ~low_bits
        keys |= positions
        keys.partition(count - 1)
        best[start : start + step] = np.sort(keys[:, :count])

    tiles, threads = range(0, len(queries), step), faiss.omp_get_max_threads()
    if threads > 1 and len(tiles) >= MIN_TILES_FOR_THREADS:
        with ThreadPoolExecutor(threads) as pool, threadpool_limits(1, "blas"):
            list(pool.map(select, tiles))
    else:
        list(map(select, tiles))
    return (best & ~low_bits).view(np.float32), (best & low_bits).astype(np.int64)
