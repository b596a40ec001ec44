"""Tables with categorical columns."""

import numpy as np
import pandas as pd

from hgmf.preprocessing.preprocessor import Loader, Preprocessor, Samples
from hgmf.preprocessing.scaler import Scaler
from hypergraph.samples.conversion import as_text
from hypergraph.search.search_space import SearchSpace

MAX_CATEGORIES = 256


class TablePreprocessor(Preprocessor):
    """Standardises numeric columns, and follows them with the others' most frequent categories, one-hot.

    Indicators are not z-scored, which would make a rare category an outlier. A category that was not
    seen in ``fit``, like an empty cell, sets none of them.
    """

    kind = "table"

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.scaler.mean) + sum(map(len, self.fitted["categories"].values())),)

    def fit(self, samples: Samples) -> None:
        self.fitted["categories"] = {
            name: pd.Series(as_text(column))
            .value_counts()
            .sort_index()
            .nlargest(MAX_CATEGORIES)
            .index.tolist()
            for name, column in samples.modality.take().items()
            if not pd.api.types.is_numeric_dtype(column)
        }
        self.fitted["columns"] = samples.modality.columns
        numbers = self._split(samples)[0]
        self.scaler = Scaler.fit(numbers)
        self.space = SearchSpace.fit(numbers, may_be_counts=False)

    def embed(self, samples: Samples) -> np.ndarray:
        numbers, codes = self._split(samples)
        return self._join(self.space.transform(numbers), codes)

    @property
    def origins(self) -> np.ndarray:
        names, categories = self.fitted["columns"], self.fitted["categories"]
        numbers = [c for c, name in enumerate(names) if name not in categories]
        indicators = [names.index(name) for name, known in categories.items() for _ in known]
        return np.array([*(numbers or [-1]), *indicators])  # A table without numbers has a constant instead.

    def columns(self, samples: Samples) -> np.ndarray:
        numbers, codes = self._split(samples)
        return self._join(self.space.standardise(numbers), codes)

    def _pull_back(
        self, x: np.ndarray, gradient: np.ndarray, samples: Samples | None
    ) -> tuple[np.ndarray, np.ndarray]:
        numbers = None if samples is None else self.space.standardise(self._split(samples)[0])
        width = self.space.width
        wide, slope = self.space.pull_back(x[:, :width], gradient[:, :width], numbers)
        return np.hstack([wide, x[:, width:]]), np.hstack([slope, gradient[:, width:]])

    def loader(self, samples: Samples) -> Loader:
        numbers, codes = self._split(samples)
        return lambda positions: self._join(self.scaler.transform(numbers[positions]), codes[:, positions])

    def _split(self, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
        """The numeric columns, and the category codes of shape ``[columns, samples]``."""
        frame, categories = samples.modality.take(), self.fitted["categories"]
        codes = [pd.Index(known).get_indexer(as_text(frame[name])) for name, known in categories.items()]
        numbers = frame.drop(columns=list(categories)).to_numpy(dtype=float)
        if not numbers.size:  # A search space needs a column.
            numbers = np.zeros((len(frame), 1))
        return numbers, np.array(codes, dtype=int).reshape(len(codes), len(frame))

    def _join(self, numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
        sizes = map(len, self.fitted["categories"].values())
        return np.hstack([numbers, *(code[:, None] == np.arange(size) for code, size in zip(codes, sizes))])
