"""Work out from its first rows how a text file holds its table."""

import csv
import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

from hgmf.data.options import Options
from hgmf.data.tables.cells import decimal_mark, looks_numeric, to_number
from hgmf.data.tables.names import FEATURE_NAMES, LABEL_NAMES, LEADING_ID_NAMES, find_column

Rows = list[list[str]]

HEAD_CELLS = 200  # of each row, for guessing
COMMENT_MARKS = ("#", "!")
_HEAD_LINES = 50
_HEADINGS = (*LEADING_ID_NAMES, *FEATURE_NAMES)
_LONGEST_CELL = 1 << 30


@dataclass(frozen=True)
class Layout:
    """How a text file holds its table.

    Attributes:
        options: The user's, with the delimiter and the decimal mark settled.
        above: The comments and titles before the table.
        header: The columns' names, if there are any.
        head: The first rows of data.
        quoting: Whether quotes enclose cells, as a constant of :mod:`csv`.
    """

    options: Options
    above: Rows
    header: list[str] | None
    head: Rows
    quoting: int

    @property
    def skipped(self) -> int:
        """The number of rows before the data."""
        return self.options.skip_rows + len(self.above) + (self.header is not None)


def find_layout(file: IO[str], options: Options) -> Layout:
    """Look at a seekable file, opened with ``newline=""``. The options overrule what it suggests."""
    comments, lines = _first_lines(file, options.skip_rows)
    delimiter = options.delimiter or _guess_delimiter(lines)
    quoting = csv.QUOTE_NONE if delimiter == "\t" and _has_literal_quotes(file) else csv.QUOTE_MINIMAL
    above, rows = _split(comments, delimiter, quoting), _split(lines, delimiter, quoting)
    if above and options.header is not False and (header := _commented_header(above[-1], rows[0])):
        above, rows = above[:-1], [header, *rows]
    start = _count_title_rows(rows)
    above, first = above + rows[:start], rows[start]
    body = [row for row in rows[start + 1 :] if any(row) and not is_comment(row, len(first))]

    cells = [cell for row in [first, *body] for cell in row[:HEAD_CELLS]]
    if delimiter == ",":  # there, "1,2" is as likely a list
        cells = [cell for cell in cells if not re.fullmatch(r"[1-9]\d*,\d", cell)]
    options = replace(options, delimiter=delimiter, decimal=options.decimal or decimal_mark(cells))
    if _is_header(first, body, options, start > 0) if options.header is None else options.header:
        return Layout(options, above, _column_names(first, body), body, quoting)
    return Layout(options, above, None, [first, *body], quoting)


def is_comment(row: list[str], width: int) -> bool:
    """Whether a row below the header is a comment. An id such as #12 is none."""
    marked = row[0].startswith(COMMENT_MARKS) and not re.fullmatch(r"#[\da-fA-F]+", row[0])
    return marked and len(row) < width and (len(row) == 1 or row[0].startswith("# "))


def _first_lines(file: IO[str], skipped: int) -> tuple[list[str], list[str]]:
    """Return the comments at the top, however many, and the next few lines."""
    comments: list[str] = []
    lines: list[str] = []
    for line in islice(file, skipped, None):
        is_marked = line.lstrip('"').startswith(COMMENT_MARKS) or (comments and not line.strip())
        (comments if is_marked and not lines else lines).append(line)
        if len(lines) == _HEAD_LINES:
            break
    if not lines:  # then the marks belong to the ids
        comments, lines = [], comments[:_HEAD_LINES]
    if not any(line.strip() for line in lines):
        raise ValueError("the file is empty")
    return comments, lines


def _split(lines: list[str], delimiter: str, quoting: int = csv.QUOTE_MINIMAL) -> Rows:
    lines = [line.strip() for line in lines] if delimiter == " " else lines
    csv.field_size_limit(_LONGEST_CELL)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quoting=quoting)  # type: ignore[arg-type]
    return [[cell.strip() for cell in row] for row in rows]


def _guess_delimiter(lines: list[str]) -> str:
    """Choose the mark that splits the most rows alike. At a tie, commas are decimal marks or prose."""

    def agreement(mark: str) -> int:
        rows = _split(lines, mark, csv.QUOTE_NONE if mark == "\t" else csv.QUOTE_MINIMAL)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    filled = [line for line in lines if line.strip()]
    scores = {mark: agreement(mark) for mark in "\t;|," if any(mark in line for line in filled[:10])}
    if any(scores.values()) and max(scores.values()) >= len(filled) / 2:
        return max(scores, key=scores.__getitem__)
    spaced = '" "' in filled[0] or any(map(looks_numeric, filled[-1].split()[1:]))
    scores[" "] = agreement(" ") if spaced else 0
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _has_literal_quotes(file: IO[str]) -> bool:
    """A quote is left open, and yet no cell goes on to the next line."""
    file.seek(0)
    shapes = Counter((line.count("\t"), '"' in line and line.count('"') % 2) for line in file)
    (usual, _), _ = shapes.most_common(1)[0]
    return {tabs for tabs, unclosed in shapes if unclosed} == {usual}


def _commented_header(comment: list[str], below: list[str]) -> list[str] | None:
    """Return the names in the last comment, if the table has no other header."""
    cells = comment[1:] if comment[:1] == ["#"] and len(comment) > len(below) else comment
    if len(cells) != len(below) or len(cells) < 2 or not comment[0].startswith("#"):
        return None
    if any(map(_is_number, cells)) or find_column(below, _HEADINGS):
        return None
    return cells if any(map(_is_number, below)) or find_column(cells, _HEADINGS) else None


def _is_number(cell: str) -> bool:
    return bool(cell) and looks_numeric(cell)


def _count_title_rows(rows: Rows) -> int:
    filled = [[cell for cell in row if cell] for row in rows]
    sizes = list(map(len, filled))
    for number, row in enumerate(rows[:10]):
        if find_column(row[:2], _HEADINGS) and sizes[number] > max(sizes[:number], default=0) + 1:
            return number
    # Above numbers, a row of empty cells is an absent sample; above a header, it is padding.
    numbers_only = all(looks_numeric(cell) for row in rows[:10] for cell in row[:HEAD_CELLS])
    for number, row in enumerate(rows):
        lone_word = sizes[number] == 1 < max(sizes) and not looks_numeric(filled[number][0])
        title = lone_word and (row[0] or max(sizes) > 2)
        if row and (sizes[number] or numbers_only) and not title:
            return number
    raise ValueError("no header or data in the first rows; set skip_rows")


def _is_header(first: list[str], body: Rows, options: Options, after_title: bool) -> bool:
    """A header names a role, has a word above numbers, is all words, or is pandas' numbering."""
    top = first[:HEAD_CELLS]
    alike = [row for row in body if len(row) == len(first)]
    below = {i: [row[i] for row in alike] for i, cell in enumerate(top) if not looks_numeric(cell)}
    has_numbers = any(map(_is_number, top))
    if has_numbers and any(top[i] in cells for i, cells in below.items()):  # its words are categories
        return False
    if find_column(first, (*_HEADINGS, *LABEL_NAMES)):
        return True
    if len(first) == 1 and below and re.search(r"\d", first[0]):  # S1 above S2 is an id, and no name
        return any(re.sub(r"\d+", "", row[0]) != re.sub(r"\d+", "", first[0]) for row in body[:1])
    if below and (not has_numbers or any(all(map(looks_numeric, cells)) for cells in below.values())):
        return True
    if _is_numbering(first, body, options):
        return True
    if not first[0]:
        return not all(looks_numeric(row[0]) for row in body)
    if not (below or after_title):
        return False
    raise ValueError(
        f"cannot tell whether the row that begins {', '.join(first[:3])} is a header or data; "
        "add a header, or set header or skip_rows"
    )


def _is_numbering(first: list[str], body: Rows, options: Options) -> bool:
    """pandas counts unnamed columns from 0, afresh for each frame that was joined. "0,1" may be data."""
    cells = first if _is_number(first[0]) else first[1:]
    if not cells or not all(cell.isdecimal() for cell in cells):
        return False
    counts = list(map(int, cells))
    if counts == list(range(len(counts))) and (len(counts) > 2 or not first[0]):
        return True
    runs = counts[:2] == [0, 1] and all(count in (0, last + 1) for last, count in zip(counts, counts[1:]))
    numbers = (to_number(cell, options.decimal or ".") or 0 for row in body for cell in row[:3])
    largest = len(counts) if counts[:3] == [0, 1, 2] and counts.count(0) == 2 else math.inf
    return runs and any(number % 1 > 0 or abs(number) > largest for number in numbers)


def _column_names(first: list[str], body: Rows) -> list[str]:
    header = [first[0].lstrip("# ") or first[0], *first[1:]]
    while len(header) > 1 and not header[-1]:
        header.pop()
    # R's write.table leaves out the name of the column of row names.
    if all(len(row) == len(first) + 1 for row in body) and any(row[-1] for row in body):
        numbered = all(re.fullmatch(r"[1-9]\d*", row[0]) for row in body)
        header = ["", *header] if numbered or not find_column(header[:1], LEADING_ID_NAMES) else header
    counted = [name for name in header if name]
    if len(counted) > 2 and counted == [*map(str, range(len(counted) - 1)), "0"]:
        header[-1] = "label"  # pandas wrote the features, and then the labels
    return header
