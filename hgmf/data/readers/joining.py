"""Join tables on their ids into one data set."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.errors import blame
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.options import Options, check_patterns, matching
from hgmf.data.readers.cells import as_labels, as_words
from hgmf.data.readers.columns import split_modalities
from hgmf.data.readers.roles import (
    FEATURE_NAMES,
    ID_NAMES,
    META_ROLES,
    as_meta,
    find_labels,
    find_meta,
    plain,
)
from hgmf.data.readers.table import Table
from hgmf.data.schema import name_some
from hypergraph.samples.alignment import check_rows, outer_join
from hypergraph.samples.modality import Modality


def prepare(tables: list[Table], notes: list[str]) -> None:
    """Find each table's ids and put its samples in rows."""
    firsts = {table.frame.columns[0] for table in tables}
    shared_first = firsts.pop() if len(firsts) == 1 and len(tables) > 1 and tables[0].columns else None
    for table in tables:
        with blame(table.path):
            if (column := table.id_column(shared_first)) is not None:
                table.set_ids(column)
    for table in tables:
        with blame(table.path):
            _find_shared_ids(table, tables, notes)
            if table.has_ids or (len(tables) == 1 and table.columns):
                table.drop_blank_rows()
    anchors = [table for table in tables if table.is_labels] or tables
    turned = [table for table in tables if _samples_are_columns(table, anchors)]
    for table in turned:
        table.frame = table.frame.drop(columns=matching(table.columns, table.options.ignore))
        with blame(table.path):
            table.transpose()
        notes.append(f"{table.path.name}: samples are in columns")
    for table in tables:
        with blame(table.path):
            table.check_names()
            _check_unnamed_ids(table, tables)


def _find_shared_ids(table: Table, tables: list[Table], notes: list[str]) -> None:
    """Ids under an unusual name would pass for a feature, and the rows be joined by position."""
    if table.has_ids or not table.columns or table.options.id == "":
        return
    ids = {name for other in tables if other.has_ids for name in (*other.frame.index, *other.columns)}
    if ids and (column := table.column_among(ids)) is not None:
        table.set_ids(column)
        notes.append(f"{table.path.name}: column {column!r} holds the ids")


def _check_unnamed_ids(table: Table, tables: list[Table]) -> None:
    """With no header, numeric ids would pass for a feature, and the rows be joined by position."""
    if table.columns or table.has_ids or table.options.id == "" or not (keys := _whole_keys(table)):
        return
    for other in tables:
        if other is not table and len(keys & _whole_keys(other)) > max(2, len(keys) / 2):
            raise ValueError(
                f"its first column looks like the ids of {other.path.name}; "
                "add a header that calls it id, or set id to '' if it is a feature"
            )


def _whole_keys(table: Table) -> set[int]:
    """The ids, or else a first column among several, if those are distinct whole numbers."""
    frame = table.frame
    if not table.has_ids and frame.shape[1] < 2:
        return set()
    numbers = pd.to_numeric(frame.index.to_series() if table.has_ids else frame.iloc[:, 0], errors="coerce")
    return set(numbers) if (numbers % 1 == 0).all() and numbers.is_unique else set()


def _samples_are_columns(table: Table, anchors: list[Table]) -> bool:
    if table.is_labels or table.options.samples_in_columns is not None:
        return bool(table.options.samples_in_columns) and not table.is_labels
    rows, columns = table.frame.index, table.frame.columns
    if not (table.has_ids and table.columns):
        return False
    if features := list(table.options.fitted_columns("vector", "table")):
        return bool(rows.isin(features).sum() > columns.isin(features).sum())
    if plain(rows.name) in FEATURE_NAMES and not anchors[0].is_labels:
        return True
    others = [other.frame.index for other in anchors if other is not table and other.has_ids]
    # Without labels to go by, two tables would each point at the other: trust only a named id column.
    others = [ids for ids in others if anchors[0].is_labels or plain(ids.name) not in ("", *FEATURE_NAMES)]
    in_columns = sum(columns.isin(ids).sum() for ids in others)
    return bool(in_columns and in_columns > sum(rows.isin(ids).sum() for ids in others))


def join_tables(
    tables: list[Table], arrays: Mapping[str, Modality], options: Options, wide: set[str], notes: list[str]
) -> MultimodalData:
    """Outer-join prepared tables, and ``arrays``, which have no ids. ``wide`` names tables to split up."""
    _check_named_columns(tables, options)
    _check_overlap([table for table in tables if table.has_ids], options, notes)
    y, meta = _take_roles(tables, options, notes)
    modalities, own_ids = dict(arrays), {}
    for table in (table for table in tables if not table.is_labels and table.frame.shape[1]):
        with blame(table.path):
            for name, modality in split_modalities(table, table.name in wide, notes).items():
                if name in modalities:
                    raise ValueError(f"another file has a modality called {name!r} too")
                modalities[name] = modality
                if table.has_ids:
                    own_ids[name] = table.frame.index
    if not modalities:
        raise ValueError(f"{tables[0].path}: there are no features beside the ids and labels")
    modalities, ids = _align(modalities, own_ids, next((t for t in tables if t.is_labels), None), y, notes)
    meta = {role: _in_order(column, ids) for role, column in meta.items()}
    data = MultimodalData(modalities, _in_order(y, ids), ids, meta or None)
    data.notes = notes
    data.reading = _found_roles(tables, y, options)
    return data


def _found_roles(tables: list[Table], y: pd.DataFrame | None, options: Options) -> dict[str, Any]:
    """The id and label columns with unusual names, which a few new samples would not give away."""
    found: dict[str, Any] = {}
    ids = {t.id_name for t in tables if t.id_name and plain(t.id_name) not in ("", *ID_NAMES)}
    if len(ids) == 1:
        found["id"] = ids.pop()
    labels = [] if y is None else [column for column in y if isinstance(column, str)]
    if labels != find_labels(labels, options):
        found["label"] = labels
    return found


def _align(
    modalities: dict[str, Modality],
    own_ids: dict[str, pd.Index],
    labels: Table | None,
    y: pd.DataFrame | None,
    notes: list[str],
) -> tuple[dict[str, Modality], pd.Index | None]:
    """Order the samples as the labels do. Whatever has no ids goes by position, if that is unambiguous."""
    leader = y if labels is None else labels.frame
    ids = None if leader is None or isinstance(leader.index, pd.RangeIndex) else leader.index
    by_id = bool(own_ids) and (labels is None or labels.has_ids)
    if own_ids:
        first = None if ids is None else _labelled_ids_with_data(ids, list(own_ids.values()), notes)
        if len(own_ids) < len(modalities) or not by_id:
            notes.append("rows without ids are joined by position")
        modalities, ids = outer_join(modalities, own_ids, first)
    elif labels is not None or len(modalities) > 1:
        notes.append("no ids in the features: rows are joined by position")
    check_rows(modalities, ids if own_ids else None)
    if labels is not None and not by_id:
        if not all(other.equals(ids) for other in own_ids.values()):
            raise ValueError(f"{labels.path}: it has no ids, and the other tables list different ones")
        if len(labels.frame) != (rows := len(next(iter(modalities.values())))):
            raise ValueError(
                f"{labels.path}: {len(labels.frame)} labels for {rows} samples, and no ids to join by"
            )
    return modalities, ids


def _in_order(
    values: pd.Series | pd.DataFrame | None, ids: pd.Index | None
) -> pd.Series | pd.DataFrame | None:
    if values is None or ids is None:
        return values
    return values.set_axis(ids) if isinstance(values.index, pd.RangeIndex) else values.reindex(ids)


def _check_named_columns(tables: list[Table], options: Options) -> None:
    known = [column for table in tables for column in table.columns]
    names = [*options.label, *options.text, *options.image, *options.categorical]
    names += [*chain(*options.modalities.values()), *filter(None, (getattr(options, r) for r in META_ROLES))]
    check_patterns("column", names, known, options)


def _check_overlap(tables: list[Table], options: Options, notes: list[str]) -> None:
    if len(tables) < 2:
        return
    for table in tables:
        ids, others = table.frame.index, [other for other in tables if other is not table]
        matched = np.zeros(len(ids), dtype=bool)
        for other in others:
            if not matched.all():
                matched |= ids.equals(other.frame.index) or other.frame.index.get_indexer(ids) >= 0
        _check_rounded_ids(table, ids[~matched], others)
        if not matched.any() and options.schema is None:
            raise ValueError(
                f"{table.path} shares no id with the other tables: it has {name_some(ids[:3])}, where "
                f"{others[0].path.name} has {name_some(others[0].frame.index[:3])}; "
                "check the spelling, or set id or samples_in_columns"
            )
        note = f"{table.path.name}: {matched.sum():,} of {len(ids):,} ids matched in another table"
        notes.append(note if matched.all() else f"{note}; unmatched: {name_some(ids[~matched])}")


def _check_rounded_ids(table: Table, unmatched: pd.Index, others: list[Table]) -> None:
    """Ids that passed through a column of floats have gained ".0"."""
    for sample in unmatched[unmatched.str.endswith(".0")]:
        if any(sample[:-2] in other.frame.index for other in others):
            raise ValueError(f"{table.path}: id {sample!r} is {sample[:-2]!r} in another table; ids are text")


def _labelled_ids_with_data(ids: pd.Index, listed: list[pd.Index], notes: list[str]) -> pd.Index:
    if any(ids.equals(other) for other in listed):
        return ids
    found = np.any([other.get_indexer(ids) >= 0 for other in listed], axis=0)
    if not found.all():
        notes.append(f"left out {(~found).sum():,} labelled ids with no data: {name_some(ids[~found])}")
    return ids[found]


def _take_roles(
    tables: list[Table], options: Options, notes: list[str]
) -> tuple[pd.DataFrame | None, dict[str, pd.Series]]:
    """Remove ignored, label, split, group and domain columns; return the labels and the last three."""
    y, written, source = None, pd.DataFrame(), None
    label_names: list[str] = []
    meta: dict[str, pd.Series] = {}
    for table in sorted(tables, key=lambda table: not table.is_labels):
        frame = table.frame
        if ignored := matching(table.columns, options.ignore):
            frame = table.frame = frame.drop(columns=ignored)
        with blame(table.path):
            if table.is_labels:
                labels = _label_columns(table, options)
            else:
                copies = [column for column in table.columns if column.casefold() in label_names]
                labels = copies or find_labels(table.columns, options)
            roles = {role: c for role, c in find_meta(table.columns, options).items() if c not in labels}
            found = {role: as_meta(role, as_words(frame.pop(c), options)) for role, c in roles.items()}
            for role, values in (found if table.split is None else found | {"split": table.split}).items():
                meta[role] = meta[role].combine_first(values) if role in meta else values
            if labels and (source is None or _continues(table, source, labels, written)):
                written = frame[labels] if source is None else _more_labels(written, frame[labels], options)
                y = pd.DataFrame({column: as_labels(written[column], table.options) for column in labels})
                source, label_names = table, [str(column).casefold() for column in labels]
            elif labels:
                notes.append(f"{table.path.name}: {name_some(labels)} is a label, and not used as a feature")
            if not table.is_labels:
                for column in labels:
                    del frame[column]
                _drop_other_ids(table, notes)
    return y, meta


def _continues(table: Table, source: Table, labels: list, written: pd.DataFrame) -> bool:
    """With no file of labels, each table may carry those of its own samples."""
    return not source.is_labels and source.has_ids and table.has_ids and labels == written.columns.tolist()


def _more_labels(known: pd.DataFrame, more: pd.DataFrame, options: Options) -> pd.DataFrame:
    ids = known.index.union(more.index, sort=False)
    known, more = (
        part.apply(as_words, args=(options,)).reindex(ids).astype(object) for part in (known, more)
    )
    if (differ := (known.notna() & more.notna() & known.ne(more)).any(axis=1)).any():
        raise ValueError(f"another table gives {name_some(ids[differ])} a different label")
    return known.where(known.notna(), more)


def _drop_other_ids(table: Table, notes: list[str]) -> None:
    """A second id, such as each sample's patient, is a feature only on request."""
    options = table.options
    others = [column for column in table.columns if plain(column) in ID_NAMES and options.id != ""]
    asked = (*options.categorical, *options.text, *options.fitted_columns("vector", "table", "text"))
    for column in others:
        if not matching([column], asked):
            del table.frame[column]
            notes.append(
                f"{table.path.name}: {column!r} is a second id, and not used as a feature; "
                "set group to it if samples share it"
            )


def _label_columns(table: Table, options: Options) -> list:
    if not table.columns:
        return list(table.frame.columns)
    if (named := find_labels(table.columns, options)) or options.label:
        return named
    rest = [column for column in table.columns if column not in find_meta(table.columns, options).values()]
    rest = rest or [column for column in table.columns if plain(column) == "group"]
    if len(rest) > 1 and options.schema is None:
        raise ValueError(f"which of {name_some(rest)} is the label? Set label to one or more of them")
    if len(rest) == 1 and table.frame[rest[0]].eq(rest[0]).any() and table.options.header is None:
        raise ValueError(f"the first row looks like data, since {rest[0]!r} is a label too; set header")
    return rest if len(rest) == 1 else []
