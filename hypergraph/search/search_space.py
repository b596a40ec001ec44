"""The fitted map from a vector modality to the space in which neighbours are sought."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from hypergraph.search.column_maps import (
    CountWeights,
    Standardiser,
    blocks,
    dense,
    evenly_spaced,
    looks_like_counts,
)

MAX_WIDTH = 1024
MIN_REDUCED_WIDTH = 256
REDUCED_WIDTH = 512
MAX_EXACT_ROWS = 768
MAX_GRAM_ROWS = 4096
MAX_FIT_ROWS = 20_000
MIN_AXIS_VARIANCE = 1e-6
TOLERANCE = 1e-4
CHUNK_CELLS = 1 << 22


@dataclass
class SearchSpace:
    """Standardises measurements, and gives sparse counts TF-IDF weights at unit length beside their size.

    Wide input is then projected on its principal axes. With few rows those span them all, and a further
    coordinate holds what is left of a new row, so every distance to a fitted row is exact. Rescaling a
    modality changes nothing, and sparse input gives what its dense twin gives.

    Attributes:
        columns: The map of the columns.
        components: The projection, of shape ``[columns, reduced width]``, if there is one. The sizes of
            counts pass by it, and come last.
        exact: Whether the projection spans the fitted rows.
        tolerance: The share of a row's squared length below which what is left of it is rounding.
    """

    columns: Standardiser | CountWeights
    components: np.ndarray | None = None
    exact: bool = False
    tolerance: float = TOLERANCE

    @classmethod
    def fit(cls, values: Any, may_be_counts: bool = True, reduced_width: int = REDUCED_WIDTH) -> Self:
        """Fits the map on the present rows of one modality, a 2-D array or a sparse matrix."""
        if values.shape[0] > MAX_FIT_ROWS:
            values = values[evenly_spaced(values.shape[0], MAX_FIT_ROWS)]
        rows, width = values.shape
        counts = (sp.issparse(values) and width > MAX_WIDTH) or (may_be_counts and looks_like_counts(values))
        space = cls(CountWeights.fit(values) if counts else Standardiser.fit(values))
        space.exact = rows <= MAX_EXACT_ROWS and width > max(rows, MIN_REDUCED_WIDTH)
        if space.exact or width > MAX_WIDTH:
            mapped = space.standardise(values)[:, : np.count_nonzero(space.origins >= 0)]
            space.components = _principal_axes(mapped, rows if space.exact else reduced_width)
        return space

    @property
    def origins(self) -> np.ndarray:
        """The input column behind each column of :meth:`standardise`; -1 for none."""
        return self.columns.origins

    @property
    def width(self) -> int:
        """The number of coordinates that :meth:`transform` gives."""
        if self.components is None:
            return len(self.origins)
        columns, rank = self.components.shape
        return len(self.origins) - columns + rank + self.exact

    def row_cells(self, values: Any) -> int:
        """About how many cells a row of ``values`` takes up while it is mapped."""
        return (
            MAX_WIDTH if sp.issparse(values) and isinstance(self.columns, CountWeights) else values.shape[1]
        )

    def standardise(self, values: Any) -> Any:
        """Maps rows to float32 columns, before any projection: CSR for counts, and otherwise dense."""
        return self.columns.apply(values)

    def transform(self, values: Any) -> np.ndarray:
        """Maps rows to a dense float32 array. Scattered NaN become the column's mean, or a count of zero."""
        result = np.empty((values.shape[0], self.width), dtype=np.float32)
        for block in blocks(len(result), self.row_cells(values), CHUNK_CELLS):
            result[block] = self._project(self.standardise(values[block]))
        return result

    def pull_back(self, x: np.ndarray, gradient: np.ndarray, columns: Any) -> tuple[np.ndarray, np.ndarray]:
        """Carries points and gradients back to the columns that were projected.

        Args:
            x: Rows in search space.
            gradient: A gradient at each of them.
            columns: The same rows from :meth:`standardise`; ``None`` for fitted rows of an exact space.
        """
        if self.components is None:
            return x, gradient
        axes, (count, rank) = self.components.T, self.components.shape
        wide = x[:, :rank] @ axes if columns is None else dense(columns[:, :count])
        lengths = np.linalg.norm([x[:, :rank], wide @ axes.T], axis=2, keepdims=True)
        stretch = lengths[0] / np.maximum(lengths[1], 1e-12)  # Projected counts are given unit length again.
        slope, sizes = stretch * gradient[:, :rank] @ axes, slice(rank + self.exact, None)
        return np.hstack([wide, x[:, sizes]]), np.hstack([slope, gradient[:, sizes]])

    def _project(self, standardised: Any) -> np.ndarray:
        if self.components is None:
            return dense(standardised)
        rows, sizes = standardised[:, : len(self.components)], standardised[:, len(self.components) :]
        projected = rows @ self.components
        length = np.square(projected, dtype=np.float64).sum(1)
        if self.exact:
            whole = (rows * rows).sum(1, dtype=np.float64)
            rest = np.where(whole - length > self.tolerance * whole, whole - length, 0)
            projected = np.column_stack([projected, np.sqrt(rest)])
        elif isinstance(self.columns, CountWeights):
            projected = projected / np.sqrt(np.maximum(length, 1e-30))[:, None]
        return np.hstack([projected, dense(sizes)])

    def state(self) -> dict[str, Any]:
        """Returns the fitted arrays, for :func:`hypergraph.files.storage.write`."""
        return vars(self) | {
            "columns": self.columns._asdict(),
            "counts": isinstance(self.columns, CountWeights),
        }

    @classmethod
    def from_state(cls, tree: dict[str, Any]) -> Self:
        """Restores what :meth:`state` returned."""
        columns = (CountWeights if tree["counts"] else Standardiser)(**tree["columns"])
        return cls(columns, tree["components"], tree["exact"], tree["tolerance"])


def _principal_axes(x: Any, rank: int) -> np.ndarray:
    """The leading right singular vectors, ``[columns, rank]``. Those that the rows do not span are zero."""
    rows, width = x.shape
    rank = min(rank, rows, width)
    very_wide = not sp.issparse(x) and 4 * rows < width and rows <= MAX_GRAM_ROWS
    if rows > MAX_EXACT_ROWS and not very_wide:
        from sklearn.utils.extmath import randomized_svd

        return np.ascontiguousarray(randomized_svd(x, rank, n_iter=2, random_state=0)[2].T)
    # The rows' inner products give the axes with no intermediate as wide as the input.
    variances, vectors = np.linalg.eigh(dense(x @ x.T))
    variances, vectors = variances[::-1][:rank], vectors[:, ::-1][:, :rank]
    lengths = np.sqrt(np.where(variances > MIN_AXIS_VARIANCE * variances[0], variances, np.inf))
    return np.ascontiguousarray(x.T @ (vectors / lengths))
