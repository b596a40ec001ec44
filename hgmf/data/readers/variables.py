"""What the formats that hold named arrays have in common."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.options import Options
from hgmf.data.schema import name_some
from hgmf.data.tables.names import LABEL_NAMES, ROW_LISTS, SPLIT_ORDER, find_column, take_split
from hgmf.data.tables.table import Table
from hypergraph.samples.alignment import plain
from hypergraph.samples.modality import Modality

Variables = dict[str, Any]
# The modalities among some variables, the arrays of labels, and the names of the other variables used.
Found = tuple[dict[str, Modality], dict[str, np.ndarray], list[str]]

_LABEL_VARIABLES = ("y", *LABEL_NAMES, "gt", "gnd", "truth", "truelabel", "groundtruth")


def label_variables(variables: Mapping[str, Any], options: Options) -> list[str]:
    """Return the variables that hold the labels."""
    if options.targets:
        return [name for name in options.targets if name in variables]
    return list(filter(None, [find_column(variables, _LABEL_VARIABLES)]))


def variable_tables(
    path: Path,
    name: str,
    variables: Variables,
    options: Options,
    find: Callable[[Variables], Found],
    first_row: int,
) -> list[Table]:
    """Return one table, or one per split if the variables' names give splits.

    Args:
        path: The file.
        name: Its name, without any split.
        variables: Its contents.
        options: The user's.
        find: Picks out the modalities and labels, by the format's conventions.
        first_row: The number by which lists of rows call the first.
    """
    common: Variables = {}
    parts: dict[str, Variables] = {}
    for key, value in variables.items():
        rest, split = take_split(key)
        (parts.setdefault(split, {}) if split else common)[rest] = value
    lists = {split: _listed_rows(own, common, first_row) for split, own in parts.items()}
    if all(rows is not None for rows in lists.values()):
        table = _table(path, name, common, options, find)
        if parts:
            table.frame["split"] = splits_from_rows(lists, len(table), first_row)
        return [table]
    if "train" not in parts:  # such as x_blood_test
        return [_table(path, name, variables, options, find)]
    if not any(isinstance(value, list) or _is_matrix(value) for value in parts["train"].values()):
        raise ValueError("only some variables are split: split the matrices too, or give train_idx")
    tables = [_table(path, name, common | own, options, find) for own in parts.values()]
    for table, split in zip(tables, parts):
        table.splits = np.full(len(table), split, dtype=object)
    return tables


def _is_matrix(value: Any) -> bool:
    return sum(size > 1 for size in np.shape(value)) > 1


def _listed_rows(own: Variables, common: Variables, first_row: int) -> np.ndarray | None:
    """Return a split's mask or row numbers, if it has one variable, which lists its rows or its ids."""
    (key, listed), *more = own.items()
    if more or not isinstance(listed, np.ndarray) or np.squeeze(listed).ndim > 1:
        return None
    if plain(key) in ("id", "ids") and (ids := find_column(common, ("ids", "id"))):
        return pd.Index(np.ravel(common[ids])).get_indexer(listed.ravel()) + first_row
    return listed.ravel() if plain(key) in ("", "set", *ROW_LISTS) and listed.dtype.kind in "biuf" else None


def splits_from_rows(parts: dict[str, Any], length: int, first_row: int) -> np.ndarray:
    """Each split is a mask or a list of rows. Rows outside a list for training are for testing."""
    splits = np.full(length, "test" if "train" in parts else "train", dtype=object)
    for split in (split for split in SPLIT_ORDER if split in parts):
        listed = parts[split]
        is_mask = len(listed) == length and np.isin(listed, (0, 1)).all()
        rows = np.flatnonzero(listed) if is_mask else listed.astype(np.int64) - first_row
        if len(rows) and (rows.min() < 0 or rows.max() >= length):
            raise ValueError(f"the {split} rows must be numbers from {first_row} to {length - 1 + first_row}")
        splits[rows] = split
    return splits


def _table(
    path: Path, name: str, variables: Variables, options: Options, find: Callable[[Variables], Found]
) -> Table:
    modalities, labels, used = find(variables)
    if not modalities:
        raise ValueError(f"none of {name_some(variables)} is a matrix of samples")
    length = len(next(iter(modalities.values())))
    for key, values in (modalities | labels).items():
        if len(values) != length:
            raise ValueError(f"{key!r} has {len(values)} rows but {next(iter(modalities))!r} has {length}")
    columns: dict[Any, Any] = {}
    for key, values in labels.items():
        several = values.ndim == 2 and values.shape[1] > 1
        columns |= dict(enumerate(values.T)) if several else {key: values.ravel()}
    targets = list(columns)
    others = {name: value for name, value in variables.items() if name not in (*used, *labels)}
    described = {k: np.ravel(v) for k, v in others.items() if _is_column(v, length)}
    frame = pd.DataFrame(columns | described, pd.RangeIndex(length))
    known = targets if targets or options.targets else None
    table = Table(name, path.name, frame, options, "annotations", modalities, known, path.parent)
    if unused := [name for name in others if name not in described]:
        table.note(f"variables not used: {name_some(unused)}")
    return table


def _is_column(value: Any, length: int) -> bool:
    words = isinstance(value, list) and all(isinstance(word, str) for word in value)
    return (words or isinstance(value, np.ndarray)) and np.size(value) == length == max(
        np.shape(value), default=0
    )
