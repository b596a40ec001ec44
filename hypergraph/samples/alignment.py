"""Bring modalities to one row order, by id where they have ids and by position otherwise."""

import re
from collections.abc import Mapping
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hypergraph.samples.conversion import as_text, describe_row, to_modality
from hypergraph.samples.modality import Modality

SAMPLE_ID_NAMES = ("id", "ids", "sampleid", "samplename", "recordid", "cellid", "barcode")
SUBJECT_ID_NAMES = ("patientid", "subjectid", "participantid", "caseid", "donorid", "personid", "usubjid")


def align(
    X: Any, first_ids: pd.Index | None = None, allow_empty: bool = False
) -> tuple[dict[str, Modality], pd.Index | None]:
    """Join modalities row by row.

    Frames and Series are outer-joined on their index, or on a column with a name such as ``id``. A default
    ``0..n-1`` index holds no ids, unless the other indexes are selections from it, as after ``dropna``.

    Args:
        X: A dict or list of modalities, a single 2-D array, a frame whose top column level names the
            modalities, or an object with ``modalities`` and ``ids``. A modality is an array, frame, sparse
            matrix, list or :class:`Modality`; a sample lacks it if its row is all NaN, None or not listed.
        first_ids: The ids of the labels; see :func:`outer_join`. Ignored when ``X`` has no ids.
        allow_empty: Whether a sample may lack every modality, as where samples have links.

    Returns:
        The modalities, and the ids as text, or None if there are none.

    Raises:
        ValueError: For a sample with no modality, infinite values, unequal lengths, duplicate ids, or a
            frame that shares no id with any other.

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
        inputs = {name: _indexed_by_id(value) for name, value in named_inputs(X).items()}
        own_ids = _ids_by_modality(inputs, first_ids)
        modalities = {name: to_modality(name, value, own_ids.get(name)) for name, value in inputs.items()}
    ids = None
    if own_ids:
        listed = {f"modality {name!r}": own for name, own in own_ids.items()}
        for name in modalities.keys() - own_ids.keys():
            own_ids[name] = common_ids(listed, f"modality {name!r}", len(modalities[name]))
        labelled = None if first_ids is None else text_ids(first_ids, "y")
        check_overlap(listed if labelled is None else listed | {"y": labelled}, strict=not allow_empty)
        modalities, ids = outer_join(modalities, own_ids, labelled)
    check_rows(modalities, ids, allow_empty)
    return modalities, ids


def given_indexes(X: Any) -> list[pd.Index]:
    """The indexes in which ``X`` may hold its ids, in their own types."""
    if hasattr(X, "modalities") and hasattr(X, "ids"):
        return [getattr(X, "index", X.ids)]
    inputs = map(_indexed_by_id, named_inputs(X).values())
    return [value.index for value in inputs if isinstance(value, pd.DataFrame | pd.Series)]


def named_inputs(X: Any) -> dict[str, Any]:
    """Split ``X`` into its modalities. Those without a name become ``view0``, ``view1`` and so on."""
    if isinstance(X, pd.DataFrame) and X.columns.nlevels == 2:
        X = {name: X[name] for name in X.columns.unique(0)}
    if sparse.issparse(X) or not isinstance(X, Mapping):  # a DOK matrix is a dict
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
    if ids.dtype != object or ids.inferred_type not in ("string", "empty"):
        ids = pd.Index(as_text(ids.to_series()), dtype=object)
    if ids.name != "id":  # an index that passes through keeps its hash table
        ids = ids.rename("id")
    if ids.has_duplicates:
        raise ValueError(f"{owner}: duplicate id {ids[ids.duplicated()][0]!r}")
    return ids


@lru_cache(maxsize=1 << 17)
def plain(name: str) -> str:
    """Drop case, spaces and punctuation, so that "Sample ID" is "sample_id"."""
    return re.sub(r"[\W_]", "", name.lower())


def holding_ids(indexes: list[pd.Index]) -> list[bool]:
    """Which indexes hold ids. A default one does if there are others, and all are selections from it."""
    given = [index for index in indexes if not is_default_index(index)]
    numbers = bool(given) and all(map(pd.api.types.is_integer_dtype, given))
    return [
        not is_default_index(index) or (numbers and all(other.isin(index).all() for other in given))
        for index in indexes
    ]


def _indexed_by_id(value: Any) -> Any:
    if not isinstance(value, pd.DataFrame) or value.index.name or value.index.dtype.kind not in "iu":
        return value
    spelt = {plain(str(column)): column for column in value.columns}
    named = [spelt[name] for name in (*SAMPLE_ID_NAMES, *SUBJECT_ID_NAMES) if name in spelt]
    return value.drop(columns=named).set_axis(pd.Index(value[named[0]])) if named else value


def _ids_by_modality(inputs: dict[str, Any], first_ids: pd.Index | None) -> dict[str, pd.Index]:
    indexes = {name: v.index for name, v in inputs.items() if isinstance(v, pd.DataFrame | pd.Series)}
    holding = holding_ids([*indexes.values(), *([] if first_ids is None else [first_ids])])
    return {name: text_ids(indexes[name], f"modality {name!r}") for name, ids in zip(indexes, holding) if ids}


def common_ids(listed: Mapping[str, pd.Index], owner: str, length: int) -> pd.Index:
    """Return the ids for rows that have none: those of a table that lists every sample, in the one order."""
    name, ids = max(listed.items(), key=lambda item: len(item[1]))
    if not all(other.equals(ids) or ids[ids.isin(other)].equals(other) for other in listed.values()):
        raise ValueError(
            f"{owner} has no ids, and the tables list different ids or orders, so {owner} needs ids too: "
            "give it an index or a column of them"
        )
    if length != len(ids):
        raise ValueError(
            f"{owner} has {length} rows but {name} has {len(ids)}: give ids, or fill absent samples with "
            "NaN; in files, check header and samples_in_columns"
        )
    return ids


def number_ids(lists: list[pd.Index]) -> tuple[list[np.ndarray], np.ndarray]:
    """Number the ids as first seen, in one pass. Return each list's numbers, and the ids in that order."""
    if all(ids.equals(lists[0]) for ids in lists[1:]):
        return [np.arange(len(lists[0]))] * len(lists), lists[0].to_numpy()
    numbers, ids = pd.factorize(np.concatenate([ids.to_numpy(object) for ids in lists]))
    return np.split(numbers, np.cumsum([len(ids) for ids in lists[:-1]])), ids


def check_overlap(listed: Mapping[str, pd.Index], strict: bool) -> dict[str, np.ndarray]:
    """Return which ids of each table another table has too. With ``strict``, some must."""
    listed = {name: ids for name, ids in listed.items() if len(ids)}
    if len(listed) < 2:
        return {}
    numbers, _ = number_ids(list(listed.values()))
    shared = np.bincount(np.concatenate(numbers)) > 1
    matches = {name: shared[own] for name, own in zip(listed, numbers)}
    for name, ids in listed.items():
        others = {other: theirs for other, theirs in listed.items() if other != name}
        for sample in (sample for sample in ids[~matches[name]].tolist() if sample.endswith(".0")):
            if any(sample[:-2] in theirs for theirs in others.values()):
                raise ValueError(f"{name}: id {sample!r} is {sample[:-2]!r} in another table; ids are text")
        if strict and not matches[name].any():
            other, theirs = next(iter(others.items()))
            raise ValueError(
                f"{name} shares no id with the other tables: it has {ids[:3].tolist()}, where {other} has "
                f"{theirs[:3].tolist()}; check the spelling, or set id, samples_in_columns or ignore"
            )
    return matches


def outer_join(
    modalities: Mapping[str, Modality],
    own_ids: Mapping[str, pd.Index],
    labelled: pd.Index | None = None,
    only_listed: bool = False,
) -> tuple[dict[str, Modality], pd.Index]:
    """Reorder modalities to the union of their ids.

    Rows follow the first table that lists every sample, or else the ids as first seen. The labels come
    first, and then the modalities by name, so the order of a dict never counts. With ``only_listed``, a
    labelled id that no modality lists is left out.
    """
    names = sorted(own_ids)
    lists = ([] if labelled is None else [labelled]) + [own_ids[name] for name in names]
    numbers, ids = number_ids(lists)
    own = dict(zip(names, numbers[-len(names) :]))
    kept = np.full(len(ids), not only_listed)
    kept[np.concatenate(list(own.values()))] = True
    orders = (listed[kept[listed]] for listed in numbers)
    order = next((listed for listed in orders if len(listed) == kept.sum()), np.flatnonzero(kept))
    joined = {}
    for name, modality in modalities.items():
        rows = np.full(len(ids), -1)
        rows[own[name]] = np.arange(len(own[name]))
        joined[name] = modality if np.array_equal(own[name], order) else modality.reindex(rows[order])
    if np.array_equal(numbers[0], order):  # that index has a hash table already
        return joined, text_ids(lists[0], "ids")
    return joined, text_ids(pd.Index(ids[order], dtype=object), "ids")


def check_rows(modalities: dict[str, Modality], ids: pd.Index | None, allow_empty: bool = False) -> None:
    """Refuse modalities of unequal length and, unless allowed, samples that have none."""
    (first_name, first), *rest = modalities.items()
    for name, modality in rest:
        common_ids({repr(first_name): pd.RangeIndex(len(first))}, f"modality {name!r}", len(modality))
    if len(first) == 0:
        raise ValueError("there are no samples")
    empty = np.flatnonzero(~np.any([modality.present for modality in modalities.values()], axis=0))
    if len(empty) and not allow_empty:
        more = f" (nor do {len(empty) - 1} more)" if len(empty) > 1 else ""
        raise ValueError(
            f"{describe_row(empty[0], ids)} has no modality{more}: it is absent from {', '.join(modalities)}"
        )
