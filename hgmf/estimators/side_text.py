"""The text that grounding learns from: by row, by class, and in place of labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.schema import name_some
from hgmf.preprocessing import Preprocessing
from hgmf.sources.grounding.zero_shot import match_descriptions, surest_members
from hgmf.tasks import Labels, Task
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
        text = {name: _line(line, f"class {name!r}") for name, line in text.items()}
        if isinstance(y, pd.DataFrame):
            described = [name for name in y.columns if text.get(name)]
            rows = y[described].isin([1]).to_numpy()
            return [" ".join(text[name] for name, on in zip(described, row) if on) or None for row in rows]
        return [text.get(label) for label in y]
    if isinstance(text, pd.Series) and ids is not None and not is_default_index(text.index):
        text = text.set_axis(text_ids(text.index, "text")).reindex(ids)
    if isinstance(text, str) or len(text) != len(y):
        raise ValueError(f"text needs an entry for each of {len(y)} samples, or a dict from class to text")
    return [_line(line, f"row {row}") for row, line in enumerate(text)]


def class_descriptions(text: Any, task: Task) -> tuple[str | None, ...]:
    """The description of each of the task's classes, if ``text`` is a dict of them."""
    if not isinstance(text, Mapping) or task.continuous:
        return ()
    return tuple(_line(text.get(name), f"class {name!r}") for name in task.names.tolist())


def with_described_classes(
    text: Any, y: Labels, data: MultimodalData, options: Mapping[str, Any] | None
) -> tuple[Labels, list[str]]:
    """Gives each class that has a description and no label to the samples whose texts surely fit it.

    Args:
        text: The argument of ``fit``.
        y: The visible labels.
        data: The samples.
        options: Those of the modalities.

    Returns:
        The labels with those provisional ones, and a note if there are any.
    """
    if not isinstance(text, Mapping) or y.ndim > 1:
        return y, []
    known = y.dropna().unique().tolist()
    new = [name for name in text if name not in known and _line(text[name], f"class {name!r}")]
    texts = {name: modality for name, modality in data.modalities.items() if modality.kind == "text"}
    if new and not known and not texts:
        raise ValueError("y holds no labels, and descriptions can stand in for them only in a text modality")
    if not new or not texts or y.notna().all():
        return y, []
    spellings = {str(name).strip().casefold(): name for name in known}
    for name in new:
        if (alike := spellings.get(str(name).strip().casefold())) is not None:
            raise ValueError(f"text describes the class {name!r}, but y spells it {alike!r}")

    classes, data = [*new, *known], data.with_modalities(texts)
    preprocessing = Preprocessing.fit(data, {k: v for k, v in (options or {}).items() if k in texts})
    descriptions = [_line(text.get(name), f"class {name!r}") for name in classes]
    found = surest_members(
        match_descriptions(preprocessing, data, descriptions), len(new), y.notna().to_numpy()
    )
    guesses = pd.Series(np.array(classes, dtype=object)[found], y.index, dtype=object)
    note = f"These classes have no label, and were learnt from their descriptions: {name_some(new)}."
    return y.astype(object).mask(found >= 0, guesses), [note]


def _line(value: Any, owner: str) -> str | None:
    """A text as it is, or ``None`` if it is absent or blank."""
    if pd.isna(value) is True:
        return None
    if not isinstance(value, str):
        raise ValueError(f"the text of {owner} must be a string or None, not {type(value).__name__}")
    return value if value.strip() else None
