"""Whether a cluster comes back when the samples change."""

import numpy as np

from hgmf.clustering.partition import partition
from hypergraph.embedding.geometry import Geometry
from hypergraph.embedding.view import Views, draw, select

RESAMPLES = 4
SHARE = 0.75
MAX_SAMPLES = 3000


def stability(views: Views, clusters: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each cluster's mean Jaccard index with its best match, when random subsets are clustered afresh.

    It is NaN where there is nothing to compare: for a single cluster, or too few samples.
    """
    size = min(MAX_SAMPLES, int(SHARE * len(clusters)))
    total, seen = np.zeros(count), np.zeros(count)
    for _ in range(RESAMPLES if 1 < count < size else 0):
        rows = draw(len(clusters), size, rng)
        if chosen := select(views, rows):
            again = partition(Geometry(chosen, size, count, rng)).argmax(axis=1)
            shared = np.bincount(clusters[rows] * count + again, minlength=count**2).reshape(count, count)
            either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
            total += (shared / either.clip(1)).max(axis=1)
            seen += shared.any(axis=1)
    return total / np.where(seen, seen, np.nan)
