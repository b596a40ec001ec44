"""Gains and misses, in words."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from hgmf.evaluation.choices import MODEL
from hgmf.evaluation.intervals import LEVEL
from hgmf.evaluation.text import number

POOR_RECALL = 0.5


def verdicts(gains: pd.DataFrame, metrics: Sequence[str], by_class: pd.DataFrame) -> list[str]:
    """Says whether each lead in these metrics is real, and names the class that is mostly missed, if any."""
    judged = gains[gains["metric"].isin(metrics)].dropna(subset="gain")
    sentences = [_verdict(row) for row in judged.itertuples()]
    missed = by_class[(by_class["method"] == MODEL) & (by_class["recall"] < POOR_RECALL)]
    if len(missed):
        worst = missed.sort_values(["recall", "samples"], ascending=[True, False]).to_dict("records")[0]
        others = f", and most of {len(missed) - 1:,} more" * (len(missed) > 1)
        sentences.append(
            f"{MODEL} misses {1 - worst['recall']:.0%} of the {worst['samples']:,.0f} samples of class"
            f" {worst['class']!r}{others}."
        )
    return sentences


def _verdict(row: Any) -> str:
    if row.gain == 0:
        standing = f"is level with {row.over}"
    else:
        standing = f"is {'ahead of' if row.gain > 0 else 'behind'} {row.over} by {number(abs(row.gain))}"
    opening = f"In {row.metric}, {MODEL} {standing}"
    if pd.isna(row.low):
        return f"{opening}, on too few independent samples to tell whether that is real."
    if row.low > 0:
        meaning = "the lead is real"
    elif row.high < 0:
        meaning = "the deficit is real"
    else:
        meaning = "the difference may be chance" if row.gain else "either may be better"
    return f"{opening} ({LEVEL:.0%} interval {number(row.low, '+')} to {number(row.high, '+')}): {meaning}."
