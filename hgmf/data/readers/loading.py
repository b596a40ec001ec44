"""Hand each file to its reader, and tell the tables what their files' names say."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hgmf.data.errors import blame
from hgmf.data.options import LAYOUT_KEYS, Options
from hgmf.data.readers.folder import LISTED_ROLES, File
from hgmf.data.readers.matlab import read_matlab
from hgmf.data.readers.matrices import read_annotated, read_matrix
from hgmf.data.readers.table_files import STRUCTURED, WORKBOOKS, open_text, read_tables, split_name
from hgmf.data.readers.variables import splits_from_rows
from hgmf.data.schema import name_some
from hgmf.data.tables.cells import as_words
from hgmf.data.tables.keys import is_unnamed
from hgmf.data.tables.names import ROW_LISTS, as_split, made_unique
from hgmf.data.tables.table import LINKS, Holds, Table
from hypergraph.samples.alignment import plain

ARRAY_READERS: dict[str, Callable[[Path, str, Holds, Options], list[Table]]] = {
    **dict.fromkeys([".npy", ".npz", ".mtx"], read_matrix),
    **dict.fromkeys([".h5ad", ".h5mu"], read_annotated),
    ".mat": read_matlab,
}
_FEATURE_LIST = re.compile(r"(.+)[_.-]featname", re.I)
_CELL_KEYS = ("modalities", "image", "step", "day_first", "decimal")
_TEXT_KEYS = {*LAYOUT_KEYS, *_CELL_KEYS} - {"sheet"}
# The options that each kind of file heeds, where they differ from those of delimited text.
_HEEDED = {
    **dict.fromkeys(ARRAY_READERS, {"samples_in_columns"}),
    **dict.fromkeys([".h5ad", ".h5mu"], set[str]()),
    **dict.fromkeys(STRUCTURED, {*_CELL_KEYS, "samples_in_columns", "encoding"}),
    **dict.fromkeys(WORKBOOKS, _TEXT_KEYS - {"delimiter", "encoding"} | {"sheet"}),
}


def load_files(files: list[File], options: Options, alone: bool, notes: list[str]) -> list[Table]:
    """Parse files. ``alone`` says that the user named one, which then holds all the modalities."""
    lists = {match[1]: file for file in files if (match := _FEATURE_LIST.fullmatch(file.name))}
    rows = [file for file in files if file.split and plain(file.name) in ROW_LISTS]
    rows = [file for file in rows if split_name(file.path)[1] == ".npy"]
    files = [file for file in files if file not in rows]
    tables = [table for file in files if file not in lists.values() for table in _load(file, options)]
    if rows and tables:
        tables.append(_split_by_rows(rows, len(tables[0]), options))
    only = sum(file.holds not in LINKS for file in files) == 1
    for table in tables:
        if table.name in lists:
            _name_features(table, lists[table.name].path)
        if table.holds not in LINKS:
            settle_holdings(table, alone, only)
    heeded = set().union(*(_HEEDED.get(split_name(file.path)[1], _TEXT_KEYS) for file in files))
    idle = [key for key in sorted(_TEXT_KEYS | {"sheet"}) if key not in heeded and options.is_given(key)]
    if idle:
        notes.append(f"options that apply to none of these files: {name_some(idle)}")
    return tables


def settle_holdings(table: Table, alone: bool, only: bool) -> None:
    """Decide whether a table holds several modalities, or the one that it is named after."""
    options, columns = table.options, table.columns
    fitted = options.fitted_columns("vector", "table", "text", "image", "sequence").intersection(columns)
    if options.schema is None:
        complete = only and bool(options.modalities or table.label_columns())
        wide = alone or complete or table.name == "samples"
    elif own := options.schema.get(table.name):
        wide = only and own["kind"] != "sequence" and bool(fitted.difference(own["columns"] or ()))
    else:
        wide = alone or table.name == "samples" or (only and bool(fitted))
        if only and len(options.schema) == 1 and len(table.arrays) + (not table.header) == 1:
            table.name = next(iter(options.schema))  # a lone matrix has no names to go by
            table.arrays = dict(zip([table.name], table.arrays.values()))
    if wide and table.holds == "modality":
        table.holds = "modalities"


def _load(file: File, options: Options) -> list[Table]:
    options = options.for_file(file.path)
    if file.holds in LINKS:
        options = replace(options, header=False)
    if reader := ARRAY_READERS.get(split_name(file.path)[1]):
        with blame(file.path):
            tables = reader(file.path, file.name, file.holds, options)
    else:
        tables = list(read_tables(file.path, file.name, file.holds, options))
    for table in tables:
        _stack_split_lists(table)
        if file.name.lower() in LISTED_ROLES and not table.header and table.frame.shape[1] == 1:
            table.frame.columns, table.holds = pd.Index([LISTED_ROLES[file.name.lower()]]), "annotations"
        if file.split:
            table.splits = np.full(len(table), file.split, dtype=object)
        if file.split and (as_split(file.path.parent.name) or file.path.parent.name == file.name):
            table.source = f"{file.path.parent.name}/{table.source}"
    return tables


def _stack_split_lists(table: Table) -> None:
    """A table may list the ids of each split in a column named after it."""
    columns = table.columns
    named = [column for column in columns[:5] if as_split(column)]
    if "split" not in table.name.lower() or not named or len(columns) > len(named) + is_unnamed(columns[0]):
        return
    listed = table.frame[named].melt(var_name="split", value_name="id")
    listed["id"] = as_words(listed["id"], table.options)
    listed = listed.dropna()
    if not listed["id"].str.lower().isin(["0", "1", "true", "false", "yes", "no"]).all():  # flags
        table.frame, table.holds = listed[["id", "split"]].reset_index(drop=True), "annotations"


def _split_by_rows(files: list[File], length: int, options: Options) -> Table:
    """Files such as train_idx.npy and test_mask.npy pick rows, counted from 0."""
    source = " + ".join(file.path.name for file in files)
    with blame(source):
        splits = splits_from_rows({str(file.split): np.load(file.path).ravel() for file in files}, length, 0)
    frame = pd.DataFrame({"split": splits})
    return Table("split", source, frame, options, "annotations", folder=files[0].path.parent)


def _name_features(table: Table, path: Path) -> None:
    with blame(path), open_text(path, table.options.encoding) as file:
        features = pd.read_csv(file, header=None, dtype=str, keep_default_na=False)[0]
        if len(features) != (width := table.frame.shape[1]):
            raise ValueError(f"it has {len(features)} names, but {table.source} has {width} columns")
    table.frame.columns, table.header = pd.Index(made_unique(features), dtype=object), True
