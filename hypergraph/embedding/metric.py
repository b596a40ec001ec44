"""The metric in which a view's rows are compared."""

from typing import NamedTuple, Self

import numpy as np

from hypergraph.embedding.view import principal_axes

MIN_SHARE = 0.005
SOFTNESS = 4.0


class Metric(NamedTuple):
    """Evens out the leading principal axes, then draws wide rows towards a sphere.

    Telling ``rank`` groups apart takes about as many directions, so an axis of variance ``s`` is divided by
    ``sqrt(s + t)``, where ``t`` is the variance of axis number ``rank``. A row ``z`` then becomes
    ``z / sqrt(|z|² + softness)``: in many dimensions, length mostly tells how noisy a row is, and short rows
    become hubs. The softness grows as the dimensions get fewer, where length matters.
    """

    centre: np.ndarray
    matrix: np.ndarray
    softness: float
    scale: float

    @classmethod
    def fit(cls, values: np.ndarray, rank: int) -> Self:
        """Fits on rows that vary. They come out with a total variance of 1."""
        centre = values.mean(axis=0)
        variance, axes = principal_axes(values - centre)
        level = max(variance[min(rank, len(variance)) - 1], MIN_SHARE * variance.sum())
        evened = variance / (variance + level)
        matrix = axes / np.sqrt((variance + level) * evened.sum())
        softness = SOFTNESS * np.square(evened / evened.sum()).sum()
        unscaled = cls(centre, matrix, float(softness), 1.0)
        return unscaled._replace(scale=float(unscaled.apply(values).var(axis=0).sum() ** -0.5))

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Maps rows."""
        z = (values - self.centre) @ self.matrix
        return self.scale * z / np.sqrt(np.square(z).sum(axis=1, keepdims=True) + self.softness)
