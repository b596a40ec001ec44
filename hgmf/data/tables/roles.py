"""Take the splits, groups, domains and further ids out of the tables, so that they never become features."""

import re

import numpy as np
import pandas as pd

from hgmf.data.errors import blame
from hgmf.data.schema import name_some
from hgmf.data.tables.cells import as_words, holds_objects
from hgmf.data.tables.names import (
    META_ROLES,
    SPLIT_ORDER,
    SPLITS,
    as_split,
    find_column,
    find_columns,
    take_split,
)
from hgmf.data.tables.table import Table, names_individuals
from hypergraph.samples.alignment import SAMPLE_ID_NAMES, plain

_SPLIT_FLAGS = [flag for word in SPLITS for flag in (f"is{word}", f"{word}set", f"{word}mask")]
_SPLIT_NAMES = ("set", "subset", "dataset", "partition", "fold", "usage")
_MOST_SPLIT_WORDS = 10
_CLEARLY_MORE = 1.25


def role_columns(table: Table) -> list:
    """Return the columns that are no features."""
    return list(dict.fromkeys([*table.label_columns(), *_meta_columns(table), *other_ids(table)]))


def other_ids(table: Table) -> list[str]:
    """Return the ids left among the columns, those of subjects first. They are features only on request."""
    columns = table.columns
    found = [table.subject] if table.subject in columns else []
    if table.options.id != "":
        found += [*table.subject_columns(), *find_columns(columns, SAMPLE_ID_NAMES)]
    kept = {*table.label_columns(), *table.asked_features(found)}
    return [column for column in dict.fromkeys(found) if column not in kept]


def take_meta(tables: list[Table]) -> dict[str, pd.Series]:
    """Return the split, group and domain, by id or row. With no group, an id that repeats is the group."""
    stated: dict[str, list[pd.Series]] = {role: [] for role in META_ROLES}
    repeating: list[tuple[Table, pd.Series]] = []
    for table in tables:
        with blame(table.source):
            for role, values in _take_stated(table):
                stated[role].append(values)
        repeating += [(table, ids) for ids in _take_other_ids(table) if 1 < ids.nunique() < ids.count()]
    if repeating and not stated["group"]:
        table, first = repeating[0]
        table.note(f"{first.name!r} repeats, so the samples that share it are held out together")
        table.decided["group"] = first.name
        stated["group"] = [ids for _, ids in repeating if ids.name == first.name]
    return {role: _merge(role, columns) for role, columns in stated.items() if columns}


def _meta_columns(table: Table) -> dict[str, str]:
    """Return the role of each column that has one. Several flags may share that of the split."""
    options, columns = table.options, table.columns
    found = {role: getattr(options, role) for role in META_ROLES}
    flags: list[str] = []
    if table.names_roles:
        taken = {*table.label_columns(), *table.asked_features(columns)}
        free = [column for column in columns if column not in taken]
        flags = _find_flags(table, free)
        if found["split"] not in columns:
            found["split"] = find_column(free, ["split"]) or _find_split(table, free)
        flags = flags if found["split"] in (None, *flags) else []
        found["domain"] = found["domain"] or find_column(free, ["domain"])
        if not found["group"] and (group := find_column(free, ["group"])):
            treatment = table.has_features and not names_individuals(table.frame[group])
            found["group"] = None if treatment else group
    return dict.fromkeys(flags, "split") | {
        column: role for role, column in found.items() if column in columns
    }


def _find_split(table: Table, free: list[str]) -> str | None:
    """A column of "train" and "test" under any name, or of numbered partitions."""
    wordy = {name for name, dtype in table.frame.dtypes.items() if dtype.kind == "O"}
    for column in filter(wordy.__contains__, free):
        cells = table.frame[column]
        words = [] if holds_objects(cells) else cells.dropna().unique()[:_MOST_SPLIT_WORDS]
        splits = set(map(as_split, words)) - {None}
        if ("train" in splits and len(splits) > 1) or (splits and plain(column) in _SPLIT_NAMES):
            return column
    numbered = find_column(free, ["partition"])
    return numbered if numbered and _numbered_splits(as_words(table.frame[numbered], table.options)) else None


def _find_flags(table: Table, free: list[str]) -> list[str]:
    """Columns such as ``is_train``. Among features, a bare ``test`` is one only beside ``train``."""
    bare = [] if table.has_features else ["test"]
    if find_column(free, ["train"]):
        bare = ["train", "val", "valid", "validation", "test"]
    flags = find_columns(free, [*_SPLIT_FLAGS, *bare])
    return [flag for flag in flags if as_words(table.frame[flag], table.options).nunique() <= 2]


def _take_stated(table: Table) -> list[tuple[str, pd.Series]]:
    stated = []
    if table.splits is not None:
        stated.append(("split", pd.Series(table.splits, table.frame.index, dtype=object)))
    columns = _meta_columns(table)
    flagged = {_flagged(column) for column, role in columns.items() if role == "split"}
    rest = "test" if "train" in flagged else "train"
    unflagged: list[pd.Series] = []
    for column, role in columns.items():
        words = as_words(table.frame[column], table.options)
        if role == "split" and _flagged(column):
            unset = words.str.lower().isin(["0", "false", "no"])
            unflagged, words = unflagged + [unset], words.mask(unset)
        stated.append((role, _as_splits(table, words) if role == "split" else words))
        if plain(column) != role and not getattr(table.options, role):
            table.decided[role] = column
            table.note(f"column {column!r} is the {role}")
    if unflagged:
        stated.append(("split", pd.Series(rest, table.frame.index, dtype=object)[np.all(unflagged, axis=0)]))
    table.drop(list(columns))
    if table.folder and table.has_features and (group := find_column(table.columns, ["group"])):
        table.note(f"{group!r} is a feature; set group to it if it tells which samples are related")
    return stated


def _flagged(column: str) -> str | None:
    """The split that a column's name mentions, unless it mentions two, as ``train_test`` does."""
    rest, split = take_split(re.sub(r"(?i)^is|set$|mask$", " ", column))
    return None if take_split(rest)[1] else split


def _as_splits(table: Table, words: pd.Series) -> pd.Series:
    if flagged := _flagged(str(words.name)):
        codes = dict.fromkeys(["1", "true", "yes"], flagged)
    elif codes := _numbered_splits(words):
        table.note(f"in {words.name!r}, " + ", ".join(f"{code} is {split}" for code, split in codes.items()))
    meanings = {word: as_split(word) or codes.get(word.lower()) for word in words.dropna().unique()}
    splits = words.map(meanings).astype(object)
    unknown = words[splits.isna() & words.notna()].unique()
    if len(unknown) and table.options.schema is None:  # a few new samples cannot show what numbers mean
        raise ValueError(
            f"the split column {words.name!r} has {name_some(unknown)}: "
            "write train, validation or test, or ignore the column"
        )
    return splits


def _numbered_splits(words: pd.Series) -> dict[str, str]:
    """Numbers go in order, if the first clearly has the most rows, as no fold has. A common 1 is a flag."""
    counts = words.value_counts()
    if len(counts) not in (2, 3) or not counts.index.isin(["-1", "0", "1", "2", "3"]).all():
        return {}
    codes = sorted(counts.index, reverse=counts.index.tolist() == ["1", "0"])
    if counts[codes[0]] <= _CLEARLY_MORE * counts[codes[1:]].max():
        return {}
    return dict(zip(codes, SPLIT_ORDER if len(codes) == 3 else ("train", "test")))


def _take_other_ids(table: Table) -> list[pd.Series]:
    columns = other_ids(table)
    values = [as_words(table.frame[column], table.options) for column in columns]
    table.drop(columns)
    if columns:
        table.note(f"ids are not used as features: {name_some(columns)}")
    return values


def _merge(role: str, columns: list[pd.Series]) -> pd.Series:
    """Where tables differ, the first decides; but the split that hides a label most comes before all."""
    stated = pd.concat(columns).dropna()
    if role == "split" and len(columns) > 1:
        stated = stated.sort_values(key=lambda splits: -splits.map(SPLIT_ORDER.index), kind="stable")
    return stated[~stated.index.duplicated()]
