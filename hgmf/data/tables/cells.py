"""Interpret the cells of a column that did not parse as plain numbers."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.options import Options, matching
from hgmf.data.schema import name_some
from hypergraph.samples.conversion import as_text

_BLANKS = ("", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "?", "\\N")
MISSING = (*_BLANKS, "[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Discrepancy]")
# These can be real categories, so they mean "missing" only among numbers.
_MISSING_NUMBER = re.compile(
    r"n/?a|n\.a\.|#n/a|<na>|nan|null|none|missing|unknown|not [a-z]+|\[[a-z ]+\]|\\n|[?.–—]?|'?--?"
)
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[,'’ \xa0\u202f])(\d{2,3}(?P=mark))*\d{3}(\.\d*)?")
_SWAP_MARKS = str.maketrans(",.", ".,")
_FORMATTED_NUMBER = re.compile(r"[-+−(<>$€£¥'=\"\s]*[.,]?\d[\d.,'’\s]*(e[+-]?\d+)?[-)%$€£\"\s]*", re.I)
_NUMBERED_DATE = r"(\d\d?)([-/.])(\d\d?)\2(?:\d{4}|\d\d)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WORDED_DATE = rf"\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
_DATE = re.compile(
    rf"(?:{_NUMBERED_DATE}|{_WORDED_DATE}|\d{{4}}[-/.]\d\d?[-/.]\d\d?)(?:,?[T ]\d\d?:\d\d.*)?", re.I
)
_MOST_NUMBERED_CLASSES = 20
_CELLS_TRIED = 1000


def tidy(word: str) -> str:
    """Drop outer spaces, and spell accents one way."""
    return unicodedata.normalize("NFC", word.strip())


def to_number(cell: str, decimal: str = ".") -> float | None:
    """Return the cell's number, NaN if it is a spelling of "missing", and None otherwise."""
    word = cell.strip().lower()
    if _MISSING_NUMBER.fullmatch(word):
        return np.nan
    if word in ("true", "false"):
        return float(word == "true")
    word = (word.translate(_SWAP_MARKS) if decimal == "," else word).replace("−", "-")
    if grouped := _GROUPED.fullmatch(word):
        word = word.replace(grouped["mark"], "")
    return float(word) if _NUMBER.fullmatch(word) else None


def looks_numeric(cell: str) -> bool:
    """Whether the cell is meant as a number or a gap, even in a form such as "$1,200" that is refused."""
    return to_number(cell) is not None or bool(_FORMATTED_NUMBER.fullmatch(cell))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark that some cell can only be read with, as 0,5 or 1,234.5 can and 1,234 cannot."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    for mark, other in (".,", ",."):
        if any(to_number(cell, other) is None and to_number(cell, mark) is not None for cell in marked):
            return mark
    return None


def as_words(column: pd.Series, options: Options) -> pd.Series:
    """Return the cells as tidy text, with None for the spellings of "missing"."""
    codes, cells = pd.factorize(column)
    missing = {*MISSING, "'--", *options.na_values}
    tidied = map(tidy, as_text(pd.Series(cells)))
    words = np.array([*(None if word in missing else word for word in tidied), None], dtype=object)
    return pd.Series(words[codes], column.index, dtype=object, name=column.name)


def as_numbers(words: pd.Series, options: Options) -> pd.Series | None:
    """Return the result of :func:`as_words` as numbers, or None if it holds words.

    Raises:
        ValueError: If it is mostly numbers but not all. Reading it as categories would hide the fault.
    """
    codes, cells = pd.factorize(words)
    if len(cells) and not any(map(looks_numeric, cells[:_CELLS_TRIED])):
        return None
    proven = options.decimal or ("." if decimal_mark(cells) == "." else None)
    numbers = [to_number(cell, proven or ".") if proven or "," not in cell else None for cell in cells]
    failed = np.array([number is None for number in numbers], dtype=bool)
    values = np.array([*numbers, None], dtype=float)
    if not failed.any():
        return pd.Series(values[codes], words.index, name=words.name)
    wordy = ~np.array([looks_numeric(cell) for cell in cells])
    numeric = np.isfinite(values[:-1]) | (failed & ~wordy)
    counts = np.bincount(codes[codes >= 0], minlength=len(cells))
    measured = numeric.sum() > wordy.sum() and (numeric.sum() > 10 or (values % 1 > 0).any())
    if counts[numeric].sum() < counts[wordy].sum() and not measured:
        return None
    row = int(np.argmax(codes == failed.argmax()))
    where = f"data row {row + 1}" if isinstance(words.index, pd.RangeIndex) else f"id {words.index[row]!r}"
    cell = words.iloc[row]
    remedy = "decimal" if to_number(cell, ",") or to_number(cell) else "na_values, categorical or ignore"
    raise ValueError(
        f"column {words.name!r}, {where}: {cell!r} is not a plain number; correct it, or set {remedy}"
    )


def as_dates(words: pd.Series, options: Options, decided: dict[str, Any]) -> pd.Series | None:
    """Return the result of :func:`as_words` as datetime64, or None if it holds no dates.

    Whether days come before months is put in ``decided``, where the dates show it.
    """
    codes, cells = pd.factorize(words)
    if not all(_DATE.fullmatch(cell) or _MISSING_NUMBER.fullmatch(cell.lower()) for cell in cells):
        return None
    codes, cells = pd.factorize(words.where(words.isin(list(filter(_DATE.fullmatch, cells)))))
    if not len(cells):
        return None
    parts = pd.Series(cells).str.extract(f"^{_NUMBERED_DATE}").dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)
    day_first = options.day_first
    if (first > 12).any() != (second > 12).any():
        day_first = decided["day_first"] = bool((first > 12).any())
    elif (first > 12).any():
        raise ValueError(f"column {words.name!r} has both day/month and month/day dates: write them one way")
    elif (parts[1] == ".").any() and day_first is None:
        day_first = True
    day_first = decided.get("day_first") if day_first is None else day_first
    if day_first is None and (first != second).any():
        unclear = cells[(first != second).idxmax()]
        raise ValueError(f"column {words.name!r}: {unclear!r} may be day/month or month/day; set day_first")
    dates = pd.to_datetime(
        cells, format="mixed", dayfirst=bool(day_first and len(parts)), utc=True, errors="coerce"
    )
    if dates.hasnans:
        wrong = cells[dates.isna()][0]
        raise ValueError(f"column {words.name!r}: {wrong!r} is no date; correct it, or set na_values")
    return pd.Series(dates.tz_localize(None).take(codes, fill_value=pd.NaT), words.index, name=words.name)


def as_values(column: pd.Series, options: Options, decided: dict[str, Any]) -> pd.Series:
    """Return the cells as dates or numbers if they all are, and otherwise as words."""
    if column.dtype.kind in "biufM":
        return column
    words = as_words(column, options)
    values = as_dates(words, options, decided)
    values = as_numbers(words, options) if values is None else values
    return words if values is None else values


def as_labels(column: pd.Series, options: Options) -> pd.Series:
    """Return labels as numbers if they all are, and otherwise as written: "01" and "True" stay text."""
    if pd.api.types.is_numeric_dtype(column):
        labels = column.astype(float) if column.hasnans else column
    else:
        labels = as_words(column, options)
        distinct = labels.dropna().unique()
        many = len(distinct) > _MOST_NUMBERED_CLASSES
        codes = re.compile(r"0\d+" if many else r"0\d+|true|false|none|unknown|not .*|-", re.I)
        numeric = many or all(to_number(word, options.decimal or ".") is not None for word in distinct)
        coded = any(map(codes.fullmatch, distinct))
        if numeric and not coded and (numbers := as_numbers(labels, options)) is not None:
            labels = numbers
        elif not matching([str(column.name)], options.categorical):
            _check_spelling(pd.Series(distinct, dtype=object))
        labels = labels.mask(labels.isna())  # NaN, as for numbers
    whole = labels.dtype.kind == "f" and bool(((labels % 1 == 0) & (labels.abs() < 2**53)).all())
    return labels.astype(np.int64) if whole else labels


def _check_spelling(classes: pd.Series) -> None:
    alike = classes[classes.str.normalize("NFKC").str.casefold().str.rstrip(".").duplicated(keep=False)]
    if len(alike):
        raise ValueError(
            f"the labels {name_some(alike)} differ only in spelling; "
            "make them alike, or declare the column categorical if they are different classes"
        )


def holds_objects(column: pd.Series) -> bool:
    """Whether the cells are arrays or bytes, as in Parquet and JSON."""
    cells = column.to_numpy() if column.dtype == object else ()
    first = next((cell for cell in cells if pd.isna(cell) is not True), None)
    return isinstance(first, np.ndarray | bytes)
