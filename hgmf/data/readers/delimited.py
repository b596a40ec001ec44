"""Read CSV-like text: work out its layout from the first rows, then let pandas parse it."""

import csv
import re
import warnings
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import IO

import numpy as np
import pandas as pd

from hgmf.data.options import Options
from hgmf.data.readers.cells import MISSING, looks_numeric, to_number
from hgmf.data.readers.roles import FEATURE_NAMES, LEADING_ID_NAMES, find_column, plain

Rows = list[list[str]]

_HEAD_LINES = 50
_HEAD_CELLS = 200  # of each row, for guessing the decimal mark
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def read_delimited(
    file: IO[str], options: Options, keep_as_text: Callable[[list[str]], list[str]]
) -> tuple[pd.DataFrame, Options]:
    """Parse a seekable text file.

    Args:
        file: The text, opened with ``newline=""``.
        options: Settings that overrule what the file suggests.
        keep_as_text: Given the header, returns the columns whose cells must stay as written.

    Returns:
        The frame, whose columns are a RangeIndex if it has no header, and the options as they were settled.
    """
    lines = list(islice(file, options.skip_rows, options.skip_rows + _HEAD_LINES))
    if not any(line.strip() for line in lines):
        raise ValueError("the file is empty")
    delimiter = options.delimiter or _guess_delimiter(lines)
    rows = _split(lines, delimiter)
    start = _count_title_rows(rows)
    first, body = rows[start], [row for row in rows[start + 1 :] if any(row)]
    decimal = options.decimal or _guess_decimal([first, *body], delimiter)
    header = _is_header(first, body, decimal, start > 0) if options.header is None else options.header
    names = _column_names(first, body) if header else []
    width = max(len(names), *(len(row) for row in [first, *body]))
    verbatim = set(keep_as_text(names)) if header else set()
    skipped = options.skip_rows + start + header
    file.seek(0)
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            file,
            sep=r"\s+" if delimiter == " " else delimiter,
            decimal=decimal,
            skiprows=skipped,
            header=None,
            names=range(width),
            converters={position: str.strip for position, name in enumerate(names) if name in verbatim},
            keep_default_na=False,
            na_values=[*MISSING, *options.na_values],
            skipinitialspace=True,
        )
    if not header:
        names = [""] * (width - all(row[-1:] == [""] for row in [first, *body]))
    if frame[len(names) - 1].isna().any() or frame[len(names) - 1].eq("").any():
        _check_short_rows(file, delimiter, skipped, len(names), len(frame) * (width - 1))
    frame = _name_columns(frame, names, header)
    return frame, replace(options, delimiter=delimiter, decimal=decimal)


def _split(lines: list[str], delimiter: str) -> Rows:
    lines = [line.strip() for line in lines] if delimiter == " " else lines
    return [[c.strip() for c in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]


def _guess_delimiter(lines: list[str]) -> str:
    """Choose the mark that splits the most rows alike. At a tie, commas are decimal marks or prose."""

    def agreement(delimiter: str) -> int:
        widths = Counter(len(row) for row in _split(lines, delimiter) if len(row) > 1)
        return max(widths.values(), default=0)

    filled = [line for line in lines if line.strip()]
    scores = {mark: agreement(mark) for mark in "\t;|," if any(mark in line for line in filled[:10])}
    if scores and max(scores.values()) > 0:
        return max(scores, key=lambda mark: scores[mark])
    words = filled[-1].split()[1:]
    return " " if words and all(map(looks_numeric, words)) else ","


def _count_title_rows(rows: Rows) -> int:
    filled = [sum(map(bool, row)) for row in rows]
    for number, row in enumerate(rows[:10]):
        if find_column(row[:2], LEADING_ID_NAMES) and filled[number] > max(filled[:number], default=0) + 1:
            return number
    # Above numbers, a row of empty cells is an absent sample; above a header, it is padding.
    numbers_only = all(looks_numeric(cell) for row in rows[:10] for cell in row[:_HEAD_CELLS])
    for number, row in enumerate(rows):
        if not row or not (filled[number] or numbers_only):
            continue
        comment = row[0].startswith("#") and len(row) != len(rows[-1]) and not looks_numeric(row[0])
        lone = filled[number] == 1 and not looks_numeric(row[0]) and max(filled) > 1
        if not (comment or lone):
            return number
    raise ValueError("no header or data in the first rows; set skip_rows")


def _guess_decimal(rows: Rows, delimiter: str) -> str:
    """Commas are decimal marks if some cell cannot be a number with thousands, as 1,234 can."""
    cells = [cell for row in rows for cell in row[:_HEAD_CELLS]]
    commas = [cell for cell in cells if "," in cell and to_number(cell, ",") is not None]
    points = any("." in cell and np.isfinite(to_number(cell) or np.nan) for cell in cells)
    return "," if delimiter != "," and not points and not all(map(_THOUSANDS.fullmatch, commas)) else "."


def _is_header(first: list[str], body: Rows, decimal: str, after_title: bool) -> bool:
    if not all(map(looks_numeric, first[1:])) or plain(first[0]) in (*LEADING_ID_NAMES, *FEATURE_NAMES):
        return True
    counting = [str(i) for i in range(len(first))]
    if first == counting:  # pandas numbers unnamed columns, but "0,1" may as well be data
        return len(first) > 2 or any((to_number(cell, decimal) or 0) % 1 > 0 for row in body for cell in row)
    if len(first) > 1 and first[1:] == counting[:-1] and not (first[0] and looks_numeric(first[0])):
        return not first[0] or len(first) > 3
    if not first[0]:
        return not all(looks_numeric(row[0]) for row in body)
    if looks_numeric(first[0]) and not after_title:
        return False
    if len(first) == 1:
        return not looks_numeric(first[0])
    raise ValueError(
        f"cannot tell whether the row that begins {', '.join(first[:3])} is a header or data; "
        "add a header, or set header or skip_rows"
    )


def _column_names(first: list[str], body: Rows) -> list[str]:
    names = [first[0].lstrip("# ") or first[0], *first[1:]]
    while len(names) > 1 and not names[-1]:
        names.pop()
    # R's write.table leaves out the name of the column of row names.
    shifted = all(len(row) == len(first) + 1 for row in body) and any(row[-1] for row in body)
    return ["", *names] if shifted and plain(names[0]) not in LEADING_ID_NAMES else names


def _check_short_rows(file: IO[str], delimiter: str, skipped: int, width: int, expected: int) -> None:
    """pandas pads a short row with gaps, which would hide a lost cell or a truncated file.

    Parsing again is slow, so it is done only if the file lacks the ``expected`` number of delimiters.
    """
    file.seek(0)
    deque(islice(file, skipped), maxlen=0)
    if sum(chunk.count(delimiter) for chunk in iter(lambda: file.read(1 << 18), "")) == expected:
        return
    file.seek(0)
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    for row in islice(reader, skipped, None):
        if len(row) < width and any(cell.strip() for cell in row):
            raise ValueError(
                f"line {reader.line_num} has {len(row)} cells where {width} are expected: {row[0]!r:.40}"
            )


def _name_columns(frame: pd.DataFrame, names: list[str], header: bool) -> pd.DataFrame:
    for position in range(frame.shape[1]):
        if position < len(names) and (names[position] or position == 0 or not header):
            continue
        filled = frame[position].notna() & frame[position].ne("")
        if filled.any():
            raise ValueError(
                f"column {position + 1} has no name, but data row {filled.argmax() + 1} has a value in it; "
                "look for an unquoted delimiter, or set skip_rows if the header is further down"
            )
        del frame[position]
    frame.columns = pd.Index([names[i] for i in frame.columns]) if header else pd.RangeIndex(frame.shape[1])
    return frame
