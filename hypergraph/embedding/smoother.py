"""Kernel ridge regression from one view, to any target and at little cost for each."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from hypergraph.embedding.metric import Metric
from hypergraph.embedding.view import View, draw, principal_axes

LANDMARKS = 384
INVERSE_LENGTH = 1.2
JITTER = 1e-3
PENALTY = 0.3
STIFF_PENALTY_PER_ROW = 0.003
CHUNK_ROWS = 4096


def matern(values: np.ndarray, landmarks: np.ndarray, inverse_length: float) -> np.ndarray:
    """The Matérn-3/2 kernel, ``(1 + r) exp(-r)``."""
    squares = np.square(values).sum(axis=1, keepdims=True) + np.square(landmarks).sum(axis=1)
    r = inverse_length * np.sqrt((squares - 2 * values @ landmarks.T).clip(0))
    return (1 + r) * np.exp(-r)


class KernelMap(NamedTuple):
    """A fitted regression, whose mean over the rows that it was fitted to is zero."""

    metric: Metric
    landmarks: np.ndarray
    inverse_length: float
    coefficients: np.ndarray
    offset: np.ndarray

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Maps the vectors of a view. In float64, so that a row's result does not depend on the others."""
        result = np.empty((len(values), len(self.offset)))
        for start in range(0, len(values), CHUNK_ROWS):
            rows = self.metric.apply(values[start : start + CHUNK_ROWS].astype(np.float64))
            kernel = matern(rows, self.landmarks, self.inverse_length)
            result[start : start + CHUNK_ROWS] = kernel @ self.coefficients - self.offset
        return result

    def state(self) -> dict[str, Any]:
        """Returns a tree for :func:`hypergraph.files.storage.write`."""
        return self._asdict() | {"metric": self.metric._asdict()}

    @classmethod
    def from_state(cls, tree: dict[str, Any]) -> Self:
        """Restores what :meth:`state` returned."""
        return cls(**tree)._replace(metric=Metric(**tree["metric"]))


class Smoother:
    """The regression's hat matrix ``basis @ basis.T``, on centred Nyström features.

    Centring keeps the mere presence of a view from saying anything about a sample.

    Attributes:
        rows: The samples that have the view.
        values: Their vectors in the metric.
    """

    def __init__(self, view: View, rank: int, rng: np.random.Generator) -> None:
        self.rows, self._metric = view.rows, Metric.fit(view.values, rank)
        self.values = self._metric.apply(view.values)
        self._landmarks = self.values[draw(len(self.rows), LANDMARKS, rng)].astype(np.float64)
        gram = matern(self._landmarks, self._landmarks, INVERSE_LENGTH)
        root = cholesky(gram + JITTER * np.eye(len(gram)), lower=True)
        kernel = matern(self.values, self._landmarks, INVERSE_LENGTH)
        self._mean = kernel.mean(axis=0)
        features = solve_triangular(root, (kernel - self._mean).T, lower=True).T
        variance, axes = principal_axes(features)
        energy = variance * len(features)
        axes = axes / np.sqrt(energy + PENALTY)
        self._to_coefficients = solve_triangular(root.T, axes)
        self._basis = (features @ axes).astype(np.float32)
        self._leverage = np.square(self._basis).sum(axis=1, keepdims=True)
        stiffer = (energy + PENALTY) / (energy + STIFF_PENALTY_PER_ROW * len(features))
        self._stiffer = stiffer.astype(np.float32)[:, None]

    def smooth(self, target: np.ndarray) -> np.ndarray:
        """Fits a target ``[rows, channels]`` under a heavy penalty, which only broad trends survive."""
        return self._basis @ (self._stiffer * (self._basis.T @ target))

    def held_out(self, target: np.ndarray) -> np.ndarray:
        """Predicts each row's centred target from all the other rows."""
        target = target - target.mean(axis=0)
        fitted = self._basis @ (self._basis.T @ target)
        return (fitted - self._leverage * target) / (1 - self._leverage)

    def regress(self, target: np.ndarray) -> KernelMap:
        """Returns the regression of the centred target, for any rows."""
        coefficients = self._to_coefficients @ (self._basis.T @ (target - target.mean(axis=0)))
        return KernelMap(
            self._metric, self._landmarks, INVERSE_LENGTH, coefficients, self._mean @ coefficients
        )
