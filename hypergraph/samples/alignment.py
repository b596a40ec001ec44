"""Bring modalities to one row order, by id where they have ids and by position otherwise."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from hypergraph.samples.conversion import as_text, describe_row, to_modality
from hypergraph.samples.modality import Modality


def align(
    X: Any, first_ids: pd.Index | None = None, allow_empty: bool = False
) -> tuple[dict[str, Modality], pd.Index | None]:
    """Join modalities row by row.

    Frames and Series are outer-joined on their index. A default ``0..n-1`` index holds no ids, unless
    the other indexes are selections from it, as after ``dropna``.

    Args:
        X: A dict or list of modalities, a single 2-D array, a frame whose top column level names the
            modalities, or an object with ``modalities`` and ``ids``. A modality is an array, frame, sparse
            matrix, list or :class:`Modality`; a sample lacks it if its row is all NaN, None or not listed.
        first_ids: Ids that come first in the result, such as the index of the labels. The others follow
            as first seen. Ignored when ``X`` has no ids.
        allow_empty: Whether a sample may lack every modality, as where samples have links.

    Returns:
        The modalities, and the ids as text, or None if there are none.

    Raises:
        ValueError: For a sample with no modality, infinite values, unequal lengths or duplicate ids.

    Example:
        >>> a = pd.DataFrame({"x": [1.0, 2.0]}, index=["p", "q"])
        >>> b = pd.DataFrame({"z": [3.0, 4.0]}, index=["r", "q"])
        >>> modalities, ids = align({"a": a, "b": b})
        >>> list(ids), modalities["b"].present.tolist()
        (['p', 'q', 'r'], [False, True, True])
    """
    if hasattr(X, "modalities") and hasattr(X, "ids"):
        modalities = dict(X.modalities)
        if X.ids is None or first_ids is None:
            return modalities, X.ids
        own_ids = dict.fromkeys(modalities, X.ids)
    else:
        inputs = named_inputs(X)
        own_ids = _ids_by_modality(inputs, first_ids)
        modalities = {name: to_modality(name, value, own_ids.get(name)) for name, value in inputs.items()}
    ids = None
    if own_ids:
        modalities, ids = outer_join(modalities, own_ids, first_ids)
    check_rows(modalities, ids, allow_empty)
    return modalities, ids


def named_inputs(X: Any) -> dict[str, Any]:
    """Split ``X`` into its modalities. Those without a name become ``view0``, ``view1`` and so on."""
    if isinstance(X, pd.DataFrame) and X.columns.nlevels == 2:
        X = {name: X[name] for name in X.columns.unique(0)}
    if not isinstance(X, Mapping):
        views = X if isinstance(X, list | tuple) and not _is_list_of_samples(X) else [X]
        X = {f"view{i}": view for i, view in enumerate(views)}
    inputs = {str(name): value for name, value in X.items() if value is not None}
    if not inputs:
        raise ValueError("no modality was given")
    return inputs


def is_one_matrix(X: Any) -> bool:
    """Whether ``X`` is a bare array or a list of rows, which does not say what modality it is."""
    return isinstance(X, np.ndarray) or (isinstance(X, list | tuple) and _is_list_of_samples(X))


def _is_list_of_samples(items: list | tuple) -> bool:
    first = next((item for item in items if item is not None), None)
    if isinstance(first, list | tuple):
        return all(isinstance(value, Real) for value in first)
    return isinstance(first, str | Real) or (isinstance(first, np.ndarray) and first.ndim == 1)


def is_default_index(index: pd.Index) -> bool:
    """Whether ``index`` is the ``0..n-1`` that pandas supplies when given none."""
    return isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1 and index.name is None


def text_ids(index: Any, owner: str) -> pd.Index:
    """Return ``index`` as text, refusing empty and duplicate ids in the name of ``owner``."""
    ids = (index if isinstance(index, pd.Index) else pd.Index(index)).to_flat_index()
    if ids.hasnans:
        raise ValueError(f"{owner}: row {ids.isna().argmax()} has no id")
    if ids.dtype != object or ids.inferred_type != "string":
        ids = pd.Index(as_text(ids.to_series()), dtype=object)
    if ids.name != "id":  # an index that passes through keeps its hash table
        ids = ids.rename("id")
    if ids.has_duplicates:
        raise ValueError(f"{owner}: duplicate id {ids[ids.duplicated()][0]!r}")
    return ids


def selects_from(indexes: list[pd.Index], length: int) -> bool:
    """Whether there are indexes, and all hold row numbers of a table with ``length`` rows."""
    return bool(indexes) and all(
        pd.api.types.is_integer_dtype(index) and bool(((index >= 0) & (index < length)).all())
        for index in indexes
    )


def _ids_by_modality(inputs: dict[str, Any], first_ids: pd.Index | None) -> dict[str, pd.Index]:
    indexes = {name: v.index for name, v in inputs.items() if isinstance(v, pd.DataFrame | pd.Series)}
    given = [index for index in [*indexes.values(), first_ids] if index is not None]
    given = [index for index in given if not is_default_index(index)]
    return {
        name: text_ids(index, f"modality {name!r}")
        for name, index in indexes.items()
        if not is_default_index(index) or selects_from(given, len(index))
    }


def outer_join(
    modalities: dict[str, Modality], own_ids: dict[str, pd.Index], first_ids: pd.Index | None = None
) -> tuple[dict[str, Modality], pd.Index]:
    """Reorder modalities to the union of their ids. One without ids takes those that the others share."""
    leader, *others = own_ids.values()
    for name in (name for name in modalities if name not in own_ids):
        if not all(leader.equals(other) for other in others):
            raise ValueError(
                f"modality {name!r} has no ids, and the others list different ones: "
                "give it ids, or set id to their column"
            )
        if len(modalities[name]) != len(leader):
            raise ValueError(
                f"modality {name!r} has {len(modalities[name])} rows and no ids, "
                f"but {next(iter(own_ids))!r} has {len(leader)} rows"
            )
    ids = leader if first_ids is None else text_ids(first_ids, "y")
    for listed in own_ids.values():
        if not listed.equals(ids):
            ids = ids.append(listed[ids.get_indexer(listed) < 0])
    joined = {}
    for name, modality in modalities.items():
        listed = own_ids.get(name, leader)
        rows = np.arange(len(ids)) if listed.equals(ids) else listed.get_indexer(ids)
        joined[name] = replace(modality, index=np.append(modality.index, -1)[rows])
    return joined, ids


def check_rows(modalities: dict[str, Modality], ids: pd.Index | None, allow_empty: bool = False) -> None:
    """Refuse modalities of unequal length and, unless allowed, samples that have none."""
    (first_name, first), *rest = modalities.items()
    for name, modality in rest:
        if len(modality) != len(first):
            raise ValueError(
                f"modality {name!r} has {len(modality)} rows but {first_name!r} has {len(first)}: "
                "give ids, or mark absent samples with NaN or None"
            )
    if len(first) == 0:
        raise ValueError("there are no samples")
    empty = np.flatnonzero(~np.any([modality.present for modality in modalities.values()], axis=0))
    if len(empty) and not allow_empty:
        more = f" (nor do {len(empty) - 1} more)" if len(empty) > 1 else ""
        raise ValueError(
            f"{describe_row(empty[0], ids)} has no modality{more}: it is absent from {', '.join(modalities)}"
        )
