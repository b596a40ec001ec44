"""One table file, with its ids found and its samples in rows."""

import csv
import gzip
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from hgmf.data.errors import blame, decoding
from hgmf.data.options import Options, matching
from hgmf.data.readers.cells import MISSING, looks_numeric
from hgmf.data.readers.delimited import read_delimited
from hgmf.data.readers.roles import (
    FEATURE_NAMES,
    ID_NAMES,
    LEADING_ID_NAMES,
    TEXT_NAMES,
    find_column,
    find_labels,
    find_meta,
    plain,
)
from hypergraph.extras import require
from hypergraph.samples.alignment import is_default_index, text_ids
from hypergraph.samples.conversion import IMAGE_SUFFIXES, as_text

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq", ".xlsx", ".xlsm")
LABEL_FILES = ("labels", "label", "y")
_NUMBERING = re.compile(r".*[a-z]I[Dd]|(?i:(.*[_. ])?(no\.?|nr\.?|number)|eid|uid|mrn)")
_ID_SEARCH_COLUMNS = 50


def split_name(path: Path) -> tuple[str, str]:
    """Return a file's stem and lower-case suffix, looking through ".gz"."""
    inner = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    return inner.stem, inner.suffix.lower()


@dataclass
class Table:
    """A table on its way to becoming modalities.

    Attributes:
        name: The modality that it holds.
        path: Its file.
        frame: Its cells. The index holds the ids, or is a RangeIndex; so are the columns with no header.
        options: How it was read.
        split: Each row's split, if it was stacked from one file per split.
        id_name: The column that the samples' ids came from.
    """

    name: str
    path: Path
    frame: pd.DataFrame
    options: Options
    split: pd.Series | None = None
    id_name: str | None = None

    @classmethod
    def load(cls, name: str, path: Path, options: Options) -> "Table":
        """Parse a file, leaving its ids among the columns."""
        options, suffix = options.for_file(path), split_name(path)[1]
        with blame(path):
            if suffix in (".parquet", ".pq"):
                frame = _read_parquet(path)
            else:
                if suffix in (".xlsx", ".xlsm"):
                    options = replace(options, delimiter=",", decimal=".")
                with _open_text(path, options) as file:
                    frame, options = read_delimited(
                        file, options, lambda names: _verbatim(name, names, options)
                    )
            if frame.empty:
                raise ValueError("the table has no rows")
        return cls(name, path, frame, options)

    @property
    def is_labels(self) -> bool:
        """Whether this is the folder's table of labels."""
        return self.name.lower() in LABEL_FILES

    @property
    def has_ids(self) -> bool:
        """Whether the index holds ids."""
        return not isinstance(self.frame.index, pd.RangeIndex)

    @property
    def columns(self) -> list[str]:
        """The names in the header."""
        return [] if isinstance(self.frame.columns, pd.RangeIndex) else self.frame.columns.tolist()

    def id_column(self, shared_first: str | None) -> str | int | None:
        """The column that names the rows. ``shared_first`` is a column that all the tables begin with."""
        columns, first = self.columns, self.frame.columns[0]
        if self.options.id in columns:
            return self.options.id
        if self.options.id == "":
            return None
        taken = {*find_labels(columns, self.options), *find_meta(columns, self.options).values()}
        taken |= self.options.fitted_columns("vector", "table", "text", "image")
        if named := find_column([column for column in columns if column not in taken], ID_NAMES):
            return named
        if first in taken or self.frame.shape[1] == 1 or plain(str(first)) in TEXT_NAMES:
            return None
        if columns and (
            plain(first) in ("", "unnamed0", *LEADING_ID_NAMES, *FEATURE_NAMES)
            or re.search(r"[_. ]id$", first, re.I)
        ):
            return first
        cells = pd.Series(as_text(self.frame.iloc[:100, 0])).dropna()
        words = not all(map(looks_numeric, cells))
        prose = cells.str.lower().str.endswith(IMAGE_SUFFIXES).any() or cells.str.count(" ").mean() > 1
        numbering = first == shared_first or (columns and _NUMBERING.fullmatch(first) and cells.is_unique)
        padded = columns and cells.is_unique and cells.str.match(r"0\d").any()
        keys = (words and not prose) or ((numbering or padded) and cells.str.isdigit().all())
        declared = matching(columns[:1], (*self.options.text, *self.options.image, *self.options.categorical))
        return first if keys and not declared and cells.nunique() > 0.7 * len(cells) else None

    def column_among(self, ids: set[str]) -> str | None:
        """A column of distinct values that are mostly ``ids`` of other tables, whatever it is called."""
        taken = {*find_labels(self.columns, self.options), *self.options.fitted_columns("vector", "table")}
        for position, name in enumerate(self.columns):
            cells = self.frame.iloc[:, position]
            if name not in taken and (position < _ID_SEARCH_COLUMNS or cells.dtype.kind == "O"):
                words = [_tidy(word) for word in as_text(cells) if word]
                if len(set(words)) == len(words) and len(ids.intersection(words)) > max(2, len(words) / 2):
                    return name
        return None

    def set_ids(self, column: str | int) -> None:
        """Move a column to the index, as text."""
        if list(self.frame.columns).count(column) > 1:
            raise ValueError(f"column {column!r} occurs twice")
        cells = self.frame.pop(column)
        self.id_name = column if isinstance(column, str) else None
        for unnamed in {"", "Unnamed: 0"}.intersection(self.columns):  # row numbers beside a named id
            del self.frame[unnamed]
        if isinstance(column, int):
            self.frame.columns = pd.RangeIndex(self.frame.shape[1])
        words = cells if pd.api.types.infer_dtype(cells, skipna=False) == "string" else as_text(cells)
        self.frame.index = pd.Index([_tidy(word or "") for word in words], dtype=object, name=str(column))

    def transpose(self) -> None:
        """Turn a table that has its samples in columns."""
        _refuse_summary_row(self.frame.index)
        self.frame = self.frame.T.rename(index=_tidy)
        self.frame.columns.name = self.id_name = None

    def drop_blank_rows(self) -> None:
        """Drop rows with neither id nor values, which spreadsheets leave behind."""
        unnamed = self.frame.index == "" if self.has_ids else self.frame.iloc[:, 0].isin(MISSING).to_numpy()
        if unnamed.any():
            rows = self.frame[unnamed]
            unnamed[unnamed] = (rows.isna() | rows.isin([""])).all(axis=1).to_numpy()
            kept = self.frame[~unnamed]
            self.frame = kept.copy() if self.has_ids else kept.reset_index(drop=True)

    def check_names(self) -> None:
        """Refuse repeated columns, and ids that are empty, repeated or plainly not a sample's."""
        columns, ids = self.frame.columns, self.frame.index
        if columns.has_duplicates:
            raise ValueError(f"column {columns[columns.duplicated()][0]!r} occurs twice")
        if not self.has_ids:
            return
        if (ids == "").any():
            raise ValueError(f"data row {(ids == '').argmax() + 1} has no id")
        _refuse_summary_row(ids)
        self.frame.index = text_ids(ids, "its ids" if ids.name is None else f"column {ids.name!r}")


def _tidy(sample: str) -> str:
    return unicodedata.normalize("NFC", sample.strip())


def _refuse_summary_row(ids: pd.Index) -> None:
    if len(ids) and plain(str(ids[-1])) in ("total", "totals", "grandtotal", "sum", "mean", "average"):
        raise ValueError(f"the last row, {ids[-1]!r}, is a summary: remove it")


def _verbatim(name: str, columns: list[str], options: Options) -> list[str]:
    """The columns in which 007 must not become 7."""
    if name.lower() in LABEL_FILES:
        return columns
    fitted = [column for entry in (options.schema or {}).values() for column in entry.get("categorical", ())]
    named = [options.id, find_column(columns, ID_NAMES), *fitted, *options.fitted_columns("text", "image")]
    declared = matching(columns, (*options.text, *options.image, *options.categorical))
    roles = [*find_labels(columns, options), *find_meta(columns, options).values()]
    return [columns[0], *filter(None, named), *declared, *roles]


def _read_parquet(path: Path) -> pd.DataFrame:
    require("pyarrow", extra="files")
    with decoding("Parquet"):
        frame = pd.read_parquet(path)
    frame.columns = frame.columns.map(str)
    if not is_default_index(frame.index):
        frame.insert(0, str(frame.index.name or ""), frame.index.to_flat_index(), allow_duplicates=True)
        frame.index = pd.RangeIndex(len(frame))
    return frame


@contextmanager
def _open_text(path: Path, options: Options) -> Iterator:
    if split_name(path)[1] in (".xlsx", ".xlsm"):
        yield _sheet_as_csv(path, options.sheet)
        return
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=options.encoding, newline="") as file:
        yield file


def _sheet_as_csv(path: Path, sheet: str | None) -> io.StringIO:
    """Going through text gives workbooks the same handling of titles, headers and cells as CSV files."""
    openpyxl = require("openpyxl", extra="files")
    with decoding("an Excel workbook"), path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = {}
        for page in book.worksheets:
            if page.title == sheet or (sheet is None and page.sheet_state == "visible"):
                page.reset_dimensions()
                sheets[page.title] = [[_cell_text(cell) for cell in row] for row in page.iter_rows()]
    filled = [rows for rows in sheets.values() if any(map(any, rows))]
    if len(filled) != 1:
        raise ValueError(
            f"set sheet to the one with the table; the workbook has {', '.join(book.sheetnames)}"
        )
    text, width = io.StringIO(), max(map(len, filled[0]))
    csv.writer(text).writerows(row + [""] * (width - len(row)) for row in filled[0])
    text.seek(0)
    return text


def _cell_text(cell: object) -> str:
    value, shown = getattr(cell, "value", None), getattr(cell, "number_format", None) or ""
    if isinstance(value, int) and re.fullmatch("00+", shown):  # 7, formatted to show as 007
        return str(value).zfill(len(shown))
    return "" if value is None else str(value)
