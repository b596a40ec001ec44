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
