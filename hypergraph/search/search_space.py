"""The fitted map from a vector modality to the space in which neighbours are sought."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from hypergraph.search.column_maps import CountWeights, Standardiser, looks_like_counts

MAX_WIDTH = 1024
MIN_REDUCED_WIDTH = 256
REDUCED_WIDTH = 512
MAX_EXACT_ROWS = 768
MAX_FIT_ROWS = 20_000
CHUNK_CELLS = 1 << 22


@dataclass
class SearchSpace:
    """Standardises measurements, and gives sparse counts TF-IDF weights and unit length (cosine distance).

    Wide input is then projected on its principal axes. With few rows those span them all, and a last
    coordinate holds what is left of a new row, so every distance to a fitted row is exact. Rescaling a
    modality changes nothing, and sparse input gives what its dense twin gives.

    Attributes:
        columns: The map of the columns.
        components: The projection, of shape ``[columns, reduced width]``, if there is one.
        exact: Whether the projection spans the fitted rows.
    """

    columns: Standardiser | CountWeights
    components: np.ndarray | None = None
    exact: bool = False

    @classmethod
    def fit(cls, values: Any, may_be_counts: bool = True) -> Self:
        """Fits the map on the present rows of one modality, a 2-D array or a sparse matrix."""
        if values.shape[0] > MAX_FIT_ROWS:
            values = values[np.linspace(0, values.shape[0] - 1, MAX_FIT_ROWS).astype(int)]
        rows, width = values.shape
        counts = (sp.issparse(values) and width > MAX_WIDTH) or (may_be_counts and looks_like_counts(values))
        space = cls(CountWeights.fit(values) if counts else Standardiser.fit(values))
        space.exact = rows <= MAX_EXACT_ROWS and width > max(rows, MIN_REDUCED_WIDTH)
        if space.exact or width > MAX_WIDTH:
            from sklearn.utils.extmath import randomized_svd

            mapped = space.columns.apply(values)
            rank = min(rows if space.exact else REDUCED_WIDTH, mapped.shape[1])
            axes = randomized_svd(mapped, rank, n_iter=0 if space.exact else 2, random_state=0)[2]
            space.components = np.ascontiguousarray(axes.T, dtype=np.float32)
        return space

    def transform(self, values: Any) -> np.ndarray:
        """Maps rows to a dense float32 array. Scattered NaN become the column's mean, or a count of zero."""
        step = max(1, CHUNK_CELLS // (MAX_WIDTH if sp.issparse(values) else values.shape[1]))
        first = self._chunk(values[:step])
        result = np.empty((values.shape[0], first.shape[1]), dtype=np.float32)
        for start in range(0, len(result), step):
            result[start : start + step] = self._chunk(values[start : start + step]) if start else first
        return result

    @property
    def origins(self) -> np.ndarray:
        """The input column behind each column of :meth:`standardise`; -1 for none."""
        if isinstance(self.columns, CountWeights):
            return self.columns.used
        return np.arange(len(self.columns.mean))

    @property
    def width(self) -> int:
        """The number of coordinates that :meth:`transform` gives."""
        return len(self.origins) if self.components is None else self.components.shape[1] + self.exact

    def standardise(self, values: Any) -> Any:
        """Maps rows to float32 columns, before any projection: CSR for counts, and otherwise dense."""
        if isinstance(self.columns, CountWeights):
            return self.columns.apply(values)
        result = np.empty(values.shape, dtype=np.float32)
        step = max(1, CHUNK_CELLS // values.shape[1])
        for start in range(0, len(result), step):
            result[start : start + step] = self.columns.apply(values[start : start + step])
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
        axes, rank = self.components.T, self.components.shape[1]
        wide = x[:, :rank] @ axes if columns is None else columns
        wide = wide.toarray() if sp.issparse(wide) else wide
        lengths = np.linalg.norm([x[:, :rank], wide @ axes.T], axis=2, keepdims=True)
        stretch = lengths[0] / np.maximum(lengths[1], 1e-12)  # Projected counts are given unit length again.
        return wide, stretch * gradient[:, :rank] @ axes

    def _chunk(self, values: Any) -> np.ndarray:
        rows: Any = self.columns.apply(values)
        if self.components is None:
            return rows.toarray() if sp.issparse(rows) else rows
        projected = rows @ self.components
        length = np.square(projected, dtype=np.float64).sum(1)
        if self.exact:
            whole = (rows * rows).sum(1)
            rest = np.where(whole - length > 1e-4 * whole, whole - length, 0)
            return np.column_stack([projected, np.sqrt(rest)])
        if isinstance(self.columns, CountWeights):
            return projected / np.sqrt(np.maximum(length, 1e-30))[:, None]
        return projected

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
        return cls(columns, tree["components"], tree["exact"])
