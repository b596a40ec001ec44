"""Turn a table that has its samples in columns."""

import re

import numpy as np
import pandas as pd

from hgmf.data.options import matching
from hgmf.data.schema import name_some
from hgmf.data.tables.cells import as_words, looks_numeric
from hgmf.data.tables.keys import HEADER, Key, feature_column, is_unnamed
from hgmf.data.tables.names import FEATURE_NAMES, find_columns, made_unique
from hgmf.data.tables.table import Table
from hypergraph.samples.alignment import plain

_POSITIONS = ("chr", "chromosome", "start", "end", "strand", "length", "cytoband", "locusid")
_ANNOTATIONS = (*FEATURE_NAMES, *_POSITIONS, "entrezgeneid", "entrezid", "description", "symbol", "name")
_CELLS_TRIED = 100


def turn(table: Table, header: Key, others: list[Key]) -> None:
    """Transpose a table, leaving out the columns that describe its features."""
    frame, options = table.frame, table.options
    known = pd.Series(False, frame.columns)
    for other in (other for other in others if other.column is not HEADER):
        known |= other.distinct.get_indexer(header.ids) >= 0
    corner = [] if known.iloc[0] else _corner(table)
    names = as_words(pd.Series(frame[corner[-1]] if corner else frame.index), options).fillna("")
    annotations = [name for name in _annotations(table, header, known) if name not in corner]
    left_out = [*corner, *annotations, *matching(table.columns, options.ignore)]
    samples = header.ids[~frame.columns.isin(left_out)]
    table.drop(left_out)
    values, blank = frame.to_numpy(), np.array(names == "")
    blank[blank] = pd.isna(values[blank]).all(axis=1)
    if (tallies := names.astype(str).str.startswith("__").to_numpy()).any():  # as HTSeq's __no_feature
        table.note(f"these rows are tallies, and no features: {name_some(names[tallies])}")
        blank |= tallies
    values, features = values[~blank] if blank.any() else values, names[~blank].tolist()
    refuse_summary_row(features)
    table.frame = pd.DataFrame(values.T, samples, made_unique(features), copy=False)
    table.splits = None if table.splits is None else table.splits[:1].repeat(len(samples))
    if table.holds == "modalities" and not (options.modalities or options.schema):
        table.name, table.holds = "table", "modality"  # the prefixes of genes' names are no modalities
    table.note("samples are in columns")
    if annotations:
        table.note(f"these describe the features, and are no samples: {name_some(annotations, 10)}")
    if len(set(features)) < len(features):
        table.note("repeated or blank feature names are numbered, as in A and A.1")


def refuse_summary_row(names: list[str] | pd.Index) -> None:
    """Spreadsheets often end in a row of totals."""
    if len(names) and plain(names[-1]) in ("total", "totals", "grandtotal", "sum", "mean", "average"):
        raise ValueError(f"the last row, {names[-1]!r}, is a summary: remove it")


def _corner(table: Table) -> list:
    """The column of feature names, after any row numbers; none if the index has them."""
    frame, first = table.frame, table.frame.columns[0]
    if table.options.id in table.columns:
        return [table.options.id]
    if not table.has_ids and (named := feature_column(table)):
        return [named]
    wordy = _is_wordy(frame[first])
    sample = not wordy and not is_unnamed(first) and re.search(r"\d", str(first))
    if table.has_ids or table.options.id == "" or sample:
        return []
    numbered = is_unnamed(first) and not wordy and _is_wordy(frame.iloc[:, 1])
    return frame.columns[: 1 + numbered].tolist()


def _annotations(table: Table, header: Key, known: pd.Series) -> list:
    """Columns that no other table lists, and that are named, filled or placed unlike samples."""
    frame = table.frame
    found = find_columns(table.columns, _ANNOTATIONS)
    wordy = [name for name, dtype in frame.dtypes.items() if dtype.kind == "O" and _is_wordy(frame[name])]
    if frame.columns[-1] not in wordy or 2 * len(wordy) < frame.shape[1]:
        found += wordy
    if known.any() and all(re.search(r"\d", sample) for sample in header.ids[known.to_numpy()]):
        found += [name for name in frame.columns[: known.argmax()] if not re.search(r"\d", str(name))]
    return [name for name in dict.fromkeys(found) if not known[name]]


def _is_wordy(column: pd.Series) -> bool:
    cells = [str(cell) for cell in column.dropna().iloc[:_CELLS_TRIED]]
    return 2 * sum(map(looks_numeric, cells)) < len(cells)
