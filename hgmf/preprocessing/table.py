"""Tables with categorical columns and dates."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hgmf.data.schema import name_some
from hgmf.preprocessing.categories import distinct, find_categories, find_date_format, fit_categories, to_days
from hgmf.preprocessing.preprocessor import Loader, Preprocessor, Samples
from hgmf.preprocessing.scaler import Scaler
from hypergraph.search.column_maps import blocks
from hypergraph.search.search_space import CHUNK_CELLS, SearchSpace

MIN_AXES, MAX_AXES = 64, 1024
MAX_INDICATOR_CELLS = 1 << 26
SIGNATURE_WIDTH = 64


class TablePreprocessor(Preprocessor):
    """Standardises numbers and dates, and follows them with the other columns' categories, one-hot.

    Indicators are not z-scored, which would make a rare category an outlier. A category that was not
    seen in ``fit``, like an empty cell, sets none of them. Where there are too many for an axis each in the
    embedding, the rarest share a few axes, on which each has a signature of random signs.
    """

    kind = "table"

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.scaler.mean) + self._offsets[-1],)

    @property
    def origins(self) -> np.ndarray:
        names, categories = self.fitted["columns"], self.fitted["categories"]
        numbers = [c for c, name in enumerate(names) if name not in categories]
        indicators = np.repeat([names.index(name) for name in categories], np.diff(self._offsets))
        # A table without numbers has a constant instead.
        return np.concatenate([numbers or [-1], indicators]).astype(int)

    @property
    def projected(self) -> bool:
        return super().projected or len(self.fitted["rare"]) > 0

    @property
    def reversible(self) -> bool:
        return super().reversible and not len(self.fitted["rare"])

    def fit(self, samples: Samples) -> None:
        frame = samples.modality.take()
        self.fitted |= {"columns": list(frame.columns), "dates": {}, "categories": {}, "matches": {}}
        for name, column in frame.items():
            if pd.api.types.is_numeric_dtype(column):
                continue
            words, codes = distinct(column)
            if form := find_date_format(words):
                self.fitted["dates"][name] = form
            else:
                self.fitted["categories"][name], self.fitted["matches"][name] = fit_categories(words, codes)
        numbers = self._numbers(samples.spaced().modality.take())
        self.scaler = Scaler.fit(numbers)
        self.space = SearchSpace.fit(numbers, may_be_counts=False)

        frequency = np.bincount(self._indicators(frame).indices, minlength=self._offsets[-1])
        axes = int(np.clip(MAX_INDICATOR_CELLS // len(frame), MIN_AXES, MAX_AXES))
        too_many = len(frequency) > axes + SIGNATURE_WIDTH
        rare = np.sort(np.argsort(-frequency, kind="stable")[axes if too_many else len(frequency) :])
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (len(rare), SIGNATURE_WIDTH))
        self.fitted |= {"rare": rare, "signatures": signs}

    def embed(self, samples: Samples) -> np.ndarray:
        frame, width = samples.modality.take(), self.space.width
        indicators = self._indicators(frame)
        result = np.empty((len(frame), width + self._axes.shape[1]), dtype=np.float32)
        for block in blocks(len(frame), max(frame.shape[1], result.shape[1]), CHUNK_CELLS):
            result[block, :width] = self.space.transform(self._numbers(frame.iloc[block]))
            result[block, width:] = (indicators[block] @ self._axes).toarray()
        return result

    def columns(self, samples: Samples) -> Any:
        frame = samples.modality.take()
        numbers, indicators = self.space.standardise(self._numbers(frame)), self._indicators(frame)
        if len(self.fitted["rare"]):
            return sp.hstack([sp.csr_array(numbers), indicators], format="csr")
        return np.hstack([numbers, indicators.toarray()])

    def _pull_back(
        self, x: np.ndarray, gradient: np.ndarray, samples: Samples | None
    ) -> tuple[np.ndarray, np.ndarray]:
        width = self.space.width
        numbers, indicators = None, x[:, width:]
        if samples is not None:
            frame = samples.modality.take()
            numbers = self.space.standardise(self._numbers(frame))
            indicators = self._indicators(frame).toarray()
        wide, slope = self.space.pull_back(x[:, :width], gradient[:, :width], numbers)
        return np.hstack([wide, indicators]), np.hstack([slope, gradient[:, width:] @ self._axes.T])

    def notes(self, samples: Samples) -> list[str]:
        frame, notes = samples.modality.take(), super().notes(samples)
        for name in [*self.fitted["dates"], *self.fitted["categories"]]:
            words, codes = distinct(frame[name])
            if name in self.fitted["dates"]:
                unknown, problem = np.isnan(to_days(words, self.fitted["dates"][name])), "that are not dates"
            else:
                unknown, problem = self._places(name, words) < 0, "that the model has no category for"
            if unknown.any():
                count = np.count_nonzero(np.append(unknown, False)[codes])
                notes.append(
                    f"column {name!r} has values {problem}, in {count:,} of {len(frame):,} samples, "
                    f"which count as empty: {name_some(words[unknown])}"
                )
        return notes

    def loader(self, samples: Samples) -> Loader:
        frame = samples.modality.take()
        numbers, indicators = self._numbers(frame), self._indicators(frame)
        return lambda at: np.hstack([self.scaler.transform(numbers[at]), indicators[at].toarray()])

    @cached_property
    def _offsets(self) -> list[int]:
        """Where each categorical column's indicators begin, and last of all their number."""
        return np.cumsum([0, *map(len, self.fitted["categories"].values())]).tolist()

    @cached_property
    def _axes(self) -> sp.csr_array:
        """The map from the indicators to their part of the embedding."""
        rare, signatures = self.fitted["rare"], self.fitted["signatures"]
        identity = sp.eye_array(self._offsets[-1], dtype=np.float32, format="csc")
        if not len(rare):
            return identity.tocsr()
        common = np.setdiff1d(np.arange(self._offsets[-1]), rare)
        shared = identity[:, rare] @ sp.csr_array(signatures / np.sqrt(signatures.shape[1]))
        return sp.hstack([identity[:, common], shared], format="csr", dtype=np.float32)

    def _numbers(self, frame: pd.DataFrame) -> np.ndarray:
        """The numbers and dates, in the table's order."""
        names = [name for name in frame.columns if name not in self.fitted["categories"]]
        if not names:  # A search space needs a column.
            return np.zeros((len(frame), 1))
        days = {}
        for name, form in self.fitted["dates"].items():
            words, codes = distinct(frame[name])
            days[name] = np.append(to_days(words, form), np.nan)[codes]
        return frame[names].assign(**days).to_numpy(dtype=float)

    def _indicators(self, frame: pd.DataFrame) -> sp.csr_array:
        places = np.empty((len(frame), len(self.fitted["categories"])), dtype=np.int32)
        for position, name in enumerate(self.fitted["categories"]):
            words, codes = distinct(frame[name])
            places[:, position] = np.append(self._places(name, words), -1)[codes]
        known = places >= 0
        indices = (places + np.array(self._offsets[:-1], dtype=np.int32))[known]
        starts = np.append(0, known.sum(1).cumsum())
        shape = len(frame), self._offsets[-1]
        return sp.csr_array((np.ones(len(indices), dtype=np.float32), indices, starts), shape=shape)

    def _places(self, name: str, words: pd.Index) -> np.ndarray:
        return find_categories(words, self.fitted["categories"][name], self.fitted["matches"][name])
