"""Rows that are the steps of a sample: times make a sequence, and named events a modality each."""

import re

import numpy as np
import pandas as pd

from hgmf.data import limits
from hgmf.data.options import matching
from hgmf.data.schema import name_some
from hgmf.data.survival import find_survival
from hgmf.data.tables.cells import as_values, as_words
from hgmf.data.tables.names import find_column, find_columns
from hgmf.data.tables.table import Table
from hypergraph.samples.alignment import plain
from hypergraph.samples.conversion import to_modality

_REDCAP = ("redcapeventname", "redcaprepeatinstrument", "redcaprepeatinstance")
_UNITS = ("hour", "hours", "minute", "minutes", "second", "seconds", "timems")
_CLOCKS = ("time", "times", "timestamp", "datetime", "charttime", "t", "step", "timestep", "frame", *_UNITS)
# These words, in one of the first columns, also mark steps; but a subject's visits are as often samples.
_TIME_WORDS = {"time", "timestamp", "timepoint", "elapsed", "date", "day", "days", "week", "month", "year"}
_TIME_WORDS |= {"visit", "cycle", *_UNITS}
_CALENDAR = ("year", "month", "day", "hour", "minute", "second")
_FIRST_COLUMNS = 4
_DAY = 86_400


def find_steps(table: Table) -> list[str]:
    """Return the columns that order or name the rows of one sample."""
    columns, step = table.columns, table.options.step
    redcap = find_columns(columns, _REDCAP)
    if redcap and step in (None, *redcap):
        return redcap
    if step in columns or (step and table.options.is_given("step")):
        return [step] if step in columns else []
    worded = [c for c in columns[:_FIRST_COLUMNS] if _TIME_WORDS.intersection(re.split(r"[\W_]", c.lower()))]
    named = [*find_columns(columns, _CLOCKS), *find_columns(columns, sorted(_TIME_WORDS)), *worded]
    named += find_columns(columns, ["eventname"])
    outcomes = [*table.label_columns(), *dict(find_survival(table.frame))] if named else []
    return [column for column in named if column not in outcomes][:1]


def is_clock(steps: list[str]) -> bool:
    """Whether the steps are surely parts of one sample, as times and events are and visits may not be."""
    return find_column(steps, (*_CLOCKS, *_REDCAP)) is not None


def unfold_steps(
    table: Table, frame: pd.DataFrame, steps: list[str], constant: list
) -> tuple[list[Table], list]:
    """Return tables with a row per id, and the columns that went into them.

    Args:
        table: The source.
        frame: Its steps and measurements.
        steps: The columns that tell a sample's rows apart.
        constant: The columns that never vary within a sample.
    """
    table.decided["step"] = steps[0]
    times = None if find_column(steps, _REDCAP) else _as_times(table, frame[steps[0]])
    measured = frame.drop(columns=steps)
    if times is None:
        return _events(table, measured, frame[steps]), list(measured)
    channels = _channels(table, measured, constant)
    return [_sequences(table, measured, times, channels)], sum(channels.values(), [])


def complete_times(table: Table, step: str) -> None:
    """Where a time is spread over columns, as a date and a clock or a year and a month, put it all in one."""
    frame = table.frame
    parts = {plain(column): column for column in find_columns(table.columns, _CALENDAR)}
    date = find_column(table.columns, ["date", "day"])
    clock = _as_seconds(as_words(frame[step], table.options)) if date not in (None, step) else None
    if {"year", "month"} <= set(parts) and step in parts.values():
        fields = pd.DataFrame({"day": 1} | {name: frame[column].to_numpy() for name, column in parts.items()})
        dates = pd.to_datetime(fields.apply(pd.to_numeric, errors="coerce"), errors="coerce")
        if dates.hasnans:  # such as months since enrolment
            return
        frame[step], others = dates.to_numpy(), list(parts.values())
    elif clock is not None and (days := _as_times(table, frame[date])) is not None:
        frame[step], others = days + clock / _DAY, [str(date)]
    else:
        return
    table.drop([column for column in others if column != step])
    table.note(f"{step!r} is read together with {name_some(c for c in others if c != step)}")


def _as_times(table: Table, column: pd.Series) -> pd.Series | None:
    """Return numbers as they are, clocks in seconds, and dates and durations in days."""
    times = column if column.dtype.kind == "m" else as_values(column, table.options, table.decided)
    if times.dtype == object and times.dropna().str.fullmatch(r"-?\d+ days [+]?[\d:.]+").all():
        times = pd.to_timedelta(times)
    if times.dtype == object and (times := _as_seconds(times)) is None:
        return None
    if times.hasnans:
        raise ValueError(f"a row of id {times.index[times.isna()][0]!r} has no {column.name!r}")
    return (times - times.min()) / pd.Timedelta(days=1) if times.dtype.kind in "mM" else times.astype(float)


def _as_seconds(words: pd.Series) -> pd.Series | None:
    clock = words.str.extract(r"^(\d+):(\d\d)(?::([\d.]+))?$").astype(float)
    seconds = 3600 * clock[0] + 60 * clock[1] + clock[2].fillna(0)
    return seconds.rename(words.name) if seconds.count() == words.count() else None


def _events(table: Table, measured: pd.DataFrame, steps: pd.DataFrame) -> list[Table]:
    words = [as_words(column, table.options) for _, column in steps.items()]
    events = np.array(["_".join(filter(None, row)) or "table" for row in zip(*words)])
    limits.check_limit(len(set(events)), limits.MAX_MODALITIES, f"events in {name_some(steps)}")
    table.note(f"each event in {name_some(steps)} is a modality")
    parts = []
    for event, rows in measured.groupby(events, sort=False):
        if rows.index.has_duplicates:
            raise ValueError(f"id {rows.index[rows.index.duplicated()][0]!r} has the event {event!r} twice")
        name = str(event) if table.holds == "modalities" else f"{table.name}_{event}"
        fitted = (table.options.schema or {}).get(name, {}).get("columns") or ()
        filled = rows.loc[:, rows.notna().any() | rows.columns.isin(fitted)].copy()
        parts.append(table.derive(filled, name=name, holds="modality", labels=[]))
    return parts


def _channels(table: Table, measured: pd.DataFrame, constant: list) -> dict[str, list]:
    """Group the numbers that vary in time: as a model was fitted, as the user asks, or all in one."""
    options = table.options
    fitted = {
        name: entry["columns"]
        for name, entry in (options.schema or {}).items()
        if entry["kind"] == "sequence" and measured.columns.isin(entry["columns"] or ()).any()
    }
    if fitted:
        return {table.name: fitted[table.name]} if table.name in fitted else fitted
    numbers = measured.select_dtypes(["number", "bool"]).columns.tolist()
    varying = [column for column in numbers if column not in constant] or numbers
    groups = {name: matching(varying, patterns) for name, patterns in options.modalities.items()}
    grouped = sum(groups.values(), [])
    groups["sequence" if table.holds == "modalities" else table.name] = [
        c for c in varying if c not in grouped
    ]
    return {name: members for name, members in groups.items() if members}


def _sequences(table: Table, measured: pd.DataFrame, times: pd.Series, channels: dict[str, list]) -> Table:
    codes, ids = pd.factorize(measured.index)
    limits.check_limit(np.bincount(codes).max(), limits.MAX_SEQUENCE_LENGTH, "steps in one sequence")
    order = np.lexsort((times.to_numpy(), codes))
    starts = np.flatnonzero(np.diff(codes[order])) + 1
    gap, gaps = f"{times.name} gap", np.diff(times.to_numpy()[order], prepend=0)
    gaps[[0, *starts]] = 0
    between = np.delete(gaps, [0, *starts])
    uneven = table.options.schema is None and len(between) and np.ptp(between) > between.mean() / 100
    arrays = {}
    for name, columns in channels.items():
        columns = [*columns, gap] if uneven and gap not in measured else columns
        values = measured.reindex(columns=columns).to_numpy(np.float32, na_value=np.nan)[order]
        if columns[-1] == gap and gap not in measured:
            values[:, -1] = np.where(np.isnan(values).all(axis=1), np.nan, gaps)
        arrays[name] = to_modality(name, np.split(values, starts), ids, list(map(str, columns)))
    table.note(f"each id's rows are a sequence, in the order of {times.name!r}")
    if uneven:
        table.note(f"the steps are uneven, so the time since the last is a channel, {gap!r}")
    return table.derive(pd.DataFrame(index=ids.rename("id")), arrays=arrays, labels=[])
