"""The fitted map from a vector modality to the space in which neighbours are sought."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

MAX_WIDTH = 1024
REDUCED_WIDTH = 256
MAX_FIT_ROWS = 50_000
CHUNK_CELLS = 1 << 22


@dataclass
class SearchSpace:
    """Z-scores dense features, and gives sparse ones TF-IDF weights and unit length (cosine distance).

    Sparse or very wide input is then reduced by truncated SVD. Rescaling a modality changes nothing.

    Attributes:
        scale: A factor per column: inverse standard deviation, or inverse document frequency.
        mean: The column means; None for sparse input.
        components: The projection, of shape ``[columns, reduced width]``, if there is one.
    """

    scale: np.ndarray
    mean: np.ndarray | None = None
    components: np.ndarray | None = None

    @classmethod
    def fit(cls, values: Any) -> Self:
        """Fits the map on the present rows of one modality, a 2-D array or a sparse matrix."""
        rows, width = values.shape
        if rows > MAX_FIT_ROWS:
            values = values[np.linspace(0, rows - 1, MAX_FIT_ROWS).astype(int)]
        if sp.issparse(values):
            frequency = np.asarray((values != 0).sum(axis=0)).ravel()
            space = cls(np.log((1 + values.shape[0]) / (1 + frequency)) + 1)
        else:
            known = np.ma.masked_invalid(np.asarray(values, dtype=np.float64))
            varies = (known.max(axis=0) > known.min(axis=0)).filled(False)
            deviation = np.where(varies, known.std(axis=0).filled(1), np.inf)
            space = cls(1 / deviation, known.mean(axis=0).filled(0))
        if sp.issparse(values) or width > MAX_WIDTH:
            from sklearn.utils.extmath import randomized_svd

            rank = min(REDUCED_WIDTH, *values.shape)
            space.components = randomized_svd(space._weigh(values), rank, random_state=0)[2].T.copy()
        return space

    def transform(self, values: Any) -> np.ndarray:
        """Maps rows to a dense float32 array. Scattered NaN become the column's mean."""
        width = len(self.scale) if self.components is None else self.components.shape[1]
        result = np.empty((values.shape[0], width), dtype=np.float32)
        step = max(1, CHUNK_CELLS // len(self.scale))
        for start in range(0, len(result), step):
            rows = self._weigh(values[start : start + step])
            if self.components is not None:
                rows = rows @ self.components
            if self.mean is None:
                rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
            result[start : start + step] = rows
        return result

    def _weigh(self, values: Any) -> Any:
        if self.mean is not None:
            dense = values.toarray() if sp.issparse(values) else np.asarray(values)
            return np.nan_to_num((dense - self.mean) * self.scale, copy=False)
        from sklearn.preprocessing import normalize

        weighted = sp.csr_array(values, dtype=np.float64) @ sp.diags_array(self.scale)
        np.nan_to_num(weighted.data, copy=False)
        return normalize(weighted)

    def state(self) -> dict[str, Any]:
        """Returns the fitted arrays, for :func:`hypergraph.storage.write`."""
        return dict(vars(self))

    @classmethod
    def from_state(cls, tree: dict[str, Any]) -> Self:
        """Restores what :meth:`state` returned."""
        return cls(**tree)
