"""List the places where a table may keep its samples' ids."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.tables import names
from hgmf.data.tables.cells import holds_objects, looks_numeric, tidy
from hgmf.data.tables.names import find_column, find_columns
from hgmf.data.tables.table import Table
from hypergraph.samples.alignment import SAMPLE_ID_NAMES, plain
from hypergraph.samples.conversion import IMAGE_SUFFIXES, as_text

INDEX, HEADER = object(), object()
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@＝＋－＠])")  # as in the tables that the commands write
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?|\.\.\.1|#|(?i:index|level_0|row|rowname|row\.names)")
_NUMBERING = re.compile(r".*[a-z]I[Dd]|(?i:(.*[_. ])?(no\.?|nr\.?|number)|eid|uid|mrn)")
_FEATURE = re.compile(r"(?i:gene|probe)_?\d+|ENS[A-Z]*[GT]\d{6}.*|cg\d{8}|hsa-.*|MIMAT\d+|ILMN_\d+|.*_at")
_COMMON_GENES = ["A1BG", "ACTB", "AKT1", "BRCA1", "EGFR", "GAPDH", "KRAS", "MYC", "PTEN", "TP53"]
_ACCESSION = re.compile(r"(TCGA|GTEX|TARGET)[-.].*|(GSM|[SED]RR)\d+|.*\.bam")
_ALIGNED = re.compile(r"([._-]?Aligned\..*|[._-](sort|dedup|markdup).*)?\.bam$")
_MUTATED_SAMPLE = "tumorsamplebarcode"
_MOSTLY = 0.7
_FEWEST_NUMBERED_ROWS = 20  # in fewer, two frames may have the same numbers by chance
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
    """One reading of a table's ids: a column, its ``INDEX``, or its ``HEADER``.

    A file's first column, row numbers aside, is ``leading``.
    """

    column: Any
    ids: pd.Index
    rank: Rank
    leading: bool = False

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
    options = table.options
    if not len(table) or not (table.columns or table.has_ids or options.samples_in_columns):
        return []
    keys = [] if options.id == "" else sorted(_row_keys(table, alone), key=lambda key: key.rank)
    if not (table.has_features and table.header and table.frame.shape[1]) or table.arrays:
        return keys
    turned = _is_turned(table, keys)
    if turned:
        doubtful = [] if options.samples_in_columns else keys[:1]
        return [
            _header_key(table, Rank.SUBJECT),
            *(Key(key.column, key.ids, Rank.ACROSS) for key in doubtful),
        ]
    if turned is None and not alone and not table.frame.columns.isin([0, "0"]).any():
        # UCSC Xena writes "sample" above the genes, so two such tables may agree on their headers alone.
        xena = table.frame.columns[0] == "sample" and options.delimiter == "\t"
        keys.append(_header_key(table, Rank.OTHER if xena else Rank.ACROSS))
    return keys


def is_unnamed(column: Any) -> bool:
    """Whether this is what pandas or R calls a column of row names."""
    return isinstance(column, str) and bool(_UNNAMED.fullmatch(column))


def as_ids(values: Any, verbatim: bool = False) -> pd.Index:
    """Return values as text, with "" for gaps."""
    values = pd.Series(values)
    words = values.to_numpy(object)
    if pd.api.types.infer_dtype(words, skipna=False) != "string":
        words = [word or "" for word in as_text(values)]
    joined = "" if verbatim else "".join(words)
    if " " in joined or not (joined.isascii() and joined.isprintable()):
        words = list(map(tidy, words))
    if "'" in joined:
        words = [_FORMULA_GUARD.sub("", word) for word in words]
    return pd.Index(words, dtype=object, name="id")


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
    ranks = _ranked_columns(table)
    taken.update(table.asked_features(list(ranks)))
    first = next((column for column in columns if ranks.get(column) != Rank.ROW_NUMBERS), None)
    for column, rank in ranks.items():
        if column not in taken and not (alone and rank == Rank.OTHER):
            keys.append(
                Key(column, as_ids(frame[column]), rank, leading=bool(table.folder) and column == first)
            )
    return keys


def _ranked_columns(table: Table) -> dict[str, Rank]:
    frame, columns = table.frame, table.columns
    ranks = dict.fromkeys(find_columns(columns, (*SAMPLE_ID_NAMES, _MUTATED_SAMPLE)), Rank.SAMPLE)
    ranks |= dict.fromkeys(table.subject_columns(), Rank.SUBJECT)
    leading = True
    for column in columns[:_SEARCHED_COLUMNS]:
        if column not in ranks and (words := _first_words(frame[column])):
            rank = (leading and _leading_rank(table, column, words)) or _other_rank(
                table, column, words, leading
            )
            ranks |= {column: rank} if rank else {}
        leading = ranks.get(column) == Rank.ROW_NUMBERS and leading
    return ranks


def _first_words(column: pd.Series) -> list[str]:
    """The first cells as text; none if they are fractions, dates or arrays, which are no ids."""
    head = column.iloc[:_SEARCHED_ROWS]
    kind = head.dtype.kind
    if kind not in "iufO" or (kind == "f" and not (head % 1 == 0).all()) or holds_objects(column):
        return []
    return [word for word in as_text(head) if word]


def _is_prose(column: str, words: list[str]) -> bool:
    return plain(column) in names.TEXT_NAMES or sum(word.count(" ") for word in words) > len(words)


def _leading_rank(table: Table, column: str, words: list[str]) -> Rank | None:
    """Judge a column that only row numbers come before, by its name and its first cells."""
    name, distinct = plain(column), len(set(words))
    digits, numeric = all(word.isdigit() for word in words), all(map(looks_numeric, words))
    padded = digits and table.header and any(len(word) > 1 and word[0] == "0" for word in words)
    counted = column == "X" and words[:3] == ["1", "2", "3"]  # what R makes of unnamed row names
    if (is_unnamed(column) or counted) and (digits or not numeric):
        return Rank.ROW_NUMBERS if digits and not padded else Rank.FIRST
    if table.folder is None or column == table.frame.columns[-1]:
        return None
    if name == "sample":
        return Rank.SAMPLE
    if name in names.SUBJECT_NAMES or re.search(r"[_. ]id$", column, re.I):
        return Rank.SUBJECT
    numbering = digits and distinct == len(words) and (padded or _NUMBERING.fullmatch(column))
    content = _is_prose(column, words) or words[0].lower().endswith(IMAGE_SUFFIXES)
    tags = not (numeric or content) and distinct > _MOSTLY * len(words)
    named = name in (*names.LEADING_ID_NAMES, *names.FEATURE_NAMES)
    return Rank.FIRST if named or numbering or tags else None


def _other_rank(table: Table, column: str, words: list[str], leading: bool) -> Rank | None:
    """Words may be ids wherever they stand, and so may whole numbers that are distinct or come first."""
    if _is_prose(column, words):
        return None
    if not all(map(looks_numeric, words)):
        named = plain(column) == "sample" and all(re.search(r"\d", word) for word in words)
        return Rank.SAMPLE if named else Rank.OTHER
    doubtful = len(table) < _FEWEST_NUMBERED_ROWS or table.frame[column].dtype.kind == "f"
    if table.frame.shape[1] == 1 or (table.folder is None and doubtful):
        return None
    whole = all(word.isdigit() for word in words)
    return Rank.OTHER if whole and (leading or len(set(words)) == len(words)) else None


def _header_key(table: Table, rank: Rank) -> Key:
    header = map(str, table.frame.columns.tolist())
    samples = [_ALIGNED.sub("", PurePosixPath(n).name) if n.endswith(".bam") else n for n in header]
    return Key(HEADER, as_ids(samples), rank)


def _is_turned(table: Table, keys: list[Key]) -> bool | None:
    """Whether the table alone shows that its samples are columns. None leaves it to the other tables."""
    if table.options.samples_in_columns is not None:
        return table.options.samples_in_columns
    if table.label_columns():
        return False
    header, named = table.frame.columns, feature_column(table)
    rows = as_ids(table.frame[named]) if named else keys[0].distinct if keys else pd.Index([])
    if find_column(header[1:], (*names.ID_NAMES, *names.SUBJECT_NAMES, "sample", _MUTATED_SAMPLE)):
        return False
    if fitted := list(table.options.fitted_columns("vector", "table")):
        return bool(rows.isin(fitted).sum() > header.isin(fitted).sum())
    if table.folder is None or not any(dtype.kind in "iuf" for dtype in table.frame.dtypes):
        return None
    features = named or _mostly(_FEATURE, rows) or sum(gene in rows for gene in _COMMON_GENES) > 1
    return True if features or _mostly(_ACCESSION, header) else None


def feature_column(table: Table) -> str | None:
    """Return the column that names genes or other features: one that comes first, or has few repeats."""
    found = find_columns(table.columns, names.FEATURE_NAMES)
    if table.frame.columns[0] in found:
        return table.frame.columns[0]
    cells = (table.frame[column] for column in found)
    return next((c.name for c in cells if c.dtype.kind == "O" and c.nunique() > _MOSTLY * len(c)), None)


def _mostly(pattern: re.Pattern, words: pd.Index) -> bool:
    some = words[:: len(words) // _SEARCHED_ROWS + 1]
    return 2 * sum(bool(pattern.fullmatch(str(word))) for word in some) > len(some)
