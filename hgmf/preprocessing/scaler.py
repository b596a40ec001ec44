"""The invertible standardisation of a network's input."""

from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from hypergraph.search.column_maps import blocks, dense, evenly_spaced

MAX_FIT_CELLS = 1 << 22
MIN_FIT_ROWS = 1000


class Scaler(NamedTuple):
    """Subtracts ``mean`` and multiplies by ``scale``, which is zero for a constant column."""

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, values: Any, rows: np.ndarray | None = None) -> Self:
        """Z-scores dense columns. Sparse ones get inverse document frequencies and one common factor.

        Args:
            values: A 2-D array or a sparse matrix. Of a large array, evenly spaced rows are read.
            rows: The rows to fit on; all by default.
        """
        rows = np.arange(values.shape[0]) if rows is None else rows
        width = values.shape[1]
        if sp.issparse(values):
            counts = sp.csr_array(values[rows], dtype=np.float64)
            frequency = np.bincount(counts.indices[counts.data != 0], minlength=width)
            weight = np.where(frequency > 0, np.log((1 + len(rows)) / (1 + frequency)) + 1, 0)
            size = np.sqrt(np.nansum((counts.data * weight[counts.indices]) ** 2) / (len(rows) * width))
            return cls(np.zeros(width), weight / (size or 1))
        rows = rows[evenly_spaced(len(rows), max(MIN_FIT_ROWS, MAX_FIT_CELLS // max(width, 1)))]
        parts = [_moments(values[rows, block].astype(np.float64)) for block in blocks(width, len(rows))]
        return cls(*np.concatenate(parts, axis=1))

    def transform(self, values: Any) -> np.ndarray:
        """Standardises the last axis, in float32. NaN becomes the column's mean."""
        result = (dense(values) - self.mean) * self.scale
        result[np.isnan(result)] = 0
        return np.asarray(result, dtype=np.float32)

    def invert(self, values: np.ndarray) -> np.ndarray:
        """Returns standardised values to their units."""
        return values / np.where(self.scale > 0, self.scale, np.inf) + self.mean


def _moments(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and inverse deviation, over the cells that are known."""
    known = np.maximum((~np.isnan(sample)).sum(0), 1)
    mean = np.nansum(sample, 0) / known
    deviation = np.sqrt(np.nansum((sample - mean) ** 2, 0) / known)
    varies = np.fmax.reduce(sample) > np.fmin.reduce(sample)
    return mean, 1 / np.where(varies, deviation, np.inf)
