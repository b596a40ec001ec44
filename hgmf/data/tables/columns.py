"""Sort a table's feature columns into modalities."""

import re

import numpy as np
import pandas as pd

from hgmf.data.options import Options, matching
from hgmf.data.schema import name_some
from hgmf.data.tables.cells import as_values, as_words, holds_objects
from hgmf.data.tables.image_cells import image_modality, names_image
from hgmf.data.tables.names import TEXT_NAMES
from hgmf.data.tables.table import Table
from hypergraph.samples.alignment import plain
from hypergraph.samples.conversion import to_modality
from hypergraph.samples.modality import Modality

_UNGROUPED = "table"
_FEWEST_COUNTED_ROWS = 20
_MOST_PREFIXES = 50  # more come from the names of genes or probes, not of modalities
_CELLS_TRIED = 1000


def split_modalities(table: Table) -> dict[str, Modality]:
    """Make one modality of each text, image or array column, and one or several of the rest."""
    frame, options = table.frame, table.options
    if not table.has_features and frame.shape[1]:
        table.note(f"not used: {name_some(frame.columns, 10)}")
    if not table.has_features or not frame.shape[1]:
        return {}
    ids = frame.index if table.has_ids else None
    keys = ("modalities", "text", "image", "categorical", "dates", "na_values")
    described = len(table.columns) == frame.shape[1] and any(getattr(options, key) for key in keys)
    kinds = _clean_columns(table) if table.folder or described else {}
    if not table.header:
        table.note("it has no header; a column is named by its number from 0, or -1 for the last")
        frame.columns = pd.RangeIndex(frame.shape[1])
    if not table.header or not (table.folder or described):
        return {table.name: to_modality(table.name, frame, ids)}
    if _counts_rows(first := frame.iloc[:, 0]):
        table.note(f"{first.name!r} counts the rows; set id to it if it is no feature")
    modalities = {}
    for name, columns in _group(table, kinds).items():
        if not any(column in kinds for column in columns):
            modalities[name] = to_modality(name, frame if columns == table.columns else frame[columns], ids)
        elif len(columns) > 1:
            raise ValueError(
                f"modality {name!r} has {name_some(columns)}, but text or images must stand alone"
            )
        elif kinds[columns[0]] == "array":
            modalities[name] = to_modality(name, frame[columns[0]], ids)
        elif kinds[columns[0]] == "image":
            modalities[name] = image_modality(table, frame[columns[0]])
        else:
            modalities[name] = Modality.from_cells("text", frame[columns[0]])
    return modalities


def _counts_rows(column: pd.Series) -> bool:
    if len(column) < _FEWEST_COUNTED_ROWS or column.dtype.kind not in "iuf":
        return False
    return bool((np.diff(column.to_numpy(float, na_value=np.nan)) == 1).all())


def _clean_columns(table: Table) -> dict[str, str]:
    """Settle each column's type in place, and return the kind of those that stand alone."""
    frame, options = table.frame, table.options
    declared = _declared_kinds(table.columns, options)
    fitted = options.fitted_columns("vector", "table")
    kinds = {}
    for column in [name for name, dtype in frame.dtypes.items() if dtype.kind in "OM" or name in declared]:
        cells, kind = frame[column], declared.get(column)
        if holds_objects(cells):
            first = cells.dropna().iloc[0]
            if isinstance(first, bytes) or first.dtype.kind not in "OU":
                kinds[column] = "image" if isinstance(first, bytes) else "array"
                continue
            cells = cells.map(lambda words: "; ".join(map(str, words)), na_action="ignore")
        as_written = kind is not None or isinstance(cells.dtype, pd.CategoricalDtype)
        values = as_words(cells, options) if as_written else as_values(cells, options, table.decided)
        if values.dtype == object and kind is None and table.header and column not in fitted:
            kind = _guess_kind(column, values.dropna())
        if matching([column], options.dates) and values.dtype.kind != "M" and values.notna().any():
            raise ValueError(f"column {column!r} must hold only dates; correct it, or set na_values")
        if kind in ("text", "image"):
            kinds[column] = kind
        elif values.dtype.kind == "M":
            table.decided.setdefault("dates", []).append(column)
            table.note(f"column {column!r} holds dates")
        elif values.dtype == object:
            values = values.astype("category")
            if kind is None:
                _note_categories(table, values)
        frame[column] = values
    return kinds


def _note_categories(table: Table, column: pd.Series) -> None:
    words = column.cat.categories
    if len(words) > max(10, column.count() / 2):
        table.note(
            f"column {column.name!r} is read as {len(words):,} categories; ignore it if it holds names"
        )
    if len(alike := words[words.str.casefold().duplicated(keep=False)]):
        table.note(
            f"in {column.name!r}, {name_some(alike)} differ only in case, and are merged unless genotypes"
        )


def _declared_kinds(columns: list[str], options: Options) -> dict[str, str]:
    fitted = [column for entry in (options.schema or {}).values() for column in entry.get("categorical", ())]
    fitted = [column for column in fitted if not matching([column], options.dates)]
    return {
        **dict.fromkeys(matching(columns, (*options.categorical, *fitted)), "categorical"),
        **dict.fromkeys(matching(columns, (*options.text, *options.fitted_columns("text"))), "text"),
        **dict.fromkeys(matching(columns, (*options.image, *options.fitted_columns("image"))), "image"),
    }


def _guess_kind(name: str, words: pd.Series) -> str | None:
    words = words.iloc[:: len(words) // _CELLS_TRIED + 1]
    if words.map(names_image).mean() > 0.5:
        return "image"
    prose = words.str.count(r"[^\W\d_]\S*").mean() >= 2.5 or words.str.len().mean() > 40
    return "text" if plain(name) in TEXT_NAMES or (prose and words.nunique() > len(words) / 2) else None


def _group(table: Table, kinds: dict[str, str]) -> dict[str, list[str]]:
    options, columns, wide = table.options, table.columns, table.holds == "modalities"
    fitted = {
        name: entry["columns"] or [name]
        for name, entry in (options.schema or {}).items()
        if entry["kind"] != "sequence" or not entry["columns"]
        if wide or (entry["kind"] in ("text", "image") and (name == table.name or name in columns))
    }
    groups = {name: matching(columns, patterns) for name, patterns in (options.modalities or fitted).items()}
    groups = {name: members for name, members in groups.items() if members}
    used = pd.Index([column for members in groups.values() for column in members])
    if used.has_duplicates:
        raise ValueError(f"columns {name_some(used[used.duplicated()])} belong to more than one modality")
    rest = pd.Index(columns).difference(used, sort=False).tolist()
    if wide and groups and not options.modalities:
        if rest:
            table.note(f"unknown to the model, and not used: {name_some(rest)}")
        return groups
    alone = {table.name if len(columns) == 1 and not wide else c: [c] for c in rest if c in kinds}
    rest = [column for column in rest if column not in kinds]
    others = (
        _by_prefix(rest) if wide and not options.modalities else {_UNGROUPED if wide else table.name: rest}
    )
    for name, members in [*others.items(), *alone.items()]:
        if members:
            groups[f"{name}_" if name in groups else name] = members
    return groups


def _by_prefix(columns: list[str]) -> dict[str, list[str]]:
    """Columns such as "rna_1" and "rna_2" form the modality "rna"; those with no fellow go together."""
    prefixes = pd.Series([re.split(r"[_.:/]", column)[0] for column in columns], dtype=object)
    groups: dict[str, list[str]] = {}
    for column, prefix, shared in zip(columns, prefixes, prefixes.duplicated(keep=False)):
        groups.setdefault(prefix if shared and prefix else _UNGROUPED, []).append(column)
    return groups if len(groups) <= _MOST_PREFIXES else {_UNGROUPED: columns}
