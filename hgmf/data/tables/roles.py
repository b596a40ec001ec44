"""Take the labels, splits, groups and domains out of the tables, so that they never become features."""

import re
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.errors import blame
from hgmf.data.options import matching
from hgmf.data.schema import name_some
from hgmf.data.survival import as_survival, find_survival
from hgmf.data.tables import names
from hgmf.data.tables.cells import as_labels, as_words, holds_objects
from hgmf.data.tables.names import SPLIT_ORDER, SPLITS, find_column, find_columns, take_split
from hgmf.data.tables.table import Table, is_subject_column
from hypergraph.samples.alignment import SAMPLE_ID_NAMES, SUBJECT_ID_NAMES, plain

Labels = pd.Series | pd.DataFrame
_LABEL_LIKE = re.compile(r"labels?([_. ]|$)|.*[_. ]label$", re.I)


def role_columns(table: Table) -> list:
    """Return the columns that are no features."""
    labels = table.label_columns()
    return list(dict.fromkeys([*labels, *_meta_columns(table).values(), *other_ids(table)]))


def other_ids(table: Table) -> list[str]:
    """Return the ids left among the columns, those of subjects first. They are features only on request."""
    options, columns = table.options, table.columns
    named = [c for c in find_columns(columns, names.SUBJECT_NAMES) if is_subject_column(table.frame[c])]
    found = [*find_columns(columns, SUBJECT_ID_NAMES), *named, *find_columns(columns, SAMPLE_ID_NAMES)]
    found = [table.subject, *(found if options.id != "" else named)]
    asked = (*options.categorical, *options.text, *options.fitted_columns("vector", "table", "text"))
    kept = (None, *table.label_columns(), *matching(filter(None, found), asked))
    return [column for column in dict.fromkeys(found) if column in columns and column not in kept]


def take_roles(tables: list[Table]) -> tuple[Labels | None, dict[str, pd.Series]]:
    """Remove every column with a role. Return the labels, and the split, group and domain, by id or row."""
    for table in tables:
        table.drop(matching(table.columns, table.options.ignore))
    y = _take_labels(tables)
    found: dict[str, list[pd.Series]] = {role: [] for role in names.META_ROLES}
    for table in tables:
        with blame(table.source):
            for role, values in _take_meta(table):
                found[role].append(values)
    subjects = [pair for table in tables for pair in _take_other_ids(table)]
    if subjects and not found["group"]:
        table, first = subjects[0]
        table.note(f"{first.name!r} repeats, so its samples are a group, and are held out together")
        table.decided["group"] = first.name
        found["group"] = [values for _, values in subjects if values.name == first.name]
    for table in tables:
        if not table.has_features and table.frame.shape[1]:
            table.note(f"not used: {name_some(table.frame.columns, 10)}")
    return y, {role: _merge_meta(role, columns) for role, columns in found.items() if columns}


def _take_labels(tables: list[Table]) -> Labels | None:
    """A table of labels decides. Without one, each table may carry those of its own samples."""
    carriers = {table: columns for table in tables if (columns := _label_columns(table, tables))}
    sources = [table for table in carriers if table.holds == "labels"] or list(carriers)
    if not sources:
        return None
    merged: dict[Any, pd.Series] = {}
    for table in sources:
        with blame(table.source):
            for name, column in _read_labels(table, carriers[table]).items():
                if len(merged) == len(carriers[table]) == 1 and len(table.options.targets) < 2:
                    name = next(iter(merged))  # one label, however each table names it
                merged[name] = _merge_labels(merged[name], column) if name in merged else column
    first = sources[0]
    y = pd.DataFrame(merged)
    y = _as_outcome(y, first, tables)
    if first.labels is None and (first.folder or first.holds != "labels") and first.header:
        first.decided.setdefault("label", [name for name in carriers[first] if isinstance(name, str)])
    spelt = {str(name).casefold() for name in merged} if first.folder else set()
    for table in tables:
        table.drop(carriers.get(table, []))
        asked = (*table.options.categorical, *table.options.fitted_columns("vector", "table", "text"))
        asked += tuple(pattern for patterns in table.options.modalities.values() for pattern in patterns)
        copies = [
            c for c in table.columns if table.folder and (c.casefold() in spelt or _LABEL_LIKE.match(c))
        ]
        copies = [column for column in copies if table.has_features and not matching([column], asked)]
        table.drop(copies)
        if copies := copies + (carriers.get(table, []) if table not in sources else []):
            table.note(f"{name_some(copies)} look like labels, and are not used as features")
    return y.iloc[:, 0] if y.shape[1] == 1 else y


def _label_columns(table: Table, tables: list[Table]) -> list:
    named, options = table.label_columns(), table.options
    if table.holds != "labels":
        unlabelled = not options.targets and not any(t.label_columns() or t.holds == "labels" for t in tables)
        pairs = find_survival(table.frame) if unlabelled and table.folder and not options.schema else []
        return list(pairs[0]) if len(pairs) == 1 else named
    if table.folder is None and not table.header:
        return list(table.frame.columns)
    if named or options.targets or table.labels is not None:
        return named
    rest = [column for column in table.frame if column not in role_columns(table)]
    rest = rest or find_columns(table.columns, ["group"])
    if (
        not table.header
        or table.folder is None
        or find_survival(table.frame) in ([tuple(rest)], [tuple(rest[::-1])])
    ):
        return rest
    if len(rest) > 1 and options.schema is None:
        raise ValueError(f"{table.source}: which of {name_some(rest)} is the label? Set label to one or more")
    if len(rest) == 1 and table.frame[rest[0]].eq(rest[0]).any() and options.header is None:
        raise ValueError(
            f"{table.source}: its first row looks like data, as {rest[0]!r} is a label; set header"
        )
    return rest if len(rest) == 1 else []


def _read_labels(table: Table, columns: list) -> dict[Any, pd.Series]:
    frame = table.frame
    if table.labels is not None or (table.folder is None and table.holds == "labels"):
        return {column: frame[column] for column in columns}
    if len(columns) == 1 and holds_objects(frame[columns[0]]):  # a list of classes in each cell
        classes = frame[columns[0]].explode().dropna()
        marked = pd.get_dummies(classes, dtype=float).groupby(level=0).max()
        return dict(
            marked.reindex(frame.index, fill_value=0).where(frame[columns[0]].notna(), axis=0).items()
        )
    return {
        column if table.header else int(column): as_labels(frame[column], table.options) for column in columns
    }


def _merge_labels(known: pd.Series, more: pd.Series) -> pd.Series:
    ids = known.index.union(more.index, sort=False)
    known, more = known.astype(object).reindex(ids), more.astype(object).reindex(ids)
    if (differ := known.notna() & more.notna() & known.ne(more)).any():
        raise ValueError(f"another table gives {name_some(ids[differ])} a different label")
    return pd.Series(np.where(known.notna(), known, more), ids, dtype=object).infer_objects()


def _as_outcome(y: pd.DataFrame, source: Table, tables: list[Table]) -> pd.DataFrame:
    """Code a survival outcome, and keep a time and an event from passing as anything else."""
    options, pair = source.options, None
    if options.time in y and options.event in y:
        pair = options.time, options.event
    elif y.shape[1] == 2 and source.folder and (pairs := find_survival(y)):
        pair = pairs[0]
        source.note(f"{pair[0]!r} and {pair[1]!r} are read as a survival time and its event")
    for table in (table for table in tables if options.schema is None and table.columns):
        own = y.loc[:, ~y.columns.isin(table.columns)]
        for time, event in find_survival(table.frame, own):
            features = [column for column in (time, event) if table.has_features and column not in y]
            if pair and features:
                table.drop([column for column in features if column in table.frame])
                table.note(f"{name_some(features)} look like another outcome, and are not used as features")
            elif not pair and time in y and event not in y:
                raise ValueError(
                    f"{table.source}: the label {time!r} looks like a survival time, censored by {event!r}; "
                    f"set time and event for survival, or leave out {event!r} for plain regression"
                )
            elif features:
                table.note(
                    f"{time!r} and {event!r} look like a survival outcome; ignore them if they are one"
                )
    if pair is None:
        return y
    source.decided |= {"time": pair[0], "event": pair[1], "label": None}
    with blame(source.source):
        return as_survival(y[pair[0]], y[pair[1]])


def _meta_columns(table: Table) -> dict[str, str]:
    options = table.options
    taken = {*table.label_columns(), *options.fitted_columns("vector", "table", "text")}
    columns = [column for column in table.columns if column not in taken]
    found = {role: getattr(options, role) for role in names.META_ROLES}
    if table.names_roles and not (table.holds == "labels" and table.frame.shape[1] == 1):
        free = [column for column in columns if not matching([column], options.categorical)]
        found = {role: column or find_column(free, [role]) for role, column in found.items()}
        if found["split"] not in columns:
            found["split"] = _find_split(table, free)
        unasked = found["group"] and not options.group and table.has_features
        if unasked and not is_subject_column(table.frame[found["group"]]):  # a treatment, say
            del found["group"]
    return {role: column for role, column in found.items() if column in columns}


def _find_split(table: Table, columns: list[str]) -> str | None:
    """A column of "train" and "test" under any name, or a flag such as ``is_train``."""
    for column in (
        name for name, dtype in table.frame.dtypes.items() if dtype.kind == "O" and name in columns
    ):
        cells = table.frame[column]
        words = [] if holds_objects(cells) else cells.dropna().unique()
        splits = {SPLITS.get(str(word).strip().lower()) for word in words[:10] if word != ""}
        if "train" in splits and len(splits - {None}) > 1:
            return column
    flags = [f"is{word}" for word in SPLITS] + [f"{word}{end}" for word in SPLITS for end in ("set", "mask")]
    flags += [] if table.has_features else ["train", "test"]
    return next(
        (c for c in find_columns(columns, flags) if as_words(table.frame[c], table.options).nunique() <= 2),
        None,
    )


def _take_meta(table: Table) -> list[tuple[str, pd.Series]]:
    found = []
    if table.splits is not None:
        found.append(("split", pd.Series(table.splits, table.frame.index, dtype=object)))
    for role, column in _meta_columns(table).items():
        words = as_words(table.frame[column], table.options)
        found.append((role, _as_splits(words) if role == "split" else words))
        if plain(column) != role and not getattr(table.options, role):
            table.decided[role] = column
            table.note(f"column {column!r} is the {role}")
    table.drop(list(_meta_columns(table).values()))
    if table.names_roles and table.has_features and (column := find_column(table.columns, ["group"])):
        table.note(f"{column!r} is a feature; set group to it if it tells which samples are related")
    return found


def _as_splits(words: pd.Series) -> pd.Series:
    spellings = dict(SPLITS)
    if flagged := take_split(re.sub(r"(?i)^is|set$|mask$", " ", str(words.name)))[1]:
        other = "test" if flagged == "train" else "train"
        spellings |= dict.fromkeys(["1", "true", "yes"], flagged) | dict.fromkeys(["0", "false", "no"], other)
    splits = words.str.lower().map(spellings).astype(object)
    if len(unknown := words[splits.isna() & words.notna()].unique()):
        raise ValueError(
            f"the split column {words.name!r} has {name_some(unknown)}: "
            "write train, validation or test, or ignore the column"
        )
    return splits


def _take_other_ids(table: Table) -> list[tuple[Table, pd.Series]]:
    """Remove further ids, and return those that repeat."""
    columns = other_ids(table)
    values = [as_words(table.frame[column], table.options) for column in columns]
    table.drop(columns)
    if columns:
        table.note(f"{name_some(columns)} is an id, and not used as a feature")
    return [(table, words) for words in values if 1 < words.nunique() < words.count()]


def _merge_meta(role: str, columns: list[pd.Series]) -> pd.Series:
    """Where tables differ, the first decides, but the split that hides a label most comes before all."""
    stated = pd.concat(columns).dropna()
    if role == "split" and len(columns) > 1:
        stated = stated.sort_values(key=lambda splits: -splits.map(SPLIT_ORDER.index), kind="stable")
    return stated[~stated.index.duplicated()]
