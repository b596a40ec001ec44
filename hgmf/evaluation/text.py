"""Results as text for a terminal."""

import textwrap
from collections.abc import Iterable, Mapping

import pandas as pd

WIDTH = 100


def as_text(notes: Iterable[str], tables: Mapping[str, pd.DataFrame]) -> str:
    """The notes as a paragraph, then each table under its title."""
    blocks = [
        f"{title}\n{table.to_string(index=False, float_format='{:.3f}'.format, na_rep='-')}"
        for title, table in tables.items()
    ]
    return "\n\n".join([textwrap.fill(" ".join(notes), WIDTH), *blocks])


def with_spread(table: pd.DataFrame, column: str, sign: str = "") -> list[str]:
    """Each mean in ``column`` with its deviation in ``<column>_sd``, where those are defined."""
    return [
        "-" if pd.isna(mean) else f"{mean:{sign}.3f}" + ("" if pd.isna(spread) else f" ± {spread:.3f}")
        for mean, spread in zip(table[column], table[f"{column}_sd"])
    ]
