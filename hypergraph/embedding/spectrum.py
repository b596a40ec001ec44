"""The slowest-varying functions on a graph."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from hypergraph.embedding.view import View
from hypergraph.search.neighbour_index import NeighbourIndex

NEIGHBOURS = 10
SPARE_VECTORS = 8
MAX_ROUNDS, DEGREE = 20, 6
TOLERANCE = 2e-3


class Spectrum(NamedTuple):
    """Eigenvalues in descending order, and their eigenvectors as columns."""

    values: np.ndarray
    vectors: np.ndarray


def neighbour_graph(views: Iterable[View], count: int) -> sp.csr_array:
    """Joins each of ``count`` samples to its nearest in each of its views. The result is symmetric."""
    adjacency = sp.csr_array((count, count), dtype=np.float32)
    for rows, values in views:
        k = min(NEIGHBOURS, max(1, len(rows) // 4))
        nearest = NeighbourIndex(values, k + 1).search(values)[1]
        source, target = rows[nearest.ravel()], np.repeat(rows, k + 1)
        weight = (source != target).astype(np.float32)
        adjacency = adjacency + sp.csr_array((weight, (target, source)), shape=(count, count))
    return adjacency + adjacency.T


def graph_spectrum(adjacency: sp.csr_array, width: int, rng: np.random.Generator) -> Spectrum:
    """The leading eigenpairs of ``D^-1/2 A D^-1/2``."""
    scale = sp.diags_array(adjacency.sum(axis=1).clip(1e-6) ** -0.5)
    step = scale @ adjacency @ scale
    return leading(step.dot, adjacency.shape[0], width, rng)


def leading(
    operator: Callable[[np.ndarray], np.ndarray],
    count: int,
    width: int,
    rng: np.random.Generator,
    lowest: float = -1.0,
) -> Spectrum:
    """The leading eigenpairs of a symmetric operator whose eigenvalues lie from ``lowest`` to 1.

    This is subspace iteration with a Chebyshev filter. Unlike Lanczos's method it finds every copy of a
    repeated eigenvalue, and well-separated clusters give just that.
    """
    block = rng.standard_normal((count, min(count, width + SPARE_VECTORS)), dtype=np.float32)
    for _ in range(MAX_ROUNDS):
        block = np.linalg.qr(block)[0]
        image = operator(block)
        values, rotation = np.linalg.eigh(block.T @ image)
        values, block, image = values[::-1], block @ rotation[:, ::-1], image @ rotation[:, ::-1]
        if np.linalg.norm(image - values * block, axis=0)[:width].max() < TOLERANCE:
            break
        found, block = block, _chebyshev(operator, block, image, lowest, float(values[-1]))
    else:
        block = found
    return Spectrum(values[:width], block[:, :width])


def _chebyshev(
    operator: Callable[[np.ndarray], np.ndarray],
    block: np.ndarray,
    image: np.ndarray,
    low: float,
    high: float,
) -> np.ndarray:
    """Applies a polynomial that stays within 1 from ``low`` to ``high``, and grows fastest above that."""
    radius = max(high - low, (1 - low) / 3) / 2  # A narrower band would outgrow float32's precision.
    centre = low + radius
    before, current = block, (image - centre * block) / radius
    for _ in range(DEGREE - 1):
        before, current = current, 2 * (operator(current) - centre * current) / radius - before
    return current
