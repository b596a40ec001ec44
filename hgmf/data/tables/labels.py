"""Take the labels out of the tables, with whatever would give them away."""

import re
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from hgmf.data.errors import blame
from hgmf.data.schema import name_some
from hgmf.data.survival import as_survival, find_survival
from hgmf.data.tables.cells import as_labels, holds_objects
from hgmf.data.tables.names import find_columns
from hgmf.data.tables.roles import role_columns
from hgmf.data.tables.table import Table

Labels: TypeAlias = pd.Series | pd.DataFrame
_ROWS_PER_CLASS = 10  # with fewer, a column may match the labels by chance
_LABEL_LIKE = re.compile(r"labels?([_. ]|$)|.*[_. ]label$", re.I)


def take_labels(tables: list[Table]) -> Labels | None:
    """Return the labels by id or row. A table of labels decides; else each table may carry its own."""
    carried = _find_labels(tables)
    sources = [table for table in carried if table.holds == "labels"]
    if all(table.splits is not None for table in sources):  # as test_labels.csv beside a labelled train.csv
        covered = {split for table in sources for split in table.splits}  # type: ignore[union-attr]
        sources += [t for t in carried if not covered or (t.splits is not None and set(t.splits) - covered)]
    if not sources:
        return None
    first = sources[0]
    merged: dict[Any, pd.Series] = {}
    for table in sources:
        with blame(table.source):
            own = _read_labels(table, carried[table])
            if len(merged) == len(own) == 1 and len(table.options.targets) < 2:
                own = dict(zip(merged, own.values()))  # one label, however each table names it
            for name, column in own.items():
                merged[name] = _merge(merged[name], column) if name in merged else column
    y = pd.DataFrame(merged)

    outcome = _survival_pair(y, first)
    for table in tables:
        _check_outcomes(table, y, outcome is not None)
        if outcome is None and table in carried and table.header and table.labels is None:
            table.decided["label"] = carried[first]
        table.drop(carried.get(table, []))
        if copies := _take_copies(table, y) + ([] if table in sources else carried.get(table, [])):
            table.note(f"these look like labels, and are not used as features: {name_some(copies)}")
    if outcome is None:
        return y.iloc[:, 0] if y.shape[1] == 1 else y
    first.decided |= {"time": outcome[0], "event": outcome[1]}
    with blame(first.source):
        return as_survival(y[outcome[0]], y[outcome[1]])


def _find_labels(tables: list[Table]) -> dict[Table, list]:
    found = {}
    for table in tables:
        named = table.label_columns()
        unnamed = table.holds == "labels" and not (named or table.options.targets)
        with blame(table.source):
            found[table] = _remaining_columns(table) if unnamed else named
    if not any(found.values()):  # one survival outcome needs no naming
        for table in tables:
            if table.folder and not table.options.schema and len(pairs := find_survival(table.frame)) == 1:
                found[table] = list(pairs[0])
    return {table: columns for table, columns in found.items() if columns}


def _remaining_columns(table: Table) -> list:
    """In a table of labels, the label is the column that has no other role."""
    options, roles = table.options, role_columns(table)
    rest = [column for column in table.frame if column not in roles] or find_columns(table.columns, ["group"])
    if not table.header or table.folder is None or set(rest) in map(set, find_survival(table.frame)):
        return rest
    if len(rest) > 1 and options.schema is None:
        raise ValueError(f"which of {name_some(rest)} is the label? Set label to one or more of them")
    guessed = len(rest) == 1 and options.header is None and rest != ["0"]  # pandas' name for a Series
    if guessed and table.frame[rest[0]].eq(rest[0]).any():
        raise ValueError(f"the first row looks like data, since {rest[0]!r} is a label too; set header")
    return rest if len(rest) == 1 else []


def _read_labels(table: Table, columns: list) -> dict[Any, pd.Series]:
    frame = table.frame
    if table.labels is not None or (table.folder is None and table.holds == "labels"):
        return {column: frame[column] for column in columns}
    if holds_objects(lists := frame[columns[0]]):  # each cell lists the sample's classes
        marked = pd.get_dummies(lists.explode().dropna(), dtype=float).groupby(level=0).max()
        return dict(marked.reindex(frame.index, fill_value=0).where(lists.notna(), axis=0).items())
    return {name if table.header else int(name): as_labels(frame[name], table.options) for name in columns}


def _merge(known: pd.Series, more: pd.Series) -> pd.Series:
    ids = known.index.union(more.index, sort=False)
    known, more = known.astype(object).reindex(ids), more.astype(object).reindex(ids)
    if (differ := known.notna() & more.notna() & known.ne(more)).any():
        raise ValueError(f"another table gives {name_some(ids[differ])} a different label")
    return pd.Series(np.where(known.notna(), known, more), ids, dtype=object).infer_objects()


def _survival_pair(y: pd.DataFrame, source: Table) -> tuple[str, str] | None:
    """The time and the event, if the labels are those."""
    time, event = source.options.time, source.options.event
    if time and event:
        return (time, event) if time in y and event in y else None
    pairs = find_survival(y) if y.shape[1] == 2 and source.folder else []
    for time, event in pairs:
        source.note(f"{time!r} and {event!r} are read as a survival time and its event")
    return pairs[0] if pairs else None


def _check_outcomes(table: Table, y: pd.DataFrame, survival: bool) -> None:
    """Keep a time and an event from passing in silence for a plain target, or for features."""
    if table.options.schema is not None or not table.columns:
        return
    for time, event in find_survival(table.frame, y):
        if time in y and event not in y and not survival:
            raise ValueError(
                f"{table.source}: the label {time!r} looks like a survival time, censored by {event!r}; "
                f"set time and event for survival, or leave out {event!r} for plain regression"
            )
        features = [name for name in (time, event) if table.has_features and name in table.frame]
        features = [name for name in features if name not in y and not table.asked_features([name])]
        if features and survival:
            table.drop(features)
            table.note(
                f"these look like another outcome, and are not used as features: {name_some(features)}"
            )
        elif features:
            table.note(f"{time!r} and {event!r} look like a survival outcome; if so, they are no features")


def _take_copies(table: Table, y: pd.DataFrame) -> list[str]:
    """Remove a file's columns that are named as the labels are, or as labels such as ``label_2``."""
    if not (table.folder and table.has_features and table.header):
        return []
    spelt = {name.casefold() for name in y.columns if isinstance(name, str) and not name.isdecimal()}
    alike = [column for column in table.columns if column.casefold() in spelt or _LABEL_LIKE.match(column)]
    copies = [column for column in alike if not table.asked_features([column])]
    table.drop(copies)
    if y.shape[1] == 1:
        _note_recodings(table, y.iloc[:, 0])
    return copies


def _note_recodings(table: Table, label: pd.Series) -> None:
    """A column of words that pairs off with the classes may be the label again, or a perfect marker."""
    wordy = [name for name, dtype in table.frame.dtypes.items() if dtype.kind == "O"]
    if not wordy:
        return
    label = label.reindex(table.frame.index)
    known = label.notna().to_numpy()
    classes = pd.factorize(label[known])[0]
    if known.sum() < _ROWS_PER_CLASS * (classes.max(initial=1) + 1):
        return
    for name in wordy:
        cells = table.frame[name][known]
        if not holds_objects(cells) and np.array_equal(pd.factorize(cells)[0], classes):
            table.note(f"{name!r} gives every label away; ignore it if it is the label under other names")
