"""Read CSV-like text: work out its layout from the first rows, then let pandas parse it."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

import pandas as pd

from hgmf.data.options import Options, matching
from hgmf.data.tables import names
from hgmf.data.tables.cells import MISSING, decimal_mark, looks_numeric, to_number
from hgmf.data.tables.names import find_column, find_columns

Rows = list[list[str]]

_HEAD_LINES = 50
_HEAD_CELLS = 200  # of each row, for guessing
_COMMENT_MARKS = ("#", "!")
_HEADINGS = (*names.LEADING_ID_NAMES, *names.FEATURE_NAMES)


@dataclass(frozen=True)
class Layout:
    """How a text file holds its table.

    Attributes:
        options: The user's, with the delimiter and decimal mark settled.
        above: The rows before the header.
        header: The columns' names, if there are any.
        head: The first rows of data.
        skipped: The number of rows before those.
        quoting: Whether quotes enclose cells, as a constant of :mod:`csv`.
    """

    options: Options
    above: Rows
    header: list[str] | None
    head: Rows
    skipped: int
    quoting: int


def find_layout(file: IO[str], options: Options) -> Layout:
    """Look at a seekable file, opened with ``newline=""``. The options overrule what it suggests."""
    comments, lines = [], []
    for line in islice(file, options.skip_rows, None):
        marked = not lines and (
            line.lstrip('"').startswith(_COMMENT_MARKS) or (comments and not line.strip())
        )
        (comments if marked else lines).append(line)
        if len(lines) == _HEAD_LINES:
            break
    if not any(line.strip() for line in lines):  # ids such as #12 are no comments
        comments, lines = [], comments[:_HEAD_LINES]
    if not any(line.strip() for line in lines):
        raise ValueError("the file is empty")
    delimiter = options.delimiter or _guess_delimiter(lines)
    quoting = csv.QUOTE_NONE if delimiter == "\t" and _has_literal_quotes(file) else csv.QUOTE_MINIMAL
    above, rows = _split(comments, delimiter, quoting), _split(lines, delimiter, quoting)
    if above and options.header is not False and _is_commented_header(above[-1], rows):
        rows.insert(0, above.pop())
        rows[0] = rows[0][1:] if delimiter == " " and rows[0][0] == "#" else rows[0]
    start = _count_title_rows(rows)
    above, first = above + rows[:start], rows[start]
    body = [row for row in rows[start + 1 :] if any(row) and not _is_comment(row)]
    cells = [cell for row in [first, *body] for cell in row[:_HEAD_CELLS]]
    if delimiter == ",":  # there, "1,2" is as likely a list
        cells = [cell for cell in cells if not re.fullmatch(r"[1-9]\d*,\d", cell)]
    options = replace(options, delimiter=delimiter, decimal=options.decimal or decimal_mark(cells))
    header = _is_header(first, body, options, start > 0) if options.header is None else options.header
    skipped = options.skip_rows + len(above) + header
    if header:
        return Layout(options, above, _column_names(first, body), body, skipped, quoting)
    return Layout(options, above, None, [first, *body], skipped, quoting)


def read_delimited(file: IO[str], layout: Layout, verbatim: bool, rows: int | None) -> Iterator[pd.DataFrame]:
    """Parse the table, ``rows`` at a time or whole. With ``verbatim``, every cell stays as written."""
    options, head = layout.options, layout.head
    if not head:
        raise ValueError("the table has no rows")
    width = max(len(layout.header or ()), *map(len, head))
    header = layout.header or [str(i) for i in range(width - all(row[-1] == "" for row in head))]
    file.seek(0)
    chunks = pd.read_csv(
        file,
        sep=r"\s+" if options.delimiter == " " else options.delimiter,
        decimal=options.decimal or ".",
        skiprows=layout.skipped,
        header=None,
        names=range(width),
        converters=dict.fromkeys(range(width) if verbatim else _text_columns(header, layout), str.strip),
        keep_default_na=False,
        na_values=[*MISSING, *options.na_values],
        skipinitialspace=True,
        quoting=layout.quoting,
        iterator=True,
    )
    gaps = False
    with chunks:
        while (frame := _next_chunk(chunks, rows)) is not None:
            frame = _without_comments(frame)
            gaps |= (frame[len(header) - 1].isna() | frame[len(header) - 1].isin([""])).any()
            yield _name_columns(frame, header)
    if gaps:
        _check_short_rows(file, layout, len(header))


def _next_chunk(chunks: pd.io.parsers.TextFileReader, rows: int | None) -> pd.DataFrame | None:
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        try:
            return chunks.read(rows)
        except StopIteration:
            return None


def _split(lines: list[str], delimiter: str, quoting: int = csv.QUOTE_MINIMAL) -> Rows:
    lines = [line.strip() for line in lines] if delimiter == " " else lines
    csv.field_size_limit(1 << 30)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quoting=quoting)
    return [[cell.strip() for cell in row] for row in rows]


def _guess_delimiter(lines: list[str]) -> str:
    """Choose the mark that splits the most rows alike. At a tie, commas are decimal marks or prose."""

    def agreement(delimiter: str) -> int:
        widths = Counter(len(row) for row in _split(lines, delimiter, csv.QUOTE_NONE * (delimiter == "\t")))
        return max((count for width, count in widths.items() if width > 1), default=0)

    filled = [line for line in lines if line.strip()]
    scores = {mark: agreement(mark) for mark in "\t;|," if any(mark in line for line in filled[:10])}
    best = max(scores, key=scores.__getitem__) if any(scores.values()) else None
    cells = _split(filled[-1:], " ")[0]
    spaced = agreement(" ") >= max(1, len(filled) - 1) and (
        '" ' in filled[0] or any(map(looks_numeric, cells[1:]))
    )
    return " " if spaced and scores.get(best or "", 0) < agreement(" ") else best or ","


def _has_literal_quotes(file: IO[str]) -> bool:
    """A quote is left open, and yet no cell goes on to the next line."""
    file.seek(0)
    tabs = Counter((line.count("\t"), line.count('"') % 2) for line in file)
    usual = tabs.most_common(1)[0][0][0]
    unclosed = [count for count, odd in tabs if odd]
    return bool(unclosed) and all(count == usual for count in unclosed)


def _is_commented_header(comment: list[str], rows: Rows) -> bool:
    cells = comment[1:] if comment[:1] == ["#"] and len(comment) > len(rows[0]) else comment
    if len(cells) != len(rows[0]) or len(cells) < 2 or not cells[0].startswith(("#", *cells[:1])):
        return False
    words = not any(cell and looks_numeric(cell) for cell in cells[1:])
    data_follows = any(cell and looks_numeric(cell) for cell in rows[0])
    named = find_column(cells, _HEADINGS) is not None
    return words and comment[0][0] == "#" and not find_column(rows[0], _HEADINGS) and (data_follows or named)


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith(_COMMENT_MARKS) and len(row) == 1 and not row[0][1:].isalnum()


def _count_title_rows(rows: Rows) -> int:
    filled = [sum(map(bool, row)) for row in rows]
    for number, row in enumerate(rows[:10]):
        if find_column(row[:2], _HEADINGS) and filled[number] > max(filled[:number], default=0) + 1:
            return number
    # Above numbers, a row of empty cells is an absent sample; above a header, it is padding.
    numbers_only = all(looks_numeric(cell) for row in rows[:10] for cell in row[:_HEAD_CELLS])
    for number, row in enumerate(rows):
        lone = filled[number] == 1 and max(filled) > 1 and not looks_numeric(next(filter(None, row)))
        if row and (filled[number] or numbers_only) and not (lone and (row[0] or max(filled) > 2)):
            return number
    raise ValueError("no header or data in the first rows; set skip_rows")


def _is_header(first: list[str], body: Rows, options: Options, after_title: bool) -> bool:
    """A header names a role, has words above numbers, or is the numbering that pandas gives."""
    if find_column(first, (*_HEADINGS, *names.LABEL_NAMES)):
        return True
    below = [[row[i] for row in body if len(row) == len(first)] for i in range(min(len(first), _HEAD_CELLS))]
    words = [i for i in range(len(below)) if not looks_numeric(first[i])]
    if len(first) == 1:  # S1 above S2 is an id, and no name
        return bool(words) and not any(
            re.sub(r"\d", "0", first[0]) == re.sub(r"\d", "0", c) != c for c in below[0][:1]
        )
    if (
        any(all(map(looks_numeric, below[i])) for i in words)
        or all(i in words or not first[i] for i in range(len(below)))
        and words
    ):
        return True
    if _is_numbering(first, body, options):
        return True
    if not first[0]:
        return not all(looks_numeric(row[0]) for row in body)
    if any(first[i] in below[i] for i in words) or not (words or after_title):
        return False
    raise ValueError(
        f"cannot tell whether the row that begins {', '.join(first[:3])} is a header or data; "
        "add a header, or set header or skip_rows"
    )


def _is_numbering(first: list[str], body: Rows, options: Options) -> bool:
    """pandas counts unnamed columns from 0, afresh for each frame that was joined; "0,1" may as well be data."""
    indexed = not (first[0] and looks_numeric(first[0]))
    counts = [int(cell) if cell.isdecimal() else -2 for cell in first[indexed:]]
    if not counts or not all(count in (0, last + 1) for last, count in zip([-1, *counts], counts)):
        return False
    fractions = any(
        (to_number(cell, options.decimal or ".") or 0) % 1 > 0 for row in body for cell in row[:3]
    )
    one_run = counts[-1] == len(counts) - 1
    return (one_run and (len(counts) > 2 or not first[0])) or (
        fractions and not indexed and counts[:2] == [0, 1]
    )


def _column_names(first: list[str], body: Rows) -> list[str]:
    header = [first[0].lstrip("# ") or first[0], *first[1:]]
    while len(header) > 1 and not header[-1]:
        header.pop()
    # R's write.table leaves out the name of the column of row names.
    shifted = all(len(row) == len(first) + 1 for row in body) and any(row[-1] for row in body)
    header = ["", *header] if shifted and body and not _ends_in_extra_cell(header, body) else header
    if len(header) > 2 and header[-1] == "0" and header[-2] == str(len(header) - 2 - (header[0] == "")):
        header[-1] = "label"  # pandas wrote the features, and then the labels
    return [header[0] or "Unnamed: 0", *header[1:]]


def _ends_in_extra_cell(header: list[str], body: Rows) -> bool:
    """Under an id's name, a cell too many is a fault, unless the rows begin with R's row numbers."""
    return find_column(header[:1], _HEADINGS) is not None and not all(
        row[0].isdecimal() and row[0][0] != "0" for row in body
    )


def _text_columns(header: list[str], layout: Layout) -> set[int]:
    """The columns in which 007 must not become 7."""
    options = layout.options
    fitted = [column for entry in (options.schema or {}).values() for column in entry.get("categorical", ())]
    asked = [*options.targets, options.id, options.split, options.group, options.domain, *fitted]
    asked += [*options.fitted_columns("text", "image"), *options.text, *options.image, *options.categorical]
    roles = (*names.ID_NAMES, *names.SUBJECT_NAMES, *names.LABEL_NAMES, *names.META_ROLES, "y")
    chosen = {*matching(header, filter(None, asked)), *find_columns(header, roles)}
    padded = {
        i for row in layout.head for i, cell in enumerate(row[:_HEAD_CELLS]) if re.fullmatch(r"0\d+", cell)
    }
    fraction = any(not cell[0].isdecimal() and looks_numeric(cell[0]) and cell[0] for cell in layout.head)
    return padded | {
        i for i, name in enumerate(header) if name in chosen or (i == 0 and layout.header and not fraction)
    }


def _without_comments(frame: pd.DataFrame) -> pd.DataFrame:
    if frame[0].dtype.kind != "O" or frame.shape[1] == 1:
        return frame.reset_index(drop=True) if frame.index[:1].any() else frame
    marked = [
        row for row, cell in zip(frame.index, frame[0].tolist()) if str(cell).startswith(_COMMENT_MARKS)
    ]
    rest = frame.loc[marked].iloc[:, 1:] if marked else None
    if rest is not None:
        alone = (rest.isna() | rest.isin([""])).all(axis=1)
        frame = frame.drop(index=[row for row in alone.index[alone] if _is_comment([frame.at[row, 0]])])
    frame.index = pd.RangeIndex(len(frame))
    return frame


def _check_short_rows(file: IO[str], layout: Layout, width: int) -> None:
    """pandas pads a short row with gaps, which would hide a lost cell or a truncated file."""
    delimiter = layout.options.delimiter or ","
    file.seek(0)
    if all(line.count(delimiter) == width - 1 for line in islice(file, layout.skipped, None)):
        return  # parsing again is slow
    file.seek(0)
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, quoting=layout.quoting)
    for row in islice(reader, layout.skipped, None):
        if len(row) < width and any(cell.strip() for cell in row) and not _is_comment(row):
            raise ValueError(
                f"line {reader.line_num} has {len(row)} cells where {width} are expected: {row[0]!r:.40}"
            )


def _name_columns(frame: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    for position in [i for i in range(frame.shape[1]) if i >= len(header) or not header[i]]:
        filled = frame[position].notna() & frame[position].ne("")
        if not filled.any():
            del frame[position]
        elif position >= len(header):
            raise ValueError(
                f"column {position + 1} has no name, but data row {filled.argmax() + 1} has a value in it; "
                "look for an unquoted delimiter, or set skip_rows if the header is further down"
            )
    frame.columns = pd.Index([header[i] or f"Unnamed: {i}" for i in frame.columns], dtype=object)
    return frame
