"""Match new data to the modalities and columns that a model was fitted on."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hypergraph.samples.conversion import as_text
from hypergraph.samples.modality import Modality
from hypergraph.search.column_maps import dense

Schema = dict[str, dict[str, Any]]
MIN_OVERLAP = 0.5


def name_some(names: Iterable, limit: int = 5) -> str:
    """List the first few names for a message."""
    names = list(names)
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(repr(str(name)) for name in names[:limit]) + more


def describe(modality: Modality) -> dict[str, Any]:
    """Return what a model must remember of a modality, ready for JSON."""
    entry: dict[str, Any] = {"kind": modality.kind, "columns": modality.columns, "width": modality.width}
    if modality.kind == "table":
        entry["categorical"] = list(modality.values.select_dtypes("category").columns)
    return entry


def conform(name: str, modality: Modality | None, entry: dict[str, Any], length: int) -> Modality:
    """Give ``modality`` the kind and column order of ``entry``, or say how it differs."""
    if modality is None or not modality.present.any():
        return _absent(entry, length)
    kind, columns = entry["kind"], entry["columns"]
    tabular = {kind, modality.kind} <= {"vector", "table"}
    if modality.kind != kind and not tabular:
        raise ValueError(f"modality {name!r} holds {modality.kind} data, but was fitted as {kind}")
    if kind not in ("text", "image") and columns and modality.columns and modality.columns != columns:
        modality = _reorder(name, modality, columns)
    if modality.width != entry["width"]:
        raise ValueError(
            f"modality {name!r} has {modality.width} columns, but was fitted on {entry['width']}"
        )
    if "table" in (kind, modality.kind):
        modality = _retype(name, modality, entry)
    return replace(modality, columns=columns)


def _absent(entry: dict[str, Any], length: int) -> Modality:
    values: Any = []
    if entry["kind"] == "vector":
        values = np.empty((0, entry["width"]), dtype=np.float32)
    elif entry["kind"] == "table":
        values = pd.DataFrame(columns=entry["columns"], dtype=float)
        values = values.astype(dict.fromkeys(entry["categorical"], "category"))
    return Modality(entry["kind"], values, np.full(length, -1), entry["columns"])


def _reorder(name: str, modality: Modality, columns: list[str]) -> Modality:
    """Takes ``columns`` by name. Those that were not given are empty, or zero in sparse storage."""
    given, wanted = pd.Index(modality.columns), pd.Index(columns)
    order = given.get_indexer(wanted)
    found, ignored = order >= 0, given.difference(wanted, sort=False)
    if found.mean() <= MIN_OVERLAP:
        others = f" and unknown columns {name_some(ignored)}" if len(ignored) else ""
        raise ValueError(
            f"modality {name!r} has only {found.sum():,} of its {len(found):,} fitted columns, and needs "
            f"over {MIN_OVERLAP:.0%}: missing columns {name_some(wanted[~found])}{others}"
        )

    def arrange(values: np.ndarray) -> np.ndarray:
        arranged = values[:, order]
        arranged[:, ~found] = np.nan
        return arranged

    values = modality.values
    if modality.kind == "sequence":
        values = [arrange(steps) for steps in values]
    elif modality.kind == "table":
        values = values.reindex(columns=columns)
    elif sp.issparse(values):
        values = sp.csr_matrix(values[:, order.clip(0)].multiply(found))
    else:
        values = arrange(values)
    return replace(
        modality, values=values, lacking=tuple(np.flatnonzero(~found).tolist()), ignored=tuple(ignored)
    )


def _retype(name: str, modality: Modality, entry: dict[str, Any]) -> Modality:
    """A few rows can hide a column's type, as when its categories all happen to look like numbers."""
    given = pd.DataFrame(dense(modality.values))
    if sp.issparse(modality.values):
        given[list(modality.lacking)] = np.nan
    typed = {}
    for label, (_, column) in zip(entry["columns"] or given.columns, given.items()):
        if label in entry.get("categorical", ()):
            spelled = isinstance(column.dtype, pd.CategoricalDtype)
            typed[label] = column.array if spelled else pd.Categorical(as_text(column))
            continue
        try:
            typed[label] = column.astype(float).to_numpy()
        except ValueError as error:
            raise ValueError(
                f"modality {name!r}: column {label!r} was fitted on numbers, but has text"
            ) from error
    table = pd.DataFrame(typed)
    return replace(
        modality, kind=entry["kind"], values=table if entry["kind"] == "table" else table.to_numpy()
    )
