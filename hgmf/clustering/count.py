"""How many clusters there are, if any."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from hypergraph.embedding.spectrum import graph_spectrum, neighbour_graph
from hypergraph.embedding.view import View, Views, standardise

MAX_CLUSTERS = 30
MIN_CLUSTER_SIZE = 8
WIDTH = 24
REFERENCES = 3
FLOOR = 0.1
APART = 0.2
MAX_LEVELS = 10
MAX_PILE = 0.2


def choose_count(views: Views, count: int, rng: np.random.Generator) -> tuple[int, pd.DataFrame]:
    """Returns the number of clusters, 1 if there is no sign of any, and the evidence for each number.

    With ``k`` clusters, the first ``k`` eigenvalues of the k-NN graph's Laplacian are small. They are set
    against those of single Gaussians that have the data's covariance and missing patterns. Views of noise can
    drown another's clusters, so if all together show none, each is tried alone.
    """
    reduced = [View(rows, standardise(_spread_ties(values, rng), WIDTH)) for rows, values in views.values()]
    table = _evidence(reduced, count, rng)
    if len(reduced) > 1 and not table["significant"].any():
        alone = [_evidence([View(np.arange(len(rows)), values)], len(rows), rng) for rows, values in reduced]
        found = [other for other in alone if other["significant"].any()]
        table = max(found, key=lambda t: t["score"][t["significant"]].max(), default=table)
    if table["apart"].any():
        return int(table.index[table["apart"]].max()), table
    return (int(table["score"].idxmax()) if table["significant"].any() else 1), table


def _spread_ties(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Spaces equal values as a Gaussian's quantiles are, and all of a discrete or zero-inflated column.

    Otherwise every category, detection limit and filled-in mean would pass for a cluster.
    """
    order = np.lexsort((rng.random(values.shape, dtype=np.float32), values), axis=0)
    steps = np.diff(np.take_along_axis(values, order, axis=0), axis=0)
    piled = (values == values.min(axis=0)).mean(axis=0) > MAX_PILE
    discrete = piled | (np.count_nonzero(steps, axis=0) < MAX_LEVELS)
    quantiles = ndtri((np.arange(len(values)) + 0.5) / len(values))
    steps = np.where(discrete | (steps == 0), np.outer(np.diff(quantiles), values.std(axis=0)), steps)
    spread = np.zeros_like(values)
    np.put_along_axis(spread, order[1:], steps.cumsum(axis=0), axis=0)
    return spread


def _evidence(views: list[View], count: int, rng: np.random.Generator) -> pd.DataFrame:
    """By number of clusters: the ``excess`` of the reference's eigenvalue, and of the ``gap`` after it.

    In a few dimensions even the reference's eigenvalues are too small to show a gap. What counts there is
    whether the graph all but falls ``apart`` into so many pieces, where the reference does not.
    """
    most = min(MAX_CLUSTERS, count // MIN_CLUSTER_SIZE) if views else 0
    excess = gap = np.empty(0)
    apart = np.empty(0, dtype=bool)
    if most >= 2:
        observed = _laplacian_values(views, count, most + 1, rng)
        references = [_gaussian_like(views, count, rng) for _ in range(REFERENCES)]
        expected = np.mean([_laplacian_values(other, count, most + 1, rng) for other in references], axis=0)
        excess = (expected - observed)[1:-1]
        gap = np.diff(np.log((observed + FLOOR) / (expected + FLOOR)))[1:]
        apart = (expected[1] < FLOOR) & (observed < APART * expected)[1:-1] & (excess > 2 / count)
    numbers = pd.RangeIndex(2, 2 + len(gap), name="clusters")
    table = pd.DataFrame({"excess": excess, "gap": gap}, numbers, dtype=float)
    table["score"] = table["gap"] * np.sqrt(table["excess"].clip(0))
    # Each bar has a part for shapes that are merely not Gaussian, and a part for chance.
    chance = count**-0.5
    wide_gap = (table["gap"] > 0.1 + 1.5 * chance) & (table["excess"] > 0)
    table["apart"] = apart
    table["significant"] = apart | wide_gap | (table["excess"] > 0.07 + 0.6 * chance)
    return table


def _laplacian_values(views: list[View], count: int, width: int, rng: np.random.Generator) -> np.ndarray:
    return 1 - graph_spectrum(neighbour_graph(views, count), width, rng).values


def _gaussian_like(views: list[View], count: int, rng: np.random.Generator) -> list[View]:
    """Draws from one Gaussian, with each covariance taken from the samples that have both views."""
    widths = [values.shape[1] for _, values in views]
    owner = np.repeat(np.arange(len(views)), widths)
    joined, present = np.zeros((count, len(owner))), np.zeros((count, len(views)))
    for number, (rows, values) in enumerate(views):
        joined[np.ix_(rows, owner == number)], present[rows, number] = values, 1
    covariance = joined.T @ joined / (present.T @ present).clip(1)[np.ix_(owner, owner)]
    variance, axes = np.linalg.eigh(covariance)
    drawn = rng.standard_normal(joined.shape) @ (axes * np.sqrt(variance.clip(0))).T
    drawn *= np.sqrt(covariance.diagonal()) / drawn.std(axis=0).clip(1e-12)
    return [
        View(rows, drawn[np.ix_(rows, owner == n)].astype(np.float32)) for n, (rows, _) in enumerate(views)
    ]
