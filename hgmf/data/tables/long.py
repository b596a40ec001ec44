"""Unfold tables with several rows per sample: a row per cell, per time step, or per event of a study."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from hgmf.data import limits
from hgmf.data.options import matching
from hgmf.data.schema import name_some
from hgmf.data.tables.cells import as_values, as_words, holds_objects
from hgmf.data.tables.names import FEATURE_NAMES, find_column
from hgmf.data.tables.roles import role_columns
from hgmf.data.tables.steps import complete_times, find_steps, is_clock, unfold_steps
from hgmf.data.tables.table import Table

_FEATURES = (*FEATURE_NAMES, "variable", "parameter", "analyte", "marker", "measure", "test", "itemid")
_VALUES = ("value", "valuenum", "expression", "count", "counts", "abundance", "intensity", "result", "tpm")
_VIEWS = ("view", "modality", "assay", "omic", "omics")
_MOSTLY_DISTINCT = 0.9  # then an id repeats by mistake


class Cells(NamedTuple):
    """The columns of a table that has a row per cell. With no ``value``, the rows are counted."""

    feature: str
    value: str | None
    view: str | None = None


def rows_are_samples(
    table: Table, column: str, ids: pd.Index, subject: bool, listed: Mapping[Table, pd.Index | None]
) -> bool:
    """Whether the repeats of an id are samples of their own, and not parts of one.

    Args:
        table: The table.
        column: Its column of ids.
        ids: That column as text.
        subject: Whether its name is a subject's, such as ``patient_id``.
        listed: The ids of all the tables.
    """
    options, steps = table.options, find_steps(table)
    if options.group == column or (options.step and steps):
        return options.group == column
    peers = {other: own for other, own in listed.items() if other is not table and other.split == table.split}
    labels = [as_words(table.frame[label], options) for label in table.label_columns()]
    once = [other for other, own in peers.items() if own is not None and own.is_unique]
    label_per_row = (
        table.holds == "labels"
        or any(label.groupby(ids).nunique().max() > 1 for label in labels)
        or any(other.holds == "labels" and len(other) == len(table) for other in peers if other not in once)
    )
    if _named_cells(table) and not label_per_row:
        return False
    if steps:
        visits = subject and not once and not is_clock(steps)
        return label_per_row or visits or steps[0] in options.fitted_columns("vector", "table")
    if once:
        return subject and ids.nunique() <= _MOSTLY_DISTINCT * len(ids)
    return subject or (label_per_row and table.folder is None)


def unfold(table: Table) -> list[Table]:
    """Return tables with a row per id: this one, unless it is long."""
    ids = table.frame.index
    if not table.has_ids or (ids.is_unique and not _was_long(table)):
        return [table]
    table.drop(matching(table.columns, table.options.ignore))
    steps, roles = find_steps(table), role_columns(table)
    cells = _named_cells(table) or (None if steps else _unnamed_cells(table, roles))
    if table.arrays or not table.has_features or not (steps or cells):
        raise ValueError(
            f"duplicate id {ids[ids.duplicated()][0]!r}; remove the row, or set step to the column that "
            "orders a sample's rows, or group to the id column if each row is a sample, or ignore the file"
        )
    if steps:
        complete_times(table, steps[0])
    own = [column for column in table.frame if column not in (*steps, *(cells or ()))]
    _settle_types(table, own, roles)
    by_id = table.frame[own].groupby(level=0, sort=False)
    constant = [column for column, most in by_id.nunique().max().items() if most <= 1]
    used: list = []
    if cells:
        parts = _unfold_cells(table, steps, cells)
    else:
        parts, used = unfold_steps(table, table.frame.drop(columns=roles), steps, constant)
    describes_sample = cells is None or cells.value is not None  # a mutation's other columns describe it
    static = [c for c in own if c in roles or (c in constant and c not in used and describes_sample)]
    if unused := [column for column in own if column not in (*static, *used)]:
        table.note(f"not used, since they are neither measurements nor one per sample: {name_some(unused)}")
    rest = table.derive(by_id.first()[static], name=f"{table.name}_static")
    rest.notes = table.notes
    return [*parts, rest]


def _was_long(table: Table) -> bool:
    """A few new samples may have one row each, in a table that was long in training."""
    options = table.options
    if options.schema is None or not table.has_features:
        return False
    cells = _named_cells(table)
    telling = cells[:1] if cells else find_steps(table) if "step" in options.in_training else []
    return bool(telling) and options.fitted_columns("vector", "table").isdisjoint(telling)


def _named_cells(table: Table) -> Cells | None:
    labels = set(table.label_columns())
    columns = [column for column in table.columns if column not in labels]
    feature, value = find_column(columns, _FEATURES), find_column(columns, _VALUES)
    if feature and (value or find_column(columns, ["variantclassification"])):
        return Cells(feature, value, find_column(columns, _VIEWS))
    return None


def _unnamed_cells(table: Table, roles: list) -> Cells | None:
    """Beside ids that mostly repeat, one or two columns of words and one of numbers hold cells."""
    columns = [column for column in table.frame if column not in roles]
    kinds = "".join(table.frame[column].dtype.kind for column in columns[:4])
    if not re.fullmatch("OO?[fi]", kinds) or table.frame.index.nunique() > _MOSTLY_DISTINCT * len(table):
        return None
    *words, value = columns
    *view, feature = sorted(words, key=lambda column: table.frame[column].nunique())
    return Cells(feature, value, *view)


def _settle_types(table: Table, columns: list, roles: list) -> None:
    frame, options = table.frame, table.options
    for column in columns:
        if holds_objects(frame[column]):
            raise ValueError(f"column {column!r} holds arrays, so each id must have one row")
        if column in roles or matching([str(column)], options.categorical):
            frame[column] = as_words(frame[column], options)
        else:
            frame[column] = as_values(frame[column], options, table.decided)


def _unfold_cells(table: Table, steps: list[str], cells: Cells) -> list[Table]:
    table.note(f"a long table, with the features in {cells.feature!r}")
    views = (
        table.frame.groupby(cells.view, sort=False, observed=True) if cells.view else [(None, table.frame)]
    )
    parts = []
    for view, rows in views:
        wide, timed = _pivot(table, rows, steps, cells)
        part = table.derive(wide, labels=[])
        if view is not None:
            part.name, part.holds = str(view), "modality"
        if not timed:
            parts.append(part)
            continue
        _settle_types(part, wide.columns.drop(timed), [])
        unfolded, used = unfold_steps(part, wide, timed, [])
        if unused := wide.columns.drop([*used, *timed], errors="ignore").tolist():
            part.note(f"not used, since they are no numbers: {name_some(unused)}")
        table.notes += part.notes
        parts += unfolded
    return parts


def _pivot(table: Table, rows: pd.DataFrame, steps: list[str], cells: Cells) -> tuple[pd.DataFrame, list]:
    """Return a column per feature; and ``steps``, if a feature is measured more than once."""
    features = as_words(rows[cells.feature], table.options).fillna("unnamed")
    again = pd.MultiIndex.from_arrays([rows.index, features]).duplicated() & (cells.value is not None)
    if again.any() and not steps:
        row = again.argmax()
        raise ValueError(f"id {rows.index[row]!r} has {features.iloc[row]!r} twice; keep one, or set step")
    timed = steps if again.any() or table.options.in_training.get("step") in steps else []
    places = [rows.index, *(rows[step].to_numpy() for step in timed)]
    size = pd.MultiIndex.from_arrays(places).nunique() * features.nunique()
    limits.check_limit(size, limits.MAX_CELLS, "cells in a long table, once unfolded")
    by_cell = rows.groupby([*places, features.to_numpy()], sort=False, dropna=False)
    wide = by_cell[cells.value].last().unstack() if cells.value else by_cell.size().unstack(fill_value=0)
    wide = wide.reindex(columns=features.unique()).rename_axis(["id", *timed]).reset_index(timed)
    return wide.loc[rows.index.unique()], timed
