"""Dense and sparse vectors."""

from typing import Any

import numpy as np

from hgmf.preprocessing.preprocessor import Loader, Preprocessor, Samples
from hgmf.preprocessing.scaler import Scaler
from hypergraph.search.search_space import SearchSpace


class VectorPreprocessor(Preprocessor):
    """Standardises vectors batch by batch, so that sparse and memory-mapped input stays as it is."""

    kind = "vector"

    def fit(self, samples: Samples) -> None:
        modality = samples.modality
        self.scaler = Scaler.fit(modality.values, modality.index[samples.rows])
        self.space = SearchSpace.fit(modality.take())

    def embed(self, samples: Samples) -> np.ndarray:
        return self.space.transform(samples.modality.take())

    def columns(self, samples: Samples) -> Any:
        return self.space.standardise(samples.modality.take())

    def loader(self, samples: Samples) -> Loader:
        values, index = samples.modality.values, samples.modality.index[samples.rows]

        def load(positions: np.ndarray) -> np.ndarray:
            return self.scaler.transform(values[index[positions]])

        return load
