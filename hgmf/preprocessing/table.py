"""Tables with categorical columns."""

from typing import Any

import numpy as np
import pandas as pd

from hgmf.preprocessing.preprocessor import Loader, Preprocessor, Samples
from hgmf.preprocessing.scaler import Scaler
from hypergraph.search_space import SearchSpace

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
            name: _text(column).value_counts().sort_index().nlargest(MAX_CATEGORIES).index.tolist()
            for name, column in _frame(samples).items()
            if not pd.api.types.is_numeric_dtype(column)
        }
        numbers = self._split(samples)[0]
        self.scaler = Scaler.fit(numbers)
        self.space = SearchSpace.fit(numbers)

    def embed(self, samples: Samples) -> np.ndarray:
        numbers, codes = self._split(samples)
        return self._join(self.space.transform(numbers), codes)

    def loader(self, samples: Samples) -> Loader:
        numbers, codes = self._split(samples)
        return lambda positions: self._join(self.scaler.transform(numbers[positions]), codes[:, positions])

    def _split(self, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
        """The numeric columns, and the category codes of shape ``[columns, samples]``."""
        frame, categories = _frame(samples), self.fitted["categories"]
        codes = [pd.Index(known).get_indexer(_text(frame[name])) for name, known in categories.items()]
        numeric = frame.drop(columns=list(categories))
        # A search space needs at least one column.
        numbers = np.zeros((len(frame), max(numeric.shape[1], 1)))
        for place, (name, column) in enumerate(numeric.items()):
            numbers[:, place] = pd.to_numeric(column.astype(object), errors="coerce").astype(float)
            wrong = np.flatnonzero(~np.isfinite(numbers[:, place]) & column.notna())
            if len(wrong):
                value = column.iloc[wrong[0]]
                raise ValueError(f"{samples.label(wrong[0])}: column {name!r} holds {value!r}, not a number")
        return numbers, np.array(codes, dtype=int).reshape(len(codes), len(frame))

    def _join(self, numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
        sizes = map(len, self.fitted["categories"].values())
        return np.hstack([numbers, *(code[:, None] == np.arange(size) for code, size in zip(codes, sizes))])


def _frame(samples: Samples) -> pd.DataFrame:
    frame = pd.DataFrame(samples.modality.take())
    return frame.set_axis(samples.modality.columns or frame.columns.map(str), axis=1)


def _text(column: pd.Series) -> pd.Series:
    return column.astype(object).map(_category, na_action="ignore").astype(object)


def _category(value: Any) -> str:
    """A category's name. Integer codes turn into floats beside an empty cell, so 3.0 is 3."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
