"""The table of samples, as data for the page's script."""

from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from jinja2.utils import htmlsafe_json_dumps

from hgmf.explanation.html import cell
from hypergraph.palette import shorten

MAX_LISTED = 500
MAX_INDEXED = 100_000
INDEX_BYTES = 5_000_000
MAX_LETTERS = 80


def choose(order: np.ndarray, status: np.ndarray, count: int) -> np.ndarray:
    """The first rows of each status in ``order``, ``count`` in all, so that no status crowds out another."""
    place = pd.Series(status[order]).groupby(status[order]).cumcount().to_numpy()
    return order[np.sort(np.argsort(place, kind="stable")[:count])]


def listing(
    table: Callable[[np.ndarray], pd.DataFrame], order: np.ndarray, details: dict[int, Any]
) -> dict[str, Any]:
    """The samples that have details, and then as many of the others as there is room for, to be searched.

    Args:
        table: From rows to their cells, the id first.
        order: All rows, those of most interest first.
        details: For each listed row, what :func:`detail` returns.
    """
    listed = np.array(list(details), dtype=int)
    frame = table(np.r_[listed, order[~np.isin(order, listed)][:MAX_INDEXED]])
    rows = [[_plain(value) for value in row] for row in frame.itertuples(index=False, name=None)]
    sizes = [len(htmlsafe_json_dumps(row)) + 2 for row in rows]
    room = int(np.cumsum(sizes).searchsorted(INDEX_BYTES))
    rows = rows[: max(room, len(listed))]
    return {"columns": list(frame), "rows": rows, "details": list(details.values()), "samples": len(order)}


def detail(summary: str, *tables: tuple[str, list[str], Iterable[Iterable[Any]]]) -> dict[str, Any]:
    """What a sample opens to: a sentence, and tables by title, columns and rows. The last column has bars."""
    shown = [
        [title, columns, [[_short(_plain(value)) for value in row] for row in rows]]
        for title, columns, rows in tables
    ]
    return {"summary": summary, "tables": [table for table in shown if table[2]]}


def _plain(value: Any) -> str | float:
    """A number to six digits or two decimals, which the script can sort, or else text."""
    if isinstance(value, Real) and not isinstance(value, bool) and np.isfinite(float(value)):
        if float(value).is_integer():
            return int(value)  # type: ignore[call-overload]
        return float(f"{value:.6g}" if abs(float(value)) < 1e4 else f"{value:.2f}")
    return cell(value)


def _short(value: str | float) -> str | float:
    return shorten(value, MAX_LETTERS) if isinstance(value, str) else value
