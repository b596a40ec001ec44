"""Stack the parts of tables that come in a file or variable per split."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hgmf.data.schema import name_some
from hgmf.data.tables.names import SPLIT_ORDER, SUBJECT_NAMES, find_column
from hgmf.data.tables.table import Table
from hypergraph.samples.alignment import SUBJECT_ID_NAMES
from hypergraph.samples.modality import Modality

_SUBJECTS = (*SUBJECT_NAMES, *SUBJECT_ID_NAMES)  # one of these in two splits is a leak


def mark_restarted_ids(tables: list[Table]) -> None:
    """Where every table is split, and each split counts its ids from the start, put the split before them."""
    named = [table for table in tables if table.has_ids]
    splits = {table.split for table in named}
    if None in splits or len(splits) < 2 or find_column([table.named_by for table in named], _SUBJECTS):
        return
    firsts = set()
    for split in splits:
        ids = pd.Series(np.concatenate([table.frame.index for table in named if table.split == split]))
        ids = ids.drop_duplicates()
        numbers = pd.to_numeric(ids.str.replace(r"^\D+", "", regex=True), errors="coerce")
        if numbers.hasnans or numbers.min() > 1 or numbers.max() - numbers.min() + 1 != len(ids):
            return
        firsts.add(ids[numbers.idxmin()])
    if len(firsts) == 1:
        for table in named:
            table.frame.index = f"{table.split} " + table.frame.index
            table.note("its ids restart in each split, so the split is put before them")


def stack_parts(tables: list[Table]) -> list[Table]:
    """Return one table for each name, with its splits in order. Every part must have ids by now."""
    parts: dict[tuple, list[Table]] = {}
    for table in tables:
        parts.setdefault((table.name, table.holds), []).append(table)
    order = (None, *SPLIT_ORDER)
    return [_stack(sorted(own, key=lambda table: order.index(table.split))) for own in parts.values()]


def _stack(parts: list[Table]) -> Table:
    first = parts[0]
    if len(parts) == 1:
        return first
    if len({part.split for part in parts}) < len(parts):
        sources = " and ".join(part.source for part in parts)
        raise ValueError(f"{sources} would both be {first.name!r}: ignore or rename one")
    notes = [note for part in parts for note in part.notes]
    for part in parts[1:]:
        differ = first.frame.columns.symmetric_difference(part.frame.columns, sort=False)
        differ = differ.difference([*first.label_columns(), *part.label_columns()], sort=False).tolist()
        if first.has_features and (2 * len(differ) > first.frame.shape[1] or (differ and not first.header)):
            raise ValueError(
                f"{first.source} and {part.source} differ in the columns {name_some(differ)}; "
                "rename one if they are not parts of one table"
            )
        if differ:
            notes.append(f"only one of {first.source} and {part.source} has {name_some(differ)}")
    frame = pd.concat([part.frame for part in parts])
    if frame.index.has_duplicates:
        sample = frame.index[frame.index.duplicated()][0]
        sources = " and ".join(part.source for part in parts if sample in part.frame.index)
        raise ValueError(
            f"id {sample!r} is in {sources}: a sample belongs to one split; if the column only numbers each "
            "file's rows, set id to '' and ignore it"
        )
    names = dict.fromkeys(name for part in parts for name in part.arrays)
    return replace(
        first,
        source=" + ".join(dict.fromkeys(part.source for part in parts)),
        frame=frame,
        arrays={name: _stack_arrays(name, parts) for name in names},
        splits=np.concatenate([np.full(len(part), part.split, dtype=object) for part in parts]),
        decided={key: value for part in parts for key, value in part.decided.items()},
        notes=notes,
    )


def _stack_arrays(name: str, parts: list[Table]) -> Modality:
    given = [part.arrays[name] for part in parts if name in part.arrays and part.arrays[name].present.any()]
    given = given or [next(part.arrays[name] for part in parts if name in part.arrays)]
    if any((m.kind, m.width, m.columns) != (given[0].kind, given[0].width, given[0].columns) for m in given):
        raise ValueError(f"modality {name!r} has different columns in different splits")
    pieces = [modality.take() for modality in given]
    values: Any
    if isinstance(pieces[0], list):
        values = [item for piece in pieces for item in piece]
    elif isinstance(pieces[0], pd.DataFrame):
        values = pd.concat(pieces).astype(dict.fromkeys(pieces[0].select_dtypes("category"), "category"))
    else:
        values = sparse.vstack(pieces, "csr") if any(map(sparse.issparse, pieces)) else np.vstack(pieces)
    present = np.concatenate(
        [p.arrays[name].present if name in p.arrays else np.zeros(len(p), bool) for p in parts]
    )
    return replace(given[0], values=values, index=np.where(present, present.cumsum() - 1, -1))
