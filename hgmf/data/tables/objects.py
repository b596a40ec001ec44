"""The tables in Python objects: arrays, frames, AnnData and MuData."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hgmf.data import limits
from hgmf.data.checks import check_shapes
from hgmf.data.options import Options
from hgmf.data.schema import name_some
from hgmf.data.survival import from_structured
from hgmf.data.tables.names import ID_NAMES, find_column, find_columns, made_unique
from hgmf.data.tables.table import Table, rows_only
from hypergraph.samples.alignment import holding_ids, is_default_index, named_inputs
from hypergraph.samples.conversion import to_modality

PANDAS = pd.Series | pd.DataFrame


def object_tables(X: Any, y: Any, options: Options) -> list[Table]:
    """Return a table for each modality, and one for ``y`` if it is given."""
    tables = []
    if hasattr(X, "mod") and hasattr(X, "obs"):
        if X.axis != 0:
            raise ValueError("the MuData's modalities must share observations (axis=0)")
        tables.append(Table("", "obs", X.obs.copy(deep=False), options, "annotations"))
        X = X.mod
    inputs = named_inputs(X)
    limits.check_limit(len(inputs), limits.MAX_MODALITIES, "modalities")
    tables += [_table(name, value, options) for name, value in inputs.items()]
    if y is not None:
        labels = as_targets(y)
        joinable = any(table.has_ids for table in tables)
        frames = any(isinstance(value, PANDAS) for value in inputs.values()) and labels.index.is_unique
        labels = labels if joinable or frames else labels.reset_index(drop=True)
        tables = [*_unlabelled(tables, y), _label_table(labels, tables, options)]
    pandas = {f"modality {name!r}" for name, value in inputs.items() if isinstance(value, PANDAS)}
    pandas |= {"y"} if isinstance(y, PANDAS) and tables[-1].labels is not None else set()
    _settle_default_indexes([table for table in tables if table.source in pandas])
    return tables


def given_ids(tables: list[Table]) -> list[pd.Index]:
    """Return what may be ids in Python objects, in their own types."""
    columns = [table.frame[name] for table in tables for name in find_columns(table.columns, ID_NAMES)]
    return [*map(pd.Index, columns), *(table.frame.index for table in tables if table.has_ids)]


def as_targets(y: Any) -> pd.Series | pd.DataFrame:
    """Return labels in any form as a Series, or as a frame if there are several."""
    y = y.detach().cpu() if hasattr(y, "detach") else y
    if isinstance(y, np.ndarray) and y.dtype.names:
        y = from_structured(y)
    if sparse.issparse(y):
        y = y.toarray()
    if np.ma.isMaskedArray(y):
        y = y.tolist()  # None where masked
    if not isinstance(y, PANDAS):
        # A list goes through objects, or NumPy would turn a NaN among strings into "nan".
        array = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
        if array.ndim not in (1, 2):
            raise ValueError(f"y must have one or two dimensions, got {array.ndim}")
        y = (pd.Series(array) if array.ndim == 1 else pd.DataFrame(array)).infer_objects()
    return y.iloc[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y


def _table(name: str, value: Any, options: Options) -> Table:
    source = f"modality {name!r}"
    if hasattr(value, "obs_names"):
        if value.X is None:
            raise ValueError(f"{source} has no X matrix")
        matrix = value.X.to_memory() if hasattr(value.X, "to_memory") else value.X
        modality = to_modality(name, matrix, value.obs_names, made_unique(value.var_names))
        table = Table(name, source, value.obs.copy(deep=False), options, "annotations", {name: modality})
        if unused := [f"{slot}[{key}]" for slot in ("obsm", "layers") for key in getattr(value, slot) if key]:
            table.note(f"only X is used, and not {name_some(unused)}")
        return table
    if isinstance(value, pd.DataFrame) and value.shape[1]:
        if value.columns.has_duplicates:
            raise ValueError(
                f"{source}: column {value.columns[value.columns.duplicated()][0]!r} occurs twice"
            )
        long = (
            value.index.has_duplicates and isinstance(value.index.name, str) and value.index.name not in value
        )
        return Table(name, source, value.reset_index() if long else value.copy(deep=False), options)
    check_shapes(name, value)
    index = value.index if isinstance(value, pd.Series) and not is_default_index(value.index) else None
    modality = to_modality(name, value, index)
    frame = rows_only(len(modality)) if index is None else pd.DataFrame(index=index)
    return Table(name, source, frame, options, arrays={name: modality})


def _unlabelled(tables: list[Table], y: Any) -> list[Table]:
    """Beside ``y``, tables have no labels of their own, but ``y`` may be a column left in its frame."""
    for table in tables:
        inside = isinstance(y, pd.Series) and table.frame.shape[1] > 1 and y.name in table.columns
        table.labels = [y.name] if inside and y.equals(table.frame[y.name]) else []
    return tables


def _label_table(y: pd.Series | pd.DataFrame, others: list[Table], options: Options) -> Table:
    """Every column is a label, unless the frame has a column of ids, as a file of labels does."""
    frame = y.to_frame(y.name) if y.ndim == 1 else y.copy(deep=False)
    first = frame.iloc[:, 0]
    shared = y.ndim == 2 and any(first.name in t.columns for t in others)
    shared = shared and first.dtype.kind == "O" and first.is_unique
    if y.ndim == 1 or not (shared or find_column(frame.columns, ID_NAMES)):
        return Table("y", "y", frame, options, "labels", labels=list(frame.columns))
    return Table("y", "y", frame.reset_index(drop=True), options, "labels")


def _settle_default_indexes(tables: list[Table]) -> None:
    """A default index holds ids once other frames are selections from it, as after ``dropna``."""
    indexes = [table.frame.index for table in tables]
    given = [table for table in tables if table.has_ids]
    for table, holds_ids in zip(tables, holding_ids(indexes)):
        if table in given or not holds_ids:
            continue
        shuffled = given[0].frame.index
        by_position = len(shuffled) == len(table) and all(t.frame.index.equals(shuffled) for t in given)
        with_labels = table.holds == "labels" or all(other.holds == "labels" for other in given)
        if by_position and with_labels and not shuffled.equals(table.frame.index):
            raise ValueError(
                f"{given[0].source} has shuffled row numbers and {table.source} has the default ones, so "
                "they pair one way by position and another by index; pass y.to_numpy() to go by position, "
                "or give both the same index"
            )
        table.frame.index = pd.Index(np.arange(len(table)))
