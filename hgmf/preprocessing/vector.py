"""Dense and sparse vectors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from hgmf.preprocessing.preprocessor import Loader, Preprocessor, Samples, absorb
from hgmf.preprocessing.scaler import Scaler
from hypergraph.samples.modality import Modality
from hypergraph.search.column_maps import CountWeights, blocks
from hypergraph.search.search_space import CHUNK_CELLS, SearchSpace


class VectorPreprocessor(Preprocessor):
    """Standardises vectors batch by batch, so that sparse and memory-mapped input stays as it is."""

    kind = "vector"

    def fit(self, samples: Samples) -> None:
        modality = samples.modality
        self.scaler = Scaler.fit(modality.values, modality.index[samples.rows])
        self.space = SearchSpace.fit(samples.spaced().modality.take())

    def embed(self, samples: Samples) -> np.ndarray:
        result = np.empty((len(samples.rows), self.space.width), dtype=np.float32)
        for positions, values in self._chunks(samples):
            result[positions] = self.space.transform(values)
        return result

    def columns(self, samples: Samples) -> Any:
        if isinstance(self.space.columns, CountWeights):
            return self.space.standardise(samples.modality.take())
        result = np.empty((len(samples.rows), len(self.origins)), dtype=np.float32)
        for positions, values in self._chunks(samples):
            result[positions] = self.space.standardise(values)
        return result

    def pull_back(
        self, x: np.ndarray, gradient: np.ndarray, given: Modality | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """What the size of a row of counts contributes is passed to its values."""
        columns, slope = super().pull_back(x, gradient, given)
        sizes = self.origins < 0
        if not sizes.any():
            return columns, slope
        amounts = (columns[:, sizes] * slope[:, sizes]).sum(1, keepdims=True)
        return columns, absorb(columns, slope * ~sizes, amounts, np.where(sizes, -1, 0))

    def loader(self, samples: Samples) -> Loader:
        return lambda positions: self.scaler.transform(self._take(samples, positions))

    def _chunks(self, samples: Samples) -> Iterator[tuple[slice, Any]]:
        """The rows a few at a time, so that those which are present are never copied all at once."""
        for block in blocks(len(samples.rows), self.space.row_cells(samples.modality.values), CHUNK_CELLS):
            yield block, self._take(samples, block)

    def _take(self, samples: Samples, positions: Any) -> Any:
        """Sparse storage holds zeros for a column that the data lack, which suits counts alone."""
        values, lacking = samples.modality.take(samples.rows[positions]), samples.modality.lacking
        if lacking and sp.issparse(values) and not isinstance(self.space.columns, CountWeights):
            values = values.toarray()
            values[:, lacking] = np.nan
        return values
