"""Join tables into samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, permutations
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
from hgmf.data.tables.labels import Labels, take_labels
from hgmf.data.tables.long import unfold
from hgmf.data.tables.names import SPLIT_ORDER
from hgmf.data.tables.orientation import refuse_summary_row
from hgmf.data.tables.roles import other_ids, take_meta
from hgmf.data.tables.stacking import mark_restarted_ids, stack_parts
from hgmf.data.tables.table import Table
from hypergraph.samples.alignment import check_overlap, common_ids, outer_join, text_ids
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
    mark_restarted_ids(tables)
    numbered = _number_parts(tables)
    tables = stack_parts(tables)
    _spread_subjects(tables)
    notes = _check_overlap(tables, options, from_files and not numbered)
    named = any(table.has_ids for table in tables if from_files or table.holds != "labels") and not numbered
    _share_ids(tables, notes if from_files else [])
    for table in tables:
        table.drop(matching(table.columns, options.ignore))
    y, meta = take_labels(tables), take_meta(tables)
    modalities, rows = _join_modalities(tables, y, linked, notes)

    kept = np.any([modality.present for modality in modalities.values()], axis=0)
    if from_files and not linked and kept.any() and not kept.all() and (named or options.schema is None):
        notes.append(f"samples with no values are left out ({(~kept).sum():,}): {name_some(rows[~kept])}")
        modalities = {name: modality[kept] for name, modality in modalities.items()}
        rows, named = rows[kept], True  # the samples that stay are known by their row numbers
    ids = text_ids(rows, "ids") if named else None
    index = pd.RangeIndex(len(rows)) if ids is None else ids
    y = None if y is None else y.reindex(rows).set_axis(index)
    roles = pd.DataFrame({role: values.reindex(rows) for role, values in meta.items()}, rows).set_axis(index)
    if y is not None and any(table.splits is not None for table in tables):
        _hold_out_the_rest(roles, y, notes)
    notes = list(dict.fromkeys(chain(*(table.notes for table in tables), notes)))
    return Samples(modalities, ids, y, roles, notes, _lasting(tables, options))


def _one_row_per_id(table: Table, alone: bool) -> list[Table]:
    with blame(table.source):
        if table.folder and (table.has_ids or (alone and table.header and not table.arrays)):
            _drop_blank_rows(table)
        ids = table.frame.index
        if table.has_ids and "" in ids:
            raise ValueError(f"data row {(ids == '').argmax() + 1} has no id")
        if table.has_ids and table.folder:
            refuse_summary_row(ids)
        return unfold(table)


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
    columns: list = [*options.targets, *options.text, *options.image, *options.categorical, *options.dates]
    columns += [options.id, options.step, options.split, options.group, options.domain]
    columns += chain(*options.modalities.values())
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
    for table in tables:
        by_id = table.has_ids and (
            not numbered or any(table.named_by == t.subject for t in tables if t.subject)
        )
        if table.split is None and not by_id and any(other.split for other in tables):
            raise ValueError(
                f"{table.source} is not split as the other files are, so all of them need ids; or ignore it"
            )
    return numbered


def _spread_subjects(tables: list[Table]) -> None:
    """Give each sample the row that a table of subjects has for its subject."""
    subjects = {table: other_ids(table) for table in tables if table.frame.shape[1] and len(tables) > 1}
    for samples, table in permutations(tables, 2):
        stated = [group] if (group := samples.options.group) and group in samples.frame else []
        for column in [*subjects.get(samples, ()), *stated] if table.has_ids else ():
            direct = samples.has_ids and samples.frame.index.isin(table.frame.index).any()
            if direct and table.named_by != column:
                continue
            rows = table.frame.index.get_indexer(as_words(samples.frame[column], samples.options))
            if (rows >= 0).any():
                used = len(np.unique(rows[rows >= 0]))
                table.note(f"{used:,} of {len(table):,} rows are joined to the samples through {column!r}")
                table.take(rows, samples.frame.index)
                table.named_by = None
                break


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


def _join_modalities(
    tables: list[Table], y: Labels | None, linked: bool, notes: list[str]
) -> tuple[dict[str, Modality], pd.Index]:
    """Return the modalities in one row order, and the ids or numbers of those rows."""
    modalities, own_ids = {}, {}
    for table in tables:
        with blame(table.source):
            for name, modality in (table.arrays | split_modalities(table)).items():
                if name in modalities:
                    raise ValueError(f"another file has a modality called {name!r} too")
                if not matching([name], table.options.ignore):
                    modalities[name], own_ids[name] = modality, table.frame.index
        limits.check_limit(len(modalities), limits.MAX_MODALITIES, "modalities")
    first = tables[0]
    if not modalities and not linked:
        raise ValueError(f"{first.source}: there are no features beside the ids and labels")
    if not modalities:
        modalities["x"] = Modality("vector", np.empty((0, 1), np.float32), np.full(len(first), -1))
        own_ids["x"] = first.frame.index
    if not first.has_ids:
        return modalities, first.frame.index
    listings = (table.frame.index for table in tables if not (table.has_features or table.arrays))
    leader = next(listings, None) if y is None else y.index
    modalities, ids = outer_join(modalities, own_ids, leader, only_listed=not linked)
    if leader is not None and not leader.equals(ids) and len(idle := leader[ids.get_indexer(leader) < 0]):
        notes.append(f"left out {len(idle):,} listed ids with no data: {name_some(idle)}")
    return modalities, ids


def _hold_out_the_rest(meta: pd.DataFrame, y: Labels, notes: list[str]) -> None:
    """Where files list the training samples and no test samples, the other labelled ones are those."""
    listed = set(meta["split"].dropna())
    rest = meta["split"].isna() & pd.DataFrame(y).notna().any(axis=1)
    if "train" in listed and "test" not in listed and rest.any():
        meta.loc[rest, "split"] = "test"
        notes.append(f"{rest.sum():,} labelled samples are in no file for training, and so are for testing")


def _lasting(tables: list[Table], options: Options) -> dict[str, Any]:
    """The user's options, and what was decided alike for all tables, which a few new rows would not show."""
    decided: dict[str, list] = {}
    for table in tables:
        for key, value in table.decided.items():
            decided.setdefault(key, []).append(value)
    agreed = {key: values[0] for key, values in decided.items() if values.count(values[0]) == len(values)}
    dates = sorted({*options.dates, *chain(*decided.get("dates", ()))})
    return agreed | options.lasting() | ({"dates": dates} if dates else {})
