"""Choose each table's ids, and so its orientation, by the evidence of all the tables."""

from itertools import combinations, product

import pandas as pd

from hgmf.data.errors import blame
from hgmf.data.options import matching
from hgmf.data.schema import name_some
from hgmf.data.tables.keys import HEADER, INDEX, Key, Rank, as_ids, is_unnamed, list_keys
from hgmf.data.tables.long import rows_are_samples
from hgmf.data.tables.names import ID_NAMES, LEADING_ID_NAMES
from hgmf.data.tables.orientation import turn
from hgmf.data.tables.steps import find_steps
from hgmf.data.tables.table import Table
from hypergraph.samples.alignment import plain
from hypergraph.samples.conversion import IMAGE_SUFFIXES

_PROBES = 1000


def settle_ids(tables: list[Table]) -> None:
    """Put each table's samples in rows and their ids in the index. Ids repeat only in a long table."""
    keys = {table: list_keys(table, alone=len(tables) == 1) for table in tables}
    chosen = _choose(keys)
    _check_rivals(chosen, keys)
    _release_subjects(chosen, keys)
    _replace_row_numbers(chosen, keys)
    for table in tables:
        key = chosen.get(table)
        others = [other for owner, other in chosen.items() if owner is not table]
        with blame(table.source):
            if key is not None and key.column is HEADER:
                turn(table, key, others)
            else:
                _set_ids(table, key, _spare_keys(table, key, keys))
    headers = {table: key for table in tables for key in keys[table] if key.column is HEADER}
    for (table, one), (_, other) in combinations(headers.items(), 2):
        if table.named_by == "sample" and _backs(one, other):
            table.note("its rows are taken for the samples; if they are features, set samples_in_columns")


def _choose(keys: dict[Table, list[Key]]) -> dict[Table, Key]:
    """The surest table goes first. Each prefers ids that are chosen already, then ids that others offer."""

    def doubt(table: Table) -> tuple:
        ranks = {key.rank for key in keys[table] if key.column is not HEADER}
        labelled = table.holds == "labels" or bool(table.label_columns())
        bridges = {Rank.SAMPLE, Rank.SUBJECT} <= ranks
        return not bridges, not labelled, min(ranks, default=Rank.SUBJECT), table.frame.shape[1], table.name

    chosen: dict[Table, Key] = {}
    for table in sorted(keys, key=doubt):
        settled = [key for key in chosen.values() if key.rank != Rank.ROW_NUMBERS]
        offered = [key for other in keys if other is not table and other not in chosen for key in keys[other]]
        scores = {}
        for key in _usable(table, keys[table]):
            joins = any(_overlap(key, other) for other in settled)
            backed = joins or any(_backs(other, key) for other in offered)
            if backed or key.rank <= Rank.ROW_NUMBERS:
                scores[key] = joins and key.rank != Rank.ROW_NUMBERS, backed, -key.rank
        if scores:
            chosen[table] = max(scores, key=scores.__getitem__)
    return chosen


def _usable(table: Table, keys: list[Key]) -> list[Key]:
    """Beside ids of the rows' own, a column that repeats is a group, and one of numbers is a feature."""
    if any(key.rank == Rank.GIVEN for key in keys):
        return [key for key in keys if key.rank == Rank.GIVEN or key.column is HEADER]
    steps = find_steps(table) if any(key.repeats for key in keys) else []
    if not any(key.rank <= Rank.FIRST and key.column not in steps and not key.repeats for key in keys):
        return keys
    named = any(key.rank <= Rank.SUBJECT for key in keys)
    keys = [key for key in keys if not (named and key.rank == Rank.OTHER and key.numeric)]
    return [key for key in keys if key.rank <= Rank.SAMPLE or key.column is HEADER or not key.repeats]


def _backs(other: Key, key: Key) -> bool:
    """Whether two readings that are both still open speak for each other."""
    surer, weaker = sorted((key.rank, other.rank))
    if Rank.ROW_NUMBERS in (surer, weaker) or (surer >= Rank.OTHER and weaker == Rank.ACROSS):
        return False
    if surer == Rank.OTHER and key.numeric and key.column != other.column:
        reordered = key.leading and other.leading and not key.ids.equals(other.ids)
        return reordered and _overlap(key, other)
    return _overlap(key, other) and not (surer == Rank.OTHER and key.repeats and other.repeats)


def _overlap(one: Key, other: Key) -> bool:
    """One shared id is evidence, unless it may be chance: then most must be shared."""
    small, large = sorted((one.distinct, other.distinct), key=len)
    probes = small[:: len(small) // _PROBES + 1]
    shared = int(((large.get_indexer(probes) >= 0) & (probes != "")).sum())
    weak = [key for key in (one, other) if key.rank >= Rank.OTHER]
    if not shared or not (len(weak) == 2 or any(key.numeric or key.repeats for key in weak)):
        return shared > 0
    if one.column == other.column or all(key.rank == Rank.ACROSS for key in weak):
        return shared > max(len(probes) / 2, 1)
    return shared > max(len(probes) / 2, 2) and not any(key.numeric and key.repeats for key in weak)


def _check_rivals(chosen: dict[Table, Key], keys: dict[Table, list[Key]]) -> None:
    """Refuse tables that two pairs of columns would join differently."""
    rivals = {
        table: [key for key in keys[table] if key is not used and _is_rival(table, key)]
        for table, used in chosen.items()
        if used.column is not HEADER and used.ids.is_unique and not table.options.id
    }
    for (left, own), (right, theirs) in combinations(rivals.items(), 2):
        for one, other in product(own, theirs):
            rows, rival_rows = chosen[right].ids.get_indexer(chosen[left].ids), other.ids.get_indexer(one.ids)
            both = (rows >= 0) & (rival_rows >= 0)
            if both.sum() > min(len(left), len(right)) / 2 and (rows != rival_rows)[both].any():
                raise ValueError(
                    f"{left.source} and {right.source} join one way by {_name(chosen[left])} and another way "
                    f"by {_name(one)}; set id to the right one"
                )


def _is_rival(table: Table, key: Key) -> bool:
    plausible = key.rank <= Rank.FIRST or (key.rank == Rank.OTHER and not key.numeric)
    if not plausible or not isinstance(key.column, str):
        return False
    return key.ids.is_unique and not matching([key.column], table.options.ignore)


def _name(key: Key) -> str:
    return "their index" if key.column is INDEX else repr(key.column)


def _release_subjects(chosen: dict[Table, Key], keys: dict[Table, list[Key]]) -> None:
    """Where each row is a sample, an id that repeats names its subject instead."""
    repeating = {table: key for table, key in chosen.items() if key.repeats and isinstance(key.column, str)}
    real = {table: key.ids for table, key in chosen.items() if key.rank != Rank.ROW_NUMBERS}
    others = {table: real.get(table) for table in keys}
    released = {
        table: key
        for table, key in repeating.items()
        if rows_are_samples(table, key.column, key.ids, key.rank == Rank.SUBJECT, others)
    }
    for table, key in list(chosen.items()):  # their other parts, and other tables of the same visits
        for other in [other for other, own in released.items() if own.column == key.column]:
            if table.name == other.name or [] != find_steps(table) == find_steps(other):
                released[table] = key
    for table, key in released.items():
        table.subject = key.column
        peers = [other for owner, other in released.items() if owner.split == table.split]
        del chosen[table]
        if not all(key.ids.equals(other.ids) for other in peers):
            if not (steps := find_steps(table)):
                raise ValueError(
                    f"{table.source}: {key.column!r} repeats, and another table lists it differently; "
                    "give each row an id of its own"
                )
            chosen[table] = Key(steps[0], key.ids + "/" + as_ids(table.frame[steps[0]]), Rank.GIVEN)
            keys[table] = []
        elif numbers := [key for key in keys[table] if key.rank == Rank.ROW_NUMBERS]:
            chosen[table] = numbers[-1]


def _replace_row_numbers(chosen: dict[Table, Key], keys: dict[Table, list[Key]]) -> None:
    """A table with only row numbers takes the ids that other tables list beside the same numbers."""
    real = {table: key for table, key in chosen.items() if key.rank != Rank.ROW_NUMBERS}
    numbered = {table: key for table, key in chosen.items() if table not in real}
    for table, key in numbered.items():
        donors = [
            pd.Series(real[other].ids, numbers.ids, dtype=object)
            for other in real
            for numbers in keys[other]
            if numbers.rank == Rank.ROW_NUMBERS and other.split == table.split
        ]
        same = [donor for donor in donors if donor.index.equals(key.ids)]
        if not same and any(_overlap(key, other) for other in real.values()):
            continue
        restarts = any(_overlap(key, k) for t, k in numbered.items() if t.split and t.split != table.split)
        if same or (donors and not key.counts):
            pairs = pd.concat(same or donors).rename_axis("row").rename("id").reset_index().drop_duplicates()
            if pairs["row"].duplicated().any():
                raise ValueError(
                    f"{table.source} has only row numbers, on which the others differ: give it ids"
                )
            ids = key.ids.to_series().map(pairs.set_index("row")["id"]).fillna(key.ids.to_series())
            chosen[table] = Key(key.column, as_ids(ids), Rank.ROW_NUMBERS)
        elif key.column is not INDEX and ((real and key.counts) or (table.split and restarts)):
            del chosen[table]


def _spare_keys(table: Table, used: Key | None, keys: dict[Table, list[Key]]) -> list[str]:
    """The row numbers, and the further ids that tables have in common. Neither are features."""
    offered = [key for other in keys if other is not table for key in keys[other] if key.rank < Rank.ACROSS]
    spare = []
    for key in keys[table]:
        if not isinstance(key.column, str) or (used is not None and key.column == used.column):
            continue
        tags = key.rank in (Rank.FIRST, Rank.OTHER) and not (key.numeric or key.repeats)
        common = tags and any(key.column == other.column and _backs(other, key) for other in offered)
        if key.rank == Rank.ROW_NUMBERS or (common and not _names_images(table, key)):
            spare.append(key.column)
    return spare


def _names_images(table: Table, key: Key) -> bool:
    named = key.ids[0].lower().endswith(IMAGE_SUFFIXES)
    return named and table.folder is not None and (table.folder / key.ids[0]).exists()


def _set_ids(table: Table, key: Key | None, spare: list[str]) -> None:
    if spare:
        table.drop(spare)
        table.note(f"row numbers and further ids are not used: {name_some(spare)}")
    table.frame.index = pd.RangeIndex(len(table)) if key is None else key.ids
    if key is None or key.column is INDEX:
        return
    table.named_by = key.column
    if not _names_images(table, key):
        table.drop([key.column])
    unusual = not is_unnamed(key.column) and plain(key.column) not in ID_NAMES
    if unusual and table.header and not table.subject:
        table.decided["id"] = key.column
        if key.rank != Rank.GIVEN and plain(key.column) not in LEADING_ID_NAMES:
            table.note(f"column {key.column!r} holds the ids")
