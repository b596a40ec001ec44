"""A modality as numbers that a person can name, in the user's own units."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer

from hypergraph.samples.modality import Modality

MIN_OCCURRENCES = 5
CHUNK_COLUMNS = 1024

Features = Iterator[tuple[Any, Any]]
"""Names, and the values that they name: an array with NaN where unknown, or a sparse matrix."""


def named_features(modality: Modality) -> Features:
    """Its columns, categories, channels' means or words, for the rows that have it. Images have none."""
    if modality.kind in _FEATURES and modality.present.any():
        yield from _FEATURES[modality.kind](modality)


def _names(modality: Modality) -> list[str]:
    return modality.columns or [str(column) for column in range(modality.width or 0)]


def _vector(modality: Modality) -> Features:
    values, names = modality.take(), _names(modality)
    step = len(names) if sp.issparse(values) else CHUNK_COLUMNS
    for start in range(0, len(names), step):
        yield names[start : start + step], values[:, start : start + step]


def _table(modality: Modality) -> Features:
    frame = modality.take()
    numbers = frame.select_dtypes("number")
    yield numbers.columns, numbers.to_numpy(dtype=float)
    for name, column in frame.select_dtypes("category").items():
        counts = column.value_counts()
        common = counts.index[counts >= MIN_OCCURRENCES][:CHUNK_COLUMNS]
        indicators = column.cat.codes.to_numpy()[:, None] == common.codes
        yield (
            [f"{name}={value}" for value in common],
            np.where(column.isna().to_numpy()[:, None], np.nan, indicators),
        )


def _sequence(modality: Modality) -> Features:
    means = [np.ma.masked_invalid(steps).mean(axis=0).filled(np.nan) for steps in modality.take()]
    yield [f"mean of {name}" for name in _names(modality)], np.stack(means)


def _text(modality: Modality) -> Features:
    words = CountVectorizer(binary=True, min_df=MIN_OCCURRENCES)
    try:
        counts = words.fit_transform(modality.take())
    except ValueError:  # No word is common enough.
        return
    yield words.get_feature_names_out(), counts


_FEATURES: dict[str, Callable[[Modality], Features]] = {
    "vector": _vector,
    "table": _table,
    "sequence": _sequence,
    "text": _text,
}
