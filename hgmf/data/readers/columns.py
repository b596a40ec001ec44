"""Sort a table's feature columns into modalities."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hgmf.data.options import Options, matching
from hgmf.data.readers.cells import as_numbers, as_words
from hgmf.data.readers.roles import SPLITS, TEXT_NAMES, plain
from hgmf.data.readers.table import Table
from hgmf.data.schema import name_some
from hypergraph.samples.conversion import IMAGE_SUFFIXES, to_modality
from hypergraph.samples.modality import Modality

_UNGROUPED = "table"
_SPLIT_VALUES = ({"train", "test"}, {"train", "validation"}, {"train", "validation", "test"})
_FEWEST_COUNTED_ROWS = 20


def split_modalities(table: Table, wide: bool, notes: list[str]) -> dict[str, Modality]:
    """Make one modality of each text, image or array column, and one or, if ``wide``, several of the rest."""
    frame, ids = table.frame, table.frame.index if table.has_ids else None
    kinds = _clean_columns(table, notes)
    if not table.columns:
        return {table.name: to_modality(table.name, frame, ids)}
    if _counts_rows(first := frame.iloc[:, 0]):
        notes.append(f"{table.path.name}: {first.name!r} counts the rows; set id to it if it is no feature")
    modalities = {}
    for name, columns in _group(table, kinds, wide, notes).items():
        if not any(column in kinds for column in columns):
            modalities[name] = to_modality(name, frame if columns == table.columns else frame[columns], ids)
        elif len(columns) > 1:
            raise ValueError(
                f"modality {name!r} has {name_some(columns)}, but text or images must stand alone"
            )
        elif kinds[columns[0]] == "array":
            modalities[name] = replace(to_modality(name, frame[columns[0]], ids), columns=None)
        else:
            modalities[name] = _raw_modality(frame[columns[0]], kinds[columns[0]], table.path.parent)
    return modalities


def _counts_rows(column: pd.Series) -> bool:
    if len(column) < _FEWEST_COUNTED_ROWS or column.dtype.kind not in "iuf":
        return False
    return bool((np.diff(column.to_numpy(float, na_value=np.nan)) == 1).all())


def _raw_modality(cells: pd.Series, kind: str, folder: Path) -> Modality:
    present = cells.notna().to_numpy()
    index, values = np.where(present, present.cumsum() - 1, -1), cells[present].tolist()
    if kind == "text":
        return Modality("text", values, index, [str(cells.name)])
    if values and not (folder / values[0]).exists() and (archive := next(folder.glob("*.zip"), None)):
        raise ValueError(f"there is no image {values[0]}; if it is in {archive.name}, unzip that first")
    paths = [folder.absolute() / value.replace("\\", "/") for value in values]
    return Modality("image", paths, index, [str(cells.name)])


def _clean_columns(table: Table, notes: list[str]) -> dict[str, str]:
    """Settle each column's type in place, and return the kind of those that stand alone."""
    frame, options = table.frame, table.options
    declared = _declared_kinds(table.columns, options)
    numeric = {dtype for dtype in set(frame.dtypes) if pd.api.types.is_numeric_dtype(dtype)}
    fitted_numbers = options.fitted_columns("vector", "table")
    kinds = {}
    for column in [name for name, dtype in frame.dtypes.items() if dtype not in numeric or name in declared]:
        cells, kind = frame[column], declared.get(column)
        if any(isinstance(cell, np.ndarray) for cell in cells.dropna().iloc[:1]):
            kinds[column] = "array"
            continue
        categories = isinstance(cells.dtype, pd.CategoricalDtype)
        if kind is None and not categories and (numbers := as_numbers(cells, options)) is not None:
            frame[column] = numbers
            continue
        words = as_words(cells, options)
        if kind is None and table.columns and column not in fitted_numbers:
            kind = _guess_kind(column, words.dropna())
        if kind in ("text", "image"):
            frame[column], kinds[column] = words, kind
            continue
        frame[column] = words.astype("category")
        if kind is None and {SPLITS.get(word.lower()) for word in words.dropna().unique()} in _SPLIT_VALUES:
            raise ValueError(
                f"column {column!r} marks train and test samples: set split to it, or ignore it, or declare "
                "it categorical to learn from it"
            )
        if kind is None and words.nunique() > max(10, words.count() / 2):
            notes.append(
                f"{table.path.name}: column {column!r} is read as {words.nunique()} categories, such as "
                f"{words.dropna().iloc[0]!r}; if it holds dates or names, ignore it or convert it to numbers"
            )
    return kinds


def _declared_kinds(columns: list[str], options: Options) -> dict[str, str]:
    fitted = [column for entry in (options.schema or {}).values() for column in entry.get("categorical", ())]
    return {
        **dict.fromkeys(matching(columns, (*options.categorical, *fitted)), "categorical"),
        **dict.fromkeys(matching(columns, (*options.text, *options.fitted_columns("text"))), "text"),
        **dict.fromkeys(matching(columns, (*options.image, *options.fitted_columns("image"))), "image"),
    }


def _guess_kind(name: str, words: pd.Series) -> str | None:
    if words.str.lower().str.endswith(IMAGE_SUFFIXES).mean() > 0.5:
        return "image"
    prose = words.str.count(r"[^\W\d_]\S*").mean() >= 2.5 or words.str.len().mean() > 40
    return "text" if plain(name) in TEXT_NAMES or (prose and words.nunique() > len(words) / 2) else None


def _group(table: Table, kinds: dict[str, str], wide: bool, notes: list[str]) -> dict[str, list[str]]:
    options, columns = table.options, table.columns
    fitted = {
        name: entry["columns"] or [name]
        for name, entry in (options.schema or {}).items()
        if wide or (entry["kind"] in ("text", "image") and (name == table.name or name in columns))
    }
    groups = {name: matching(columns, patterns) for name, patterns in (options.modalities or fitted).items()}
    groups = {name: members for name, members in groups.items() if members}
    used = [column for members in groups.values() for column in members]
    if len(set(used)) < len(used):
        twice = pd.Index(used)[pd.Index(used).duplicated()]
        raise ValueError(f"columns {name_some(twice)} belong to more than one modality")
    rest = pd.Index(columns).difference(used, sort=False).tolist()
    if wide and groups and not options.modalities:
        if rest:
            notes.append(f"{table.path.name}: unknown to the model, and not used: {name_some(rest)}")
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
    return groups
