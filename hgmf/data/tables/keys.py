"""List the places where a table may keep its samples' ids."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.options import matching
from hgmf.data.tables import names
from hgmf.data.tables.cells import holds_objects, looks_numeric, tidy
from hgmf.data.tables.names import find_column, find_columns
from hgmf.data.tables.table import Table, is_subject_column
from hypergraph.samples.alignment import SAMPLE_ID_NAMES, SUBJECT_ID_NAMES, plain
from hypergraph.samples.conversion import IMAGE_SUFFIXES, as_text

INDEX, HEADER = object(), object()
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?|\.\.\.1|(?i:index|level_0|row|rowname|row\.names)")
_NUMBERING = re.compile(r".*[a-z]I[Dd]|(?i:(.*[_. ])?(no\.?|nr\.?|number)|eid|uid|mrn)")
_FEATURE = re.compile(r"(?i:gene|probe)_?\d+|ENS[A-Z]*[GT]\d{6}.*|cg\d{8}|hsa-.*|MIMAT\d+|ILMN_\d+|.*_at")
_COMMON_GENES = ["A1BG", "ACTB", "AKT1", "BRCA1", "EGFR", "GAPDH", "KRAS", "MYC", "PTEN", "TP53"]
_ACCESSION = re.compile(r"(TCGA|GTEX|TARGET)[-.].*|(GSM|[SED]RR)\d+|.*\.bam")
_SEARCHED_COLUMNS, _SEARCHED_ROWS = 50, 100


class Rank(IntEnum):
    """How likely a place is to hold the ids, before the other tables are seen."""

    GIVEN = 0
    SAMPLE = 1
    SUBJECT = 2
    FIRST = 3
    ROW_NUMBERS = 4
    # These two are ids only if another table agrees.
    OTHER = 5
    ACROSS = 6


@dataclass(eq=False)
class Key:
    """One reading of a table's ids: a column, its ``INDEX``, or its ``HEADER``."""

    column: Any
    ids: pd.Index
    rank: Rank

    @cached_property
    def distinct(self) -> pd.Index:
        """The ids, each once."""
        return self.ids if self.ids.is_unique else self.ids.unique()

    @property
    def repeats(self) -> bool:
        """Whether some id, blanks aside, occurs twice."""
        return not self.ids.is_unique and self.ids[self.ids != ""].has_duplicates

    @property
    def numeric(self) -> bool:
        """Whether the ids are numbers, which can coincide by chance."""
        return all(map(looks_numeric, self.ids[:_SEARCHED_ROWS]))

    @property
    def counts(self) -> bool:
        """Whether the ids count the rows, from 0 or from 1."""
        numbers = pd.to_numeric(self.ids, errors="coerce")
        return numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def list_keys(table: Table, alone: bool) -> list[Key]:
    """Return the readings of a table's ids, likeliest first. ``alone`` says that no other table can agree."""
    if not len(table) or table.options.id == "" and not table.options.samples_in_columns:
        return []
    keys = sorted(_row_keys(table, alone), key=lambda key: key.rank)
    if table.has_features and table.header and not table.arrays and table.frame.shape[1]:
        turned = _is_turned(table, keys)
        if turned:
            doubtful = [] if table.options.samples_in_columns else keys[:1]
            return [_header_key(table, Rank.SUBJECT), *(Key(k.column, k.ids, Rank.ACROSS) for k in doubtful)]
        if turned is None and keys and not alone and not table.frame.columns.isin([0, "0"]).any():
            keys.append(_header_key(table, Rank.ACROSS))
    return keys


def is_unnamed(column: Any) -> bool:
    """Whether this is what pandas or R calls a column of row names."""
    return isinstance(column, str) and bool(_UNNAMED.fullmatch(column))


def as_ids(values: Any, verbatim: bool = False) -> pd.Index:
    """Return values as text, with "" for gaps."""
    values = pd.Series(values)
    words = values.tolist() if pd.api.types.infer_dtype(values, skipna=False) == "string" else as_text(values)
    words = [word if isinstance(word, str) else "" for word in words]
    return pd.Index(words if verbatim else [tidy(word) for word in words], dtype=object, name="id")


def _row_keys(table: Table, alone: bool) -> list[Key]:
    frame, options, columns = table.frame, table.options, table.columns
    keys = [Key(options.id, as_ids(frame[options.id]), Rank.GIVEN)] if options.id in columns else []
    if table.has_ids:
        numbered = frame.index.name is None and pd.api.types.is_integer_dtype(frame.index)
        ids = as_ids(frame.index.to_flat_index(), verbatim=True)
        if not numbered:
            return keys or [Key(INDEX, ids, Rank.GIVEN)]
        keys.append(Key(INDEX, ids, Rank.ROW_NUMBERS))
    if table.holds == "labels" and frame.shape[1] == 1:
        return keys
    taken = {*table.label_columns(), options.split, options.domain, options.step, options.id}
    taken |= options.fitted_columns("vector", "table", "text", "image", "sequence")
    taken |= {*matching(columns, (*options.text, *options.image, *options.categorical))}
    for column, rank in _ranked_columns(table).items():
        if column not in taken and not (alone and rank == Rank.OTHER):
            keys.append(Key(column, as_ids(frame[column]), rank))
    return keys


def _ranked_columns(table: Table) -> dict[str, Rank]:
    frame, columns = table.frame, table.columns
    ranks = dict.fromkeys(find_columns(columns, SAMPLE_ID_NAMES), Rank.SAMPLE)
    ranks |= dict.fromkeys(find_columns(columns, SUBJECT_ID_NAMES), Rank.SUBJECT)
    for column in find_columns(columns, names.SUBJECT_NAMES):
        if is_subject_column(frame[column]):
            ranks[column] = Rank.SUBJECT
    leading = True
    for column in columns[:_SEARCHED_COLUMNS]:
        if column in ranks or frame[column].dtype.kind not in "iufO" or holds_objects(frame[column]):
            leading = False
            continue
        head = frame[column].iloc[:_SEARCHED_ROWS]
        if head.dtype.kind == "f" and not (head % 1 == 0).all():
            leading = False
            continue
        if (rank := _rank(table, column, [word for word in as_text(head) if word], leading)) is not None:
            ranks[column] = rank
        leading = leading and rank == Rank.ROW_NUMBERS
    return ranks


def _rank(table: Table, column: str, words: list[str], leading: bool) -> Rank | None:
    """Judge a column by its name and first cells. ``leading`` says that only row numbers come before it."""
    name, distinct = plain(column), len(set(words))
    digits, numeric = all(word.isdigit() for word in words), all(map(looks_numeric, words))
    counted = column == "X" and words[:5] == list("12345")  # R's name for unnamed row names
    if not words or name in names.TEXT_NAMES or sum(word.count(" ") for word in words) > len(words):
        return Rank.FIRST if words and leading and is_unnamed(column) and table.folder else None
    if leading and (is_unnamed(column) or counted) and (digits or not numeric):
        return Rank.ROW_NUMBERS if digits and not any(re.match(r"0\d", w) for w in words) else Rank.FIRST
    if name == "sample" and not numeric and (table.folder or distinct > 3):
        return Rank.SAMPLE if leading or distinct < len(words) else Rank.FIRST
    if leading and table.folder and table.frame.shape[1] > 1:
        if name in names.SUBJECT_NAMES or re.search(r"[_. ]id$", column, re.I):
            return Rank.SUBJECT
        padded = table.header and any(re.match(r"0\d", word) for word in words)
        numbering = digits and distinct == len(words) and (padded or _NUMBERING.fullmatch(column))
        tags = not numeric and distinct > 0.7 * len(words) and not words[0].lower().endswith(IMAGE_SUFFIXES)
        if name in (*names.LEADING_ID_NAMES, *names.FEATURE_NAMES) or numbering or tags:
            return Rank.FIRST
    return Rank.OTHER if not numeric or (digits and (leading or distinct == len(words))) else None


def _header_key(table: Table, rank: Rank) -> Key:
    samples = (re.sub(r"^(?:.*/)?([^/]+)\.bam$", r"\1", str(name)) for name in table.frame.columns)
    return Key(HEADER, as_ids(list(samples)), rank)


def _is_turned(table: Table, keys: list[Key]) -> bool | None:
    """Whether the table alone shows that its samples are columns. None leaves it to the other tables."""
    if table.options.samples_in_columns is not None:
        return table.options.samples_in_columns
    if not keys or table.label_columns():
        return None if not keys else False
    rows, header = keys[0].distinct, table.frame.columns
    if fitted := list(table.options.fitted_columns("vector", "table")):
        return bool(rows.isin(fitted).sum() > header.isin(fitted).sum())
    if find_column(table.columns[1:], (*names.ID_NAMES, "sample", *names.SUBJECT_NAMES)):
        return False
    if table.folder is None or table.frame.dtypes.iloc[-1].kind not in "iuf":
        return None
    features = _mostly(_FEATURE, rows) or rows.isin(_COMMON_GENES).sum() > 1
    return (plain(table.columns[0]) in names.FEATURE_NAMES or features or _mostly(_ACCESSION, header)) or None


def _mostly(pattern: re.Pattern, words: pd.Index) -> bool:
    some = words[:: len(words) // _SEARCHED_ROWS + 1]
    return 2 * sum(bool(pattern.fullmatch(str(word))) for word in some) > len(some)
