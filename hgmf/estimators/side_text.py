"""The text that grounding learns from, by row."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from hgmf.tasks import Labels
from hypergraph.samples.alignment import is_default_index, text_ids


def text_by_row(text: Any, y: Labels, ids: pd.Index | None, wanted: bool) -> list[str | None] | None:
    """Expands text per class, or aligns text per sample.

    Args:
        text: A dict from class (or label column) to text, a Series indexed by id, or a text per row.
        y: The visible labels.
        ids: The samples' ids.
        wanted: Whether the model uses text.
    """
    if (text is not None) != wanted:
        raise ValueError("grounding and `text` go together: set grounding, and pass text to fit, or neither")
    if text is None:
        return None
    if isinstance(text, Mapping):
        known = set(y.columns if isinstance(y, pd.DataFrame) else y.dropna())
        if not known & set(text):
            raise ValueError(f"text has the keys {list(text)[:5]}, none of which is a class of y")
        if isinstance(y, pd.DataFrame):
            described = [name for name in y.columns if text.get(name)]
            rows = y[described].isin([1]).to_numpy()
            return [" ".join(text[name] for name, on in zip(described, row) if on) or None for row in rows]
        return [text.get(label) for label in y]
    if isinstance(text, pd.Series) and ids is not None and not is_default_index(text.index):
        text = text.set_axis(text_ids(text.index, "text")).reindex(ids)
    if isinstance(text, str) or len(text) != len(y):
        raise ValueError(f"text needs an entry for each of {len(y)} samples, or a dict from class to text")
    return [None if pd.isna(line) is True else line for line in text]
