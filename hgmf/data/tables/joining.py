"""Join tables into samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data import limits
from hgmf.data.errors import blame
from hgmf.data.options import Options, check_patterns, matching
from hgmf.data.schema import name_some
from hgmf.data.tables.cells import as_words
from hgmf.data.tables.columns import split_modalities
from hgmf.data.tables.ids import settle_ids
from hgmf.data.tables.long import unfold
from hgmf.data.tables.names import SPLIT_ORDER
from hgmf.data.tables.orientation import refuse_summary_row
from hgmf.data.tables.roles import Labels, other_ids, take_roles
from hgmf.data.tables.stacking import stack_parts
from hgmf.data.tables.table import Table
from hypergraph.samples.alignment import check_overlap, common_ids, outer_join
from hypergraph.samples.modality import Modality


@dataclass
class Samples:
    """The attributes of a :class:`~hgmf.MultimodalData`, all in one row order."""

    modalities: dict[str, Modality]
    ids: pd.Index | None
    y: Labels | None
    meta: pd.DataFrame
    notes: list[str]
    reading: dict[str, Any]


def join_tables(tables: list[Table], options: Options, linked: bool, files: Sequence[str] = ()) -> Samples:
    """Turn tables into samples.

    Args:
        tables: What was read. They are used up.
        options: The user's.
        linked: Whether samples have links, and so need no modality.
        files: The names of the files beside the tables, which ``options`` may ignore.
    """
    from_files = any(table.folder for table in tables)
    known = [name for table in tables for name in (*table.columns, *table.arrays)]
    settle_ids(tables)
    tables = [part for table in tables for part in _one_row_per_id(table, alone=len(tables) == 1)]
    known += [name for table in tables for name in (table.name, *table.columns, *table.arrays)]
    _check_options(options, known, files)
    numbered = _number_parts(tables)
    tables = stack_parts(tables)
    _spread_subjects(tables)
    notes = _check_overlap(tables, options, from_files and not numbered)
    named = any(table.has_ids for table in tables if from_files or table.holds != "labels") and not numbered
    _share_ids(tables, notes if from_files else [])
    y, meta = take_roles(tables)

    modalities, own_ids = _modalities(tables, linked)
    ids = None
    if tables[0].has_ids:
        lists = (t.frame.index for t in tables if t.holds in ("labels", "annotations") and not t.arrays)
        first = next(lists, None) if y is None else y.index
        modalities, ids = outer_join(
            modalities, own_ids, first if linked else _with_data(first, own_ids, notes)
        )
    index = pd.RangeIndex(len(tables[0])) if ids is None else ids
    kept = np.any([modality.present for modality in modalities.values()], axis=0)
    if from_files and not linked and kept.any() and not kept.all() and (named or options.schema is None):
        notes.append(f"left out {(~kept).sum():,} samples with no values: {name_some(index[~kept])}")
        modalities, index = {name: modality[kept] for name, modality in modalities.items()}, index[kept]
        ids, named = index.astype(str).astype(object).rename("id"), True  # row numbers now tell them apart

    final = ids if named else pd.RangeIndex(len(index))
    y = None if y is None else y.reindex(index).set_axis(final)
    frame = pd.DataFrame({role: values.reindex(index) for role, values in meta.items()}, index).set_axis(
        final
    )
    notes = [*dict.fromkeys(chain(*(table.notes for table in tables), notes))]
    return Samples(modalities, ids if named else None, y, frame, notes, _lasting(tables, options))


def _one_row_per_id(table: Table, alone: bool) -> list[Table]:
    with blame(table.source):
        if table.folder and (table.has_ids or (alone and table.header and not table.arrays)):
            _drop_blank_rows(table)
        ids = table.frame.index
        if table.has_ids and (ids == "").any():
            raise ValueError(f"data row {(ids == '').argmax() + 1} has no id")
        if table.has_ids and table.folder:
            refuse_summary_row(ids)
        parts = unfold(table)
        if table.has_ids and parts[0].frame.index.has_duplicates:
            raise ValueError(f"duplicate id {ids[ids.duplicated()][0]!r}")
    return parts


def _drop_blank_rows(table: Table) -> None:
    """Spreadsheets leave behind rows with neither id nor values."""
    frame = table.frame
    first = frame.index if table.has_ids else frame.iloc[:, 0]
    blank = np.array(first.isna() | first.isin([""]))
    if blank.any() and not table.arrays:
        blank[blank] = (frame[blank].isna() | frame[blank].isin([""])).all(axis=1).to_numpy()
        rows = np.flatnonzero(~blank)
        table.take(rows, frame.index[rows] if table.has_ids else pd.RangeIndex(len(rows)))


def _check_options(options: Options, known: list[str], files: Sequence[str]) -> None:
    columns = [
        *options.targets,
        *options.text,
        *options.image,
        *options.categorical,
        options.id,
        options.step,
    ]
    columns += [options.split, options.group, options.domain, *chain(*options.modalities.values())]
    check_patterns("column", [name for name in columns if name and name != "-1"], known, options)
    check_patterns("column, modality or file", options.ignore, [*known, *files], options)


def _number_parts(tables: list[Table]) -> bool:
    """Give ids to the parts without any: those of their split, or else numbers. Say if numbers were given."""
    numbered = False
    for split in SPLIT_ORDER:
        parts = [table for table in tables if table.split == split]
        if parts and not any(part.has_ids for part in parts):
            numbered = True
            parts[0].frame.index = pd.Index([f"{split} {row}" for row in range(len(parts[0]))], dtype=object)
        _share_ids(parts, [])
    whole = [table for table in tables if table.split is None and not (table.has_ids and not numbered)]
    if whole and any(table.split for table in tables) and (numbered or whole[0].has_features):
        subjects = [table for table in whole if table.has_ids and any(t.subject for t in tables)]
        if whole != subjects:
            raise ValueError(
                f"{whole[0].source} is not split as the other files are, so all of them need ids"
            )
    return numbered


def _spread_subjects(tables: list[Table]) -> None:
    """Give the samples of a subject the row that a table of subjects has for it."""
    for bridge in tables:
        columns = [*other_ids(bridge), *filter(bridge.columns.__contains__, [bridge.options.group])]
        for column in columns if len(tables) > 1 else ():
            subjects = as_words(bridge.frame[column], bridge.options)
            for table in (table for table in tables if table is not bridge and table.has_ids):
                rows = table.frame.index.get_indexer(subjects)
                direct = bridge.has_ids and bridge.frame.index.isin(table.frame.index).any()
                if (rows >= 0).any() and not (direct and table.named_by != column):
                    unused = len(table) - len(np.unique(rows[rows >= 0]))
                    table.note(
                        f"joined to the samples through {column!r}; {unused:,} of its rows have no sample"
                    )
                    table.take(rows, bridge.frame.index)
                    table.named_by = None


def _check_overlap(tables: list[Table], options: Options, say: bool) -> list[str]:
    listed: dict[str, pd.Index] = {}
    for table in (table for table in tables if table.has_ids and len(table)):
        ids = table.frame.index
        listed[table.source] = listed[table.source].union(ids, sort=False) if table.source in listed else ids
    if not any(table.has_ids and table.holds != "labels" for table in tables) and not say:
        return []
    notes = []
    for source, matched in check_overlap(listed, strict=options.schema is None).items():
        note = f"{source}: {matched.sum():,} of {len(matched):,} ids matched in another table"
        if not matched.all():
            notes.append(f"{note}; unmatched: {name_some(listed[source][~matched])}")
        elif say:
            notes.append(note)
    return notes if say else []


def _share_ids(tables: list[Table], notes: list[str]) -> None:
    """Whatever has no ids goes by position, if that is unambiguous."""
    unnamed = [table for table in tables if not table.has_ids]
    named = [table for table in tables if table.has_ids]
    if not unnamed or len(tables) == 1:
        return
    leaders = [table for table in named if table.holds != "labels"] or named or unnamed[:1]
    for table in unnamed:
        table.frame.index = common_ids({t.source: t.frame.index for t in leaders}, table.source, len(table))
    if len({table.source for table in tables}) > 1:
        notes.append(
            f"no ids in {name_some(dict.fromkeys(t.source for t in unnamed))}: rows are joined by position"
        )


def _modalities(tables: list[Table], linked: bool) -> tuple[dict, dict[str, pd.Index]]:
    modalities, own_ids = {}, {}
    for table in tables:
        with blame(table.source):
            found = table.arrays | split_modalities(table)
            for name, modality in found.items():
                if matching([name], table.options.ignore):
                    continue
                if name in modalities:
                    raise ValueError(f"another file has a modality called {name!r} too")
                modalities[name], own_ids[name] = modality, table.frame.index
        limits.check_limit(len(modalities), limits.MAX_MODALITIES, "modalities")
    if not modalities and linked:
        index = tables[0].frame.index
        return {"x": Modality("vector", np.empty((0, 1), np.float32), np.full(len(index), -1))}, {"x": index}
    if not modalities:
        raise ValueError(f"{tables[0].source}: there are no features beside the ids and labels")
    return modalities, own_ids


def _with_data(ids: pd.Index | None, own_ids: dict[str, pd.Index], notes: list[str]) -> pd.Index | None:
    if ids is None or any(ids.equals(listed) for listed in own_ids.values()):
        return ids
    found = np.any([listed.get_indexer(ids) >= 0 for listed in own_ids.values()], axis=0)
    if not found.all():
        notes.append(f"left out {(~found).sum():,} labelled ids with no data: {name_some(ids[~found])}")
    return ids[found]


def _lasting(tables: list[Table], options: Options) -> dict[str, Any]:
    """The user's options, and what was decided alike for all tables, which a few new rows would not show."""
    decided: dict[str, list] = {}
    for table in tables:
        for key, value in table.decided.items():
            decided.setdefault(key, []).append(value)
    agreed = {
        key: own[0]
        for key, own in decided.items()
        if own[0] not in (None, []) and own.count(own[0]) == len(own)
    }
    return agreed | options.lasting()
