"""Unfold tables with several rows per sample: features in rows, time series, and study events."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hgmf.data import limits
from hgmf.data.options import matching
from hgmf.data.schema import name_some
from hgmf.data.survival import find_survival
from hgmf.data.tables.cells import as_values, as_words, holds_objects
from hgmf.data.tables.names import FEATURE_NAMES, find_column, find_columns
from hgmf.data.tables.roles import role_columns
from hgmf.data.tables.table import Table
from hypergraph.samples.conversion import to_modality

_REDCAP = ("redcapeventname", "redcaprepeatinstrument", "redcaprepeatinstance")
_CLOCKS = ("time", "timestamp", "datetime", "charttime", "t", "step", "timestep", "frame", "iculos")
_CLOCKS += ("hour", "hours", "minute", "minutes", "second", "seconds", "times", "timems")
# A subject's visits are as often samples of their own.
_VISITS = ("date", "day", "days", "week", "month", "year", "visit", "visitdate", "timepoint", "wave", "cycle")
_FEATURES = (
    *FEATURE_NAMES,
    "variable",
    "parameter",
    "analyte",
    "marker",
    "measure",
    "test",
    "item",
    "itemid",
)
_VALUES = ("value", "valuenum", "expression", "count", "counts", "abundance", "intensity", "result", "tpm")
_VIEWS = ("view", "modality", "assay", "omic", "omics")


def find_steps(table: Table) -> list[str]:
    """Return the columns that order or name the rows of one sample."""
    columns = [column for column in table.columns if column not in table.label_columns()]
    if table.options.step:
        return [table.options.step] if table.options.step in columns else []
    if redcap := find_columns(columns, _REDCAP):
        return redcap
    named = find_columns(columns, (*_CLOCKS, *_VISITS))
    follow_up = [time for time, _ in find_survival(table.frame)] if named else []
    return [column for column in named if column not in follow_up][:1]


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
    labels = [as_words(table.frame[label], options) for label in table.label_columns()]
    peers = {other: own for other, own in listed.items() if other is not table and other.split == table.split}
    labelled = table.holds == "labels" or any((y.groupby(ids).nunique() > 1).any() for y in labels)
    labelled |= any(other.holds == "labels" and len(other) == len(table) for other in peers)
    if _find_cells(table, [column, *steps]) and not labelled:
        return False
    per_subject = any(own is not None and own.is_unique for own in peers.values())
    if steps:
        visits = subject and not per_subject and find_column(steps, _VISITS) is not None
        return labelled or visits or steps[0] in options.fitted_columns("vector", "table")
    by_mistake = per_subject and ids.nunique() > 0.9 * len(ids)
    return (subject and not by_mistake) or (labelled and table.folder is None and not per_subject)


def unfold(table: Table) -> list[Table]:
    """Return tables with a row per id: this one, unless it is long."""
    options, ids = table.options, table.frame.index
    if not table.has_ids or table.arrays or (ids.is_unique and options.schema is None):
        return [table]
    steps = find_steps(table)
    cells = _find_cells(table, steps)
    if ids.is_unique:  # a few new samples may have one row each
        unfitted = {*steps, *(cells or ())}.isdisjoint(options.fitted_columns("vector", "table"))
        if not (unfitted and table.has_features and (cells or (steps and options.in_training.get("step")))):
            return [table]
    if not (steps or cells):
        raise ValueError(
            f"duplicate id {ids[ids.duplicated()][0]!r}; remove the row, or set step to the column that orders "
            "a sample's rows, or group to the id column if each row is a sample, or ignore the file"
        )
    table.drop(matching(table.columns, options.ignore))
    own = [column for column in table.frame if column not in (*steps, *(cells or ()))]
    roles = role_columns(table)
    for column in table.frame:
        if holds_objects(table.frame[column]):
            raise ValueError(f"column {column!r} holds arrays, so each id must have one row")
        if column in own:
            words = column in roles or matching([str(column)], options.categorical)
            values = table.frame[column]
            table.frame[column] = (
                as_words(values, options) if words else as_values(values, options, table.decided)
            )
    by_id = table.frame[own].groupby(level=0, sort=False)
    fixed = [column for column, most in by_id.nunique().max().items() if most <= 1 or column in roles]
    if cells:
        parts = [part for view in _pivot(table, steps, *cells) for part in view]
        unused = [column for column in own if column not in fixed]
    else:
        parts, used = _unfold_steps(table, table.frame.drop(columns=roles), steps, fixed)
        fixed, unused = [c for c in fixed if c not in used], [c for c in own if c not in (*fixed, *used)]
    if unused:
        table.note(f"not used, since they vary within a sample: {name_some(unused)}")
    name = table.name if table.holds == "modalities" else f"{table.name}_static"
    static = table.derive(by_id.first()[fixed], name=name)
    static.notes = table.notes
    return [*parts, static]


def _find_cells(table: Table, other_roles: list[str]) -> tuple[str, str | None, str | None] | None:
    """The columns of feature names, values and modalities, if each row holds one cell."""
    columns = [column for column in table.columns if column not in (*other_roles, *table.label_columns())]
    feature, value = find_column(columns, _FEATURES), find_column(columns, _VALUES)
    if feature and (value or find_column(columns, ["variantclassification"])):  # mutations are counted
        return feature, value, find_column(columns, _VIEWS)
    if len(columns) == 2 and (feature or value):
        first, second = (table.frame[column].dtype.kind for column in columns)
        return (columns[0], columns[1], None) if first == "O" and second in "iuf" else None
    return None


def _pivot(
    table: Table, steps: list[str], feature: str, value: str | None, view: str | None
) -> list[list[Table]]:
    options, views = table.options, []
    for name, rows in table.frame.groupby(view, sort=False, observed=True) if view else [(None, table.frame)]:
        features = as_words(rows[feature], options).fillna("unnamed")
        repeated = pd.MultiIndex.from_arrays([rows.index, features]).duplicated()
        timed = steps if value and (repeated.any() or options.in_training.get("step") in steps) else []
        if repeated.any() and value and not timed:
            row = repeated.argmax()
            raise ValueError(
                f"id {rows.index[row]!r} has {features.iloc[row]!r} twice; keep one, or set step"
            )
        places = [rows.index, *(rows[step].to_numpy() for step in timed)]
        size = pd.MultiIndex.from_arrays(places).nunique() * features.nunique()
        limits.check_limit(size, limits.MAX_CELLS, "cells in a long table, once unfolded")
        values = pd.Series(1.0, rows.index) if value is None else rows[value]
        cells = values.groupby([*places, features.to_numpy()], sort=False)
        wide = (cells.last() if value else cells.sum()).unstack(fill_value=None if value else 0)
        wide = wide.reindex(columns=features.unique()).rename_axis(["id", *timed]).reset_index(timed)
        wide = wide.loc[rows.index.unique().intersection(wide.index, sort=False)]
        part = table.derive(wide, labels=[], **({"name": str(name), "holds": "modality"} if view else {}))
        if timed:
            for column in wide.columns.drop(timed):
                wide[column] = as_values(wide[column], options, table.decided)
            unfolded, used = _unfold_steps(part, wide, timed, [])
            unfolded[0].notes += part.notes
            if unused := wide.columns.difference([*used, *timed]).tolist():
                table.note(f"not used, since they are no numbers: {name_some(unused)}")
        views.append(unfolded if timed else [part])
    table.note(f"a long table of {feature!r} and {value or 'its count'!r}")
    return views


def _unfold_steps(
    table: Table, frame: pd.DataFrame, steps: list[str], fixed: list
) -> tuple[list[Table], list]:
    """Return a sequence if the steps are times, or else a table per event; and the columns that were used."""
    table.decided["step"] = steps[0] if len(steps) == 1 else None
    times = None if find_column(steps, _REDCAP) else _as_times(table, frame[steps[0]])
    measured = frame.drop(columns=steps)
    if times is not None:
        return _sequences(table, measured, times, fixed)
    events = pd.concat([as_words(frame[step], table.options).fillna("") for step in steps], axis=1)
    events = np.array(["_".join(filter(None, words)) or table.name for words in events.to_numpy()])
    limits.check_limit(len(set(events)), limits.MAX_MODALITIES, f"events in {steps[0]!r}, each a modality")
    parts = []
    for event, rows in measured.groupby(events, sort=False):
        if rows.index.has_duplicates:
            raise ValueError(f"id {rows.index[rows.index.duplicated()][0]!r} has the event {event!r} twice")
        name = str(event) if table.holds == "modalities" else f"{table.name}_{event}"
        fitted = (table.options.schema or {}).get(name, {}).get("columns") or ()
        filled = rows.loc[:, rows.notna().any() | rows.columns.isin(fitted)]
        parts.append(table.derive(filled, name=name, holds="modality", labels=[]))
    table.note(f"each event in {name_some(steps)} is a modality")
    return parts, list(measured)


def _as_times(table: Table, column: pd.Series) -> pd.Series | None:
    times = as_values(column, table.options, table.decided)
    if times.dtype == object:
        clock = times.str.extract(r"^(\d+):(\d\d)(?::([\d.]+))?$").astype(float)
        if clock[0].count() < times.count():
            return None
        times = (3600 * clock[0] + 60 * clock[1] + clock[2].fillna(0)).rename(column.name)
    if times.hasnans:
        raise ValueError(f"a row of id {times.index[times.isna()][0]!r} has no {column.name!r}")
    return times


def _sequences(table: Table, frame: pd.DataFrame, times: pd.Series, fixed: list) -> tuple[list[Table], list]:
    codes, ids = pd.factorize(frame.index)
    limits.check_limit(np.bincount(codes).max(), limits.MAX_SEQUENCE_LENGTH, "steps in one sequence")
    order = np.lexsort((times.to_numpy(), codes))
    starts = np.flatnonzero(np.diff(codes[order])) + 1
    channels = _channels(table, frame, fixed)
    arrays = {}
    for name, columns in channels.items():
        steps = np.split(frame.reindex(columns=columns).to_numpy(np.float32, na_value=np.nan)[order], starts)
        arrays[name] = to_modality(name, steps, ids, columns=[str(column) for column in columns])
    gaps = np.delete(np.diff(times.to_numpy()[order]), starts - 1).astype(float)
    table.note(f"each id's rows are a sequence, in the order of {times.name!r}")
    if len(gaps) and np.ptp(gaps) > gaps.mean() / 100:
        table.note(
            f"the steps are uneven; to learn from their times too, copy {times.name!r} to another column"
        )
    part = table.derive(
        pd.DataFrame(index=ids.rename("id")), name=f"{table.name} in time", arrays=arrays, labels=[]
    )
    return [part], [column for columns in channels.values() for column in columns]


def _channels(table: Table, frame: pd.DataFrame, fixed: list) -> dict[str, list]:
    """Group the numbers that vary in time: as a model was fitted, as the user asks, or all in one."""
    options = table.options
    fitted = {
        name: entry["columns"]
        for name, entry in (options.schema or {}).items()
        if entry["kind"] == "sequence" and frame.columns.isin(entry["columns"] or ()).any()
    }
    if fitted:
        return {table.name: fitted[table.name]} if table.name in fitted and not options.modalities else fitted
    numbers = frame.select_dtypes(["number", "bool"]).columns.tolist()
    rest = [column for column in numbers if column not in fixed] or numbers
    groups = {name: matching(rest, patterns) for name, patterns in options.modalities.items()}
    rest = [column for column in rest if not any(column in members for members in groups.values())]
    groups["sequence" if table.holds == "modalities" else table.name] = rest
    return {name: members for name, members in groups.items() if members}
