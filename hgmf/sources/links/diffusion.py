"""Diffusion along a weighted mixture of relations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hypergraph.relations.step import Step


class Diffusion(NamedTuple):
    """A mixture of the symmetrically normalised steps of some relations.

    Attributes:
        steps: Each relation's step.
        weights: Their weights, which sum to 1.
        loop: What is added to each degree, so that a node with one link does not take all from it.
    """

    steps: Sequence[Step]
    weights: Sequence[float]
    loop: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """One step."""
        parts = [
            weight * step.diffuse(values, self.loop)
            for step, weight in zip(self.steps, self.weights)
            if weight
        ]
        return np.add.reduce(parts, dtype=np.float32)

    def filled(self, values: np.ndarray, known: np.ndarray, count: int) -> np.ndarray:
        """Feature propagation (Rossi et al., 2022): the rows that are not known take their neighbours'."""
        result = values
        for _ in range(0 if known.all() else count):
            result = np.where(known[:, None], values, self(result))
        return result

    def pagerank(self, values: np.ndarray, damping: float, count: int) -> np.ndarray:
        """Personalised PageRank, which restarts from ``values`` with probability ``1 - damping``."""
        result = values
        for _ in range(count):
            result = damping * self(result) + (1 - damping) * values
        return result


def smoothness(step: Step, x: np.ndarray, known: np.ndarray) -> float | None:
    """How alike linked samples' centred features are, in standard errors; ``None`` if too few are linked."""
    products = (x * step.mean(x)).sum(1)[known & (step.sum(known.astype(np.float32)) > 0)]
    if len(products) < 30:
        return None
    return float(products.mean() / (products.std() + 1e-12) * len(products) ** 0.5)
