"""Columns of text in a table: dates, and categories."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from hypergraph.search.column_maps import evenly_spaced

MAX_CATEGORIES = 20_000
MIN_IDENTIFIERS = 256
IDENTIFIER_SHARE = 0.9
MIN_DATE_SHARE = 0.9
DATE_TRIALS = 2000
GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1)+", re.IGNORECASE)
DATE = re.compile(r"\d{4}-\d\d-\d\d|(19|20)\d\d-\d\d$")
DURATION = re.compile(r"-?\d+ days [+]?\d\d:|\d\d?:\d\d:\d\d(\.\d+)?$")


def distinct(column: pd.Series) -> tuple[pd.Index, np.ndarray]:
    """The words that occur in a categorical column, and each cell's place among them; -1 where empty."""
    codes, words = pd.factorize(column)
    return pd.Index(np.asarray(words), dtype=object).map(str), codes


def find_date_format(words: pd.Index) -> str | None:
    """The format in which nearly all of the words are dates or durations, if there is one."""
    words = words[evenly_spaced(len(words), DATE_TRIALS)]
    formats = []
    for word in words[evenly_spaced(len(words), 5)]:
        if DATE.match(word) or DURATION.match(word):
            formats.append("ISO8601" if DATE.match(word) else "duration")
            continue
        with warnings.catch_warnings(action="ignore"):
            guesses = [guess_datetime_format(word, dayfirst=first) or "" for first in (False, True)]
        formats += [form for form in guesses if "%Y" in form and "%d" in form and not word.isdigit()]
    shares = {form: np.isfinite(_parse(words, form)).mean() for form in dict.fromkeys(formats)}
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best and shares[best] >= MIN_DATE_SHARE else None


def to_days(words: pd.Index, form: str) -> np.ndarray:
    """Days since 1970, or the days in a duration; NaN for a word that is neither in ``form`` nor ISO."""
    days = _parse(words, form)
    unread = np.isnan(days)
    days[unread] = _parse(words[unread], "ISO8601")
    return days


def _parse(words: pd.Index, form: str) -> np.ndarray:
    if form == "duration":
        elapsed = pd.to_timedelta(words, errors="coerce")
    else:
        elapsed = pd.to_datetime(words, format=form, errors="coerce", utc=True).tz_localize(None)
    ticks = elapsed.to_numpy().astype("timedelta64[us]" if form == "duration" else "datetime64[us]")
    return np.where(elapsed.isna(), np.nan, ticks.astype(np.int64) / 86_400e6)


def _instants(words: pd.Index) -> pd.Index:
    days = _parse(words, "ISO8601")
    return words.where(np.isnan(days), days.astype(str))


# What two words must share to be one category. Saved models name these.
MATCHES: dict[str, Callable[[pd.Index], Any]] = {
    "spelling": lambda words: words,
    "letters": lambda words: words.map(lambda word: " ".join(word.casefold().split())),
    "instant": _instants,
}


def fit_categories(words: pd.Index, codes: np.ndarray) -> tuple[list[str], str]:
    """The categories, commonest first and each in its commonest spelling, and how words match them.

    Case and spaces do not count, except among genotypes such as ``AA``, ``Aa`` and ``aa``. Where nearly
    every cell has a word of its own, as with identifiers, only those that recur are categories.
    """
    match = "spelling" if all(GENOTYPE.fullmatch(word) for word in words) else "letters"
    counts = np.bincount(codes[codes >= 0], minlength=len(words))
    table = pd.DataFrame({"word": words, "key": MATCHES[match](words), "count": counts})
    if len(words) > max(MIN_IDENTIFIERS, IDENTIFIER_SHARE * counts.sum()):
        table = table[(counts > 1) | table["key"].duplicated(keep=False)]
    table = table.sort_values(["count", "word"], ascending=[False, True])
    merged = table.groupby("key").agg({"word": "first", "count": "sum"})
    return merged.sort_values("count", ascending=False, kind="stable")["word"][
        :MAX_CATEGORIES
    ].tolist(), match


def find_categories(words: pd.Index, known: list[str], match: str) -> np.ndarray:
    """Each word's place among the known categories; -1 for none."""
    places = {key: place for place, key in enumerate(MATCHES[match](pd.Index(known, dtype=object)))}
    return np.array([places.get(key, -1) for key in MATCHES[match](words)], dtype=np.int32)
