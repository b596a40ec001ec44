"""Interpret the cells of a column that did not parse as plain numbers."""

import re
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.options import Options, matching
from hgmf.data.schema import name_some
from hypergraph.samples.conversion import as_text

MISSING = ("", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "?", "\\N")
# These can be real categories, so they mean "missing" only among numbers.
_MISSING_NUMBER = {*(word.lower() for word in MISSING), "none", "missing", "n.a.", ".", "-", "--", "–", "—"}
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII)
_NO_DATE = r"(?!\d\d?\.\d\d?\.(\d\d|\d{4})$)"
_FORMATTED_NUMBER = re.compile(
    _NO_DATE + r"[-+−(<>$€£¥'=\"\s]*[.,]?\d[\d.,'’\s]*(e[+-]?\d+)?[-)%$€£\"\s]*", re.I
)
_MOST_NUMBERED_CLASSES = 20


def to_number(cell: Any, decimal: str = ".") -> float | None:
    """Return the cell's number, NaN if it is a spelling of "missing", and None otherwise."""
    if not isinstance(cell, str):
        return float(cell) if hasattr(cell, "__float__") else None
    word = cell.strip().lower()
    if word in _MISSING_NUMBER:
        return np.nan
    if word in ("true", "false"):
        return float(word == "true")
    if decimal != "." and "." in word:
        return None
    word = word.replace(decimal, ".").replace("−", "-")
    return float(word) if _NUMBER.fullmatch(word) else None


def looks_numeric(cell: str) -> bool:
    """Whether the cell is meant as a number or a gap, even in a form such as "$1,200" that is refused."""
    return to_number(cell) is not None or bool(_FORMATTED_NUMBER.fullmatch(cell))


def as_words(column: pd.Series, options: Options) -> pd.Series:
    """Return the cells as text with no outer spaces, and NaN for the spellings of "missing"."""
    words = pd.Series(as_text(column), index=column.index, name=column.name)
    words = words.str.strip().str.normalize("NFC")
    return words.mask(words.isna() | words.isin([*MISSING, *options.na_values]))


def as_numbers(column: pd.Series, options: Options) -> pd.Series | None:
    """Return the column as numbers, or None if it holds words.

    Raises:
        ValueError: If it is mostly numbers but not all. Reading it as categories would hide the fault.
    """
    codes, cells = pd.factorize(column)
    numbers = [
        np.nan if str(cell).strip() in options.na_values else to_number(cell, options.decimal or ".")
        for cell in cells
    ]
    failed = np.array([number is None for number in numbers], dtype=bool)
    if not failed.any():
        return pd.Series(np.array([*numbers, np.nan])[codes], index=column.index, name=column.name)
    parsed = np.isfinite(np.array(numbers, dtype=float))
    formatted = failed & np.array([bool(_FORMATTED_NUMBER.fullmatch(str(cell))) for cell in cells])
    counts = np.bincount(codes[codes >= 0], minlength=len(cells))
    if counts[parsed | formatted].sum() < counts[failed & ~formatted].sum():
        return None
    row = int(np.argmax(codes == failed.argmax()))
    where = f"data row {row + 1}" if isinstance(column.index, pd.RangeIndex) else f"id {column.index[row]!r}"
    raise ValueError(
        f"column {column.name!r}, {where}: {column.iloc[row]!r} is not a plain number; correct it, or set "
        "decimal, na_values or categorical"
    )


def as_labels(column: pd.Series, options: Options) -> pd.Series:
    """Return labels as numbers if they all are, and otherwise as written: "01" and "True" stay text."""
    if pd.api.types.is_numeric_dtype(column):
        labels = column.astype(float) if column.hasnans else column
    else:
        labels = as_words(column, options)
        distinct = labels.dropna().unique()
        coded = any(re.fullmatch(r"0\d+|true|false|none|-", word, re.I) for word in distinct)
        numeric = all(to_number(word, options.decimal or ".") is not None for word in distinct)
        if len(distinct) > _MOST_NUMBERED_CLASSES:
            coded = any(re.fullmatch(r"0\d+", word) for word in distinct)
            numeric = True
        if not coded and numeric and (numbers := as_numbers(labels, options)) is not None:
            labels = numbers
        elif not matching([str(column.name)], options.categorical):
            _check_spelling(pd.Series(distinct, dtype=object))
    whole = labels.dtype.kind == "f" and bool(((labels % 1 == 0) & (labels.abs() < 2**53)).all())
    return labels.astype(np.int64) if whole else labels


def _check_spelling(classes: pd.Series) -> None:
    alike = classes[classes.str.normalize("NFKC").str.casefold().str.rstrip(".").duplicated(keep=False)]
    if len(alike):
        raise ValueError(
            f"the labels {name_some(alike)} differ only in spelling; "
            "make them alike, or declare the column categorical if they are different classes"
        )
