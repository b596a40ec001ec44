"""Results as text for a terminal."""

import textwrap
from collections.abc import Iterable, Mapping

import pandas as pd

from hgmf.evaluation.choices import MODEL

WIDTH = 100
SHOWN_CLASSES = 12


def as_text(notes: Iterable[str], tables: Mapping[str, pd.DataFrame], verdicts: Iterable[str] = ()) -> str:
    """The notes as a paragraph, then each table under its title, then each verdict."""
    blocks = [
        f"{title}\n{table.to_string(index=False, float_format=number, na_rep='-')}"
        for title, table in tables.items()
    ]
    closing = "\n".join(textwrap.fill(verdict, WIDTH, subsequent_indent="  ") for verdict in verdicts)
    return "\n\n".join(filter(None, [textwrap.fill(" ".join(notes), WIDTH), *blocks, closing]))


def number(value: float, sign: str = "") -> str:
    """Three decimals, or two significant digits where a target's units would leave hardly one."""
    return f"{value:{sign}.1e}" if 1e-12 < abs(value) < 2e-3 else f"{value:{sign}.3f}"


def with_spread(table: pd.DataFrame, column: str) -> list[str]:
    """Each mean in ``column`` with its deviation in ``<column>_sd``, where those are defined."""
    return [
        "-" if pd.isna(mean) else number(mean) + ("" if pd.isna(spread) else f" ± {number(spread)}")
        for mean, spread in zip(table[column], table[f"{column}_sd"])
    ]


def with_interval(values: pd.Series, lows: pd.Series, highs: pd.Series, sign: str = "") -> list[str]:
    """Each value with its interval, where those are defined."""
    return [
        "-"
        if pd.isna(value)
        else number(value, sign) + ("" if pd.isna(low) else f" ({number(low, sign)} to {number(high, sign)})")
        for value, low, high in zip(values, lows, highs)
    ]


def recall_table(by_class: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each method's recall of each class, or of those that the model recalls worst, by its title."""
    if by_class.empty:
        return {}
    methods = dict(list(by_class.groupby("method", sort=False)))
    wide = methods[MODEL].set_index("class")[["samples"]]
    wide = wide.assign(**{name: rows["recall"].to_numpy() for name, rows in methods.items()})
    wide[f"{MODEL}'s precision"] = methods[MODEL]["precision"].to_numpy()
    wide = wide[wide["samples"] > 0]
    if len(wide) <= SHOWN_CLASSES:
        return {"Recall by class": wide}
    title = f"Recall by class, the worst {SHOWN_CLASSES} of {len(wide):,}"
    return {title: wide.nsmallest(SHOWN_CLASSES, MODEL)}
