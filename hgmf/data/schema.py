"""Match new data to the modalities and columns that a model was fitted on."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hypergraph.samples.conversion import as_text
from hypergraph.samples.modality import Modality

Schema = dict[str, dict[str, Any]]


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
    given, wanted = pd.Index(modality.columns), pd.Index(columns)
    faults = {
        "missing": wanted.difference(given, sort=False),
        "unknown": given.difference(wanted, sort=False),
    }
    problems = [f"{fault} columns {name_some(names)}" for fault, names in faults.items() if len(names)]
    if problems:
        raise ValueError(f"modality {name!r} has {' and '.join(problems)}")
    order = given.get_indexer(wanted)
    if modality.kind == "sequence":
        return replace(modality, values=[steps[:, order] for steps in modality.values])
    values = modality.values.iloc if modality.kind == "table" else modality.values
    return replace(modality, values=values[:, order])


def _retype(name: str, modality: Modality, entry: dict[str, Any]) -> Modality:
    """A few rows can hide a column's type, as when its categories all happen to look like numbers."""
    given = pd.DataFrame(modality.values)
    typed = {}
    for label, (_, column) in zip(entry["columns"] or given.columns, given.items()):
        if label in entry.get("categorical", ()):
            typed[label] = pd.Categorical(as_text(column))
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
