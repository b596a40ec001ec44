"""Let pandas parse CSV-like text, and catch what it would pass over."""

import csv
import re
import warnings
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import IO

import numpy as np
import pandas as pd

from hgmf.data.options import matching
from hgmf.data.readers.layout import COMMENT_MARKS, HEAD_CELLS, Layout, is_comment
from hgmf.data.tables.cells import MISSING
from hgmf.data.tables.names import ID_NAMES, LABEL_NAMES, META_ROLES, SUBJECT_NAMES, find_columns

_MANY_COLUMNS = 2000  # beyond, a list of gaps per column slows pandas, and an id spelt NA counts as blank


def read_delimited(file: IO[str], layout: Layout, verbatim: bool, rows: int | None) -> Iterator[pd.DataFrame]:
    """Parse the table, whole or ``rows`` at a time. With ``verbatim``, every cell stays as written."""
    options, head = layout.options, layout.head
    if not head:
        raise ValueError("the table has no rows")
    width = max(len(layout.header or ()), *map(len, head))
    header = layout.header or [str(i) for i in range(width - all(row[-1] == "" for row in head))]
    text = set(range(width)) if verbatim else _text_columns(header, layout)
    missing = [*MISSING, *options.na_values]
    file.seek(0)
    parser = pd.read_csv(
        file,
        sep=r"\s+" if options.delimiter == " " else options.delimiter,
        decimal=options.decimal or ".",
        skiprows=layout.skipped,
        header=None,
        names=range(width),
        dtype=dict.fromkeys(text, object),
        keep_default_na=False,
        na_values=missing if width > _MANY_COLUMNS else {i: missing for i in range(width) if i not in text},
        skipinitialspace=True,
        quoting=layout.quoting,
        iterator=True,
    )
    ends_in_gaps, delimiters = False, 0
    with parser:
        while (frame := _next_chunk(parser, rows)) is not None:
            frame = _without_comments(frame)
            ends_in_gaps |= not _is_filled(frame[len(header) - 1]).all()
            delimiters += len(frame) * (width - 1)
            yield _name_columns(frame, header)
    if ends_in_gaps:
        _check_short_rows(file, layout, len(header), delimiters)


def _next_chunk(parser: pd.io.parsers.TextFileReader, rows: int | None) -> pd.DataFrame | None:
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        try:
            return parser.read(rows)
        except StopIteration:
            return None


def _is_filled(cells: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
    return cells.notna() & cells.ne("")


def _text_columns(header: list[str], layout: Layout) -> set[int]:
    """The columns in which 007 must not become 7."""
    options = layout.options
    fitted = [column for entry in (options.schema or {}).values() for column in entry.get("categorical", ())]
    asked = [*options.targets, options.id, options.split, options.group, options.domain, *fitted]
    asked += [*options.fitted_columns("text", "image"), *options.text, *options.image, *options.categorical]
    named = set(matching(header, filter(None, asked)))
    named.update(find_columns(header, (*ID_NAMES, *SUBJECT_NAMES, *LABEL_NAMES, *META_ROLES, "y")))
    fractions = any(re.fullmatch(r"-?\d+[.,]\d+", row[0]) for row in layout.head)
    first = {0} if layout.header and not fractions else set()
    cells = ((i, cell) for row in layout.head for i, cell in enumerate(row[:HEAD_CELLS]))
    padded = {i for i, cell in cells if cell[:1] == "0" and cell[1:].isdecimal()}
    return first | padded | {i for i, name in enumerate(header) if name in named}


def _without_comments(frame: pd.DataFrame) -> pd.DataFrame:
    """Comments are found after parsing, since a quoted cell may have a line that begins like one."""
    firsts = frame[0].to_numpy().astype("U1") if frame[0].dtype.kind == "O" else []
    if len(rows := np.flatnonzero(np.isin(firsts, COMMENT_MARKS))):
        marked = frame.iloc[rows]
        comments = [
            label
            for label, row in marked.iterrows()
            if is_comment(row[_is_filled(row)].tolist(), frame.shape[1])
        ]
        frame = frame.drop(index=comments) if comments else frame
    frame.index = pd.RangeIndex(len(frame))
    return frame


def _check_short_rows(file: IO[str], layout: Layout, width: int, expected: int) -> None:
    """pandas pads a short row with gaps, which would hide a lost cell or a truncated file.

    Parsing again is slow, so it is done only if the file lacks the ``expected`` number of delimiters.
    """
    delimiter = layout.options.delimiter or ","
    file.seek(0)
    deque(islice(file, layout.skipped), maxlen=0)
    if sum(chunk.count(delimiter) for chunk in iter(lambda: file.read(1 << 18), "")) == expected:
        return
    file.seek(0)
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, quoting=layout.quoting)  # type: ignore[arg-type]
    for row in islice(reader, layout.skipped, None):
        if len(row) < width and any(cell.strip() for cell in row) and not is_comment(row, width):
            raise ValueError(
                f"line {reader.line_num} has {len(row)} cells where {width} are expected: {row[0]!r:.40}"
            )


def _name_columns(frame: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    for position in [i for i in range(frame.shape[1]) if i >= len(header) or not header[i]]:
        filled = _is_filled(frame[position])
        if not filled.any():
            del frame[position]
        elif position >= len(header):
            raise ValueError(
                f"column {position + 1} has no name, but data row {filled.argmax() + 1} has a value in it; "
                "look for an unquoted delimiter, or set skip_rows if the header is further down"
            )
    frame.columns = pd.Index([header[i] or f"Unnamed: {i}" for i in frame.columns], dtype=object)
    return frame
