"""Ids as the user gave them, such as integers or dates. Samples are joined by their text."""

from typing import Any

import numpy as np
import pandas as pd

from hypergraph.samples.conversion import as_text


def as_given(ids: pd.Index, given: list[pd.Index]) -> pd.Index:
    """Turn the text of ids back into the values that the user gave, if those have them all."""
    given = [index for index in given if index.inferred_type != "string"]
    if not given:
        return ids
    values = given[0].append(given[1:]).unique()
    texts = pd.Index(as_text(pd.Series(values.to_flat_index())), dtype=object)
    places = pd.Series(np.arange(len(texts)), texts)[~texts.duplicated()].reindex(ids)
    return ids if places.hasnans else values[places.to_numpy()]


def index_state(index: pd.Index) -> list[dict[str, Any]]:
    """An index as plain data. Numbers and dates keep their type, and all else becomes text."""
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    return [
        {
            "name": None if level.name is None else str(level.name),
            "dtype": str(level.dtype) if level.dtype.kind in "iufM" else None,
            "values": np.array(level.astype(str), dtype=object),
        }
        for level in levels
    ]


def index_from_state(tree: list[dict[str, Any]]) -> pd.Index:
    """Restores what :func:`index_state` returned."""
    texts = [pd.Index(level["values"], name=level["name"]) for level in tree]
    levels = [text.astype(level["dtype"] or text.dtype) for text, level in zip(texts, tree)]
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
