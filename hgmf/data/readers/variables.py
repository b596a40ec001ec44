"""What the formats that hold named arrays have in common."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.options import Options
from hgmf.data.schema import name_some
from hgmf.data.tables.names import LABEL_NAMES, SPLIT_ORDER, find_column, take_split
from hgmf.data.tables.table import Table
from hypergraph.samples.alignment import plain
from hypergraph.samples.modality import Modality

Variables = dict[str, Any]
# The modalities among some variables, the arrays of labels, and the names of the other variables used.
Found = tuple[dict[str, Modality], dict[str, np.ndarray], list[str]]

_LABEL_VARIABLES = ("y", *LABEL_NAMES, "gt", "gnd", "truth", "truelabel", "groundtruth")
_ROW_LISTS = ("", "idx", "index", "indices", "ind", "inds", "mask", "rows", "set")


def label_variables(variables: Mapping[str, Any], options: Options) -> list[str]:
    """Return the variables that hold the labels."""
    if options.targets:
        return [name for name in options.targets if name in variables]
    return list(filter(None, [find_column(variables, _LABEL_VARIABLES)]))


def variable_tables(
    path: Path, variables: Variables, options: Options, find: Callable[[Variables], Found], first_row: int
) -> list[Table]:
    """Return one table, or one per split if the variables' names give splits.

    Args:
        path: The file.
        variables: Its contents.
        options: The user's.
        find: Picks out the modalities and labels, by the format's conventions.
        first_row: The number by which lists of rows call the first.
    """
    parted = {name: take_split(name) for name in variables}
    common = {name: variables[name] for name, (_, split) in parted.items() if split is None}
    parts: dict[str, Variables] = {}
    for name, (rest, split) in parted.items():
        if split is not None:
            parts.setdefault(split, {})[rest] = variables[name]
    if "train" not in parts and not all(plain(rest) in _ROW_LISTS for own in parts.values() for rest in own):
        common, parts = variables, {}  # such as x_blood_test
    if all(plain(rest) in _ROW_LISTS and _lists_rows(v) for own in parts.values() for rest, v in own.items()):
        table = _table(path, common, options, find)
        if parts:
            table.frame["split"] = _splits_from_rows(parts, len(table), first_row)
        return [table]
    tables = [_table(path, common | own, options, find) for own in parts.values()]
    for table, split in zip(tables, parts):
        table.splits = np.full(len(table), split, dtype=object)
    return tables


def _lists_rows(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and np.squeeze(value).ndim < 2


def _splits_from_rows(parts: dict[str, Variables], length: int, first_row: int) -> np.ndarray:
    """Each split is a mask or a list of rows. Rows outside a list for training are for testing."""
    splits = np.full(length, "test" if "train" in parts else "train", dtype=object)
    for split in (split for split in SPLIT_ORDER if split in parts):
        listed = np.ravel(next(iter(parts[split].values())))
        is_mask = len(listed) == length and np.isin(listed, (0, 1)).all()
        rows = np.flatnonzero(listed) if is_mask else listed.astype(np.int64) - first_row
        if len(rows) and (rows.min() < 0 or rows.max() >= length):
            raise ValueError(f"the {split} rows must be numbers from {first_row} to {length - 1 + first_row}")
        splits[rows] = split
    return splits


def _table(path: Path, variables: Variables, options: Options, find: Callable[[Variables], Found]) -> Table:
    modalities, labels, used = find(variables)
    if not modalities:
        raise ValueError(f"none of {name_some(variables)} is a matrix of samples")
    length = len(next(iter(modalities.values())))
    for name, values in (modalities | labels).items():
        if len(values) != length:
            raise ValueError(f"{name!r} has {len(values)} rows but {next(iter(modalities))!r} has {length}")
    columns: dict[Any, Any] = {}
    for name, values in labels.items():
        columns |= (
            dict(enumerate(values.T)) if values.ndim == 2 and values.shape[1] > 1 else {name: values.ravel()}
        )
    targets = list(columns)
    others = {name: value for name, value in variables.items() if name not in (*used, *labels)}
    described = {k: np.ravel(v) for k, v in others.items() if _is_column(v, length)}
    frame = pd.DataFrame(columns | described, pd.RangeIndex(length))
    known = targets if targets or options.targets else None
    table = Table(path.stem, path.name, frame, options, "annotations", modalities, known, path.parent)
    if unused := [name for name in others if name not in described]:
        table.note(f"variables not used: {name_some(unused)}")
    return table


def _is_column(value: Any, length: int) -> bool:
    words = isinstance(value, list) and all(isinstance(word, str) for word in value)
    return (words or isinstance(value, np.ndarray)) and np.size(value) == length == max(
        np.shape(value), default=0
    )
