"""Nearest neighbours outside the query's own group."""

import numpy as np

from hypergraph.search.nearest import NOTHING, pack
from hypergraph.search.neighbour_index import NeighbourIndex

MAX_SKIPPED = 48


def nearest_apart(
    vectors: np.ndarray, groups: np.ndarray, queries: np.ndarray, own: np.ndarray, k: int
) -> np.ndarray:
    """Returns packed keys ``[queries, k]`` of the nearest vectors whose group is not the query's ``own``.

    Where groups are small, a search fetches enough to skip one. Else they are split in two halves, and only
    the half that holds a query's group is split further. So large groups cost no more than small ones.
    """

    def search(rows: np.ndarray, asking: np.ndarray, count: int) -> np.ndarray:
        distance, found = NeighbourIndex(vectors[rows], count).search(queries[asking])
        keys = pack(distance, np.where(found >= 0, rows[found], -1))
        keys[groups[rows[found]] == own[asking, None]] = NOTHING
        return keys

    best = np.full((len(queries), k), NOTHING)

    def merge(asking: np.ndarray, keys: np.ndarray) -> None:
        best[asking] = np.sort(np.hstack([best[asking], keys]), axis=1)[:, :k]

    pending = [(np.arange(len(vectors)), np.arange(len(queries)))]
    while pending:
        rows, asking = pending.pop()
        names, sizes = np.unique(groups[rows], return_counts=True)
        if sizes.max() <= MAX_SKIPPED:
            merge(asking, search(rows, asking, k + int(sizes.max())))
            continue
        inside = np.isin(own[asking], names)
        if not inside.all():
            merge(asking[~inside], search(rows, asking[~inside], k))
        if inside.any() and len(names) > 1:
            halves = np.array_split(names[np.argsort(sizes, kind="stable")], 2)
            pending += [(rows[np.isin(groups[rows], half)], asking[inside]) for half in halves]
    return best
