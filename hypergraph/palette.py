"""How things are shown: short names, and colours that suit colour blindness (Okabe and Ito's)."""

from typing import Any
from unicodedata import east_asian_width

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442")
MARKERS = "o^sPvDX"
LINES = ("-", "--", "-.", ":")
UNKNOWN = "#C8C8C8"
INK = "#333333"


def style(code: int) -> dict[str, str]:
    """Returns the ``color`` and ``marker`` of a class, distinct for 49 classes; grey for -1."""
    if code < 0:
        return {"color": UNKNOWN, "marker": "o"}
    return {"color": COLOURS[code % len(COLOURS)], "marker": MARKERS[code // len(COLOURS) % len(MARKERS)]}


def shorten(value: Any, limit: int = 36) -> str:
    """A user's text on one line, cut in the middle to ``limit`` places. A Chinese character takes two.

    Example:
        >>> shorten("TCGA-A1-A0SB-01A", 9)
        'TCGA…-01A'
    """
    words = " ".join(str(value).split())
    places = len(words) + sum(east_asian_width(letter) in "WF" for letter in words)
    if places <= limit:
        return words
    kept = max(2, (limit - 1) * len(words) // places)
    return f"{words[: kept // 2]}…{words[-((kept + 1) // 2) :]}"
