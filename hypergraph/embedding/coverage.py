"""A few samples that stand for all the others."""

import heapq
from collections.abc import Mapping
from numbers import Integral

import numpy as np

from hypergraph.embedding.geometry import Geometry
from hypergraph.embedding.link_views import views_of
from hypergraph.embedding.view import draw, select
from hypergraph.relations import Links
from hypergraph.samples.modality import Modality

POOL = 4000
MAX_CHOSEN = 10_000
LABELS_PER_GROUP = 3
MIN_RANK, MAX_RANK = 4, 64
RICHNESS, NEED = 0.3, 0.2


def cover(
    modalities: Mapping[str, Modality],
    links: Mapping[str, Links],
    count: int,
    n: int,
    covered: np.ndarray | None = None,
    need: np.ndarray | None = None,
    allowed: np.ndarray | None = None,
) -> np.ndarray:
    """Picks ``n`` of ``count`` samples, so that every sample is similar to a picked or a covered one.

    This is greedy facility location in the label-free embedding, within a random pool if there are many
    samples. A sample serves better the more views it has, since its label teaches each of them.

    Args:
        modalities: The samples in search space.
        links: Their relations.
        count: Their number.
        n: How many to pick.
        covered: A mask of the samples that serve already, such as the labelled ones.
        need: How much each sample needs serving, from 0 to 1.
        allowed: A mask of the samples that may be picked.
    """
    covered = np.zeros(count, dtype=bool) if covered is None else covered
    free = np.flatnonzero(~covered if allowed is None else allowed & ~covered)
    if not isinstance(n, Integral) or not 0 <= n <= min(len(free), MAX_CHOSEN):
        raise ValueError(f"n must be an integer from 0 to {min(len(free), MAX_CHOSEN):,}, not {n!r}")
    rng, serving = np.random.default_rng(0), np.flatnonzero(covered)
    candidates = free[draw(len(free), max(POOL, 2 * n), rng)]
    pool = np.union1d(candidates, serving[draw(len(serving), POOL, rng)])
    views = select(views_of(modalities, links, rng)[0], pool)
    if not views:
        return candidates[:n]

    rank = np.clip((len(serving) + n) // LABELS_PER_GROUP, MIN_RANK, MAX_RANK)
    geometry = Geometry(views, len(pool), int(rank), rng)
    demand = np.ones(len(pool)) if need is None else need[pool]
    quality = geometry.present.mean(axis=1) ** RICHNESS * np.where(covered[pool], 1, demand**NEED)
    return pool[locate_facilities(geometry.embedding(), quality, demand, covered[pool], n)]


def locate_facilities(
    embedding: np.ndarray, quality: np.ndarray, demand: np.ndarray, given: np.ndarray, n: int
) -> np.ndarray:
    """Adds ``n`` rows, one by one, to maximise ``sum_i demand_i max_j quality_j max(0, e_i · e_j)²``.

    A row's gain can only shrink, so it is computed again only when it is on top.
    """

    def service(row: int) -> np.ndarray:
        return quality[row] * np.square((embedding @ embedding[row]).clip(0))

    served = np.zeros(len(embedding))
    for row in np.flatnonzero(given).tolist():
        served = np.maximum(served, service(row))
    losses = [(-np.inf, row) for row in np.flatnonzero(~given).tolist()]
    chosen: list[int] = []
    while len(chosen) < n:
        row = heapq.heappop(losses)[1]
        improved = np.maximum(served, service(row))
        entry = demand @ (served - improved), row
        if losses and entry > losses[0]:
            heapq.heappush(losses, entry)
        else:
            chosen.append(row)
            served = improved
    return np.array(chosen, dtype=np.int64)
