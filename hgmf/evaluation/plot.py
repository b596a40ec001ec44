"""Score against missing rate."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from hypergraph import palette
from hypergraph.plot.canvas import canvas, legend

_RATES = {"cells": ("absent_cells", "cells absent"), "samples": ("incomplete_samples", "samples incomplete")}
_LINES = ("-", "--", ":", "-.", (0, (6, 1)), (0, (3, 1, 1, 1, 1, 1)))
_CURVE = ["protocol", "failure", "variant"]


def plot_rates(summary: pd.DataFrame, metric: str, failures_in: str, ax: Axes | None = None) -> Axes:
    """Draws a colour per method, and a line style per protocol, kind of rate and mechanism.

    Each curve starts from the data as given, and shows the rates that were reached.
    """
    failing, given = summary[summary["failure"].isin(list(_RATES))], summary[summary["failure"] == "none"]
    if failing.empty:
        raise ValueError("there is no missing rate to plot: set missing_cells or missing_samples")
    ax, curves = canvas(ax, 8.5, 4.4), failing.groupby(_CURVE, sort=False)
    styles: dict[str, dict[str, Any]] = {
        method: palette.style(number) | {"markersize": 5}
        for number, method in enumerate(summary["method"].unique())
    }
    entries, protocols = list(styles.items()), failing["protocol"].unique()
    for number, ((protocol, failure, mechanism), rows) in enumerate(curves):
        (rate, meaning), line = _RATES[failure], _LINES[number % len(_LINES)]
        points = pd.concat([given[given["protocol"] == protocol], rows]).sort_values(rate, kind="stable")
        for depth, (method, style) in enumerate(styles.items()):
            x, mean, spread = points.loc[points["method"] == method, [rate, metric, f"{metric}_sd"]].T.values
            ax.plot(x, mean, linestyle=line, zorder=10 - depth, **style)
            ax.fill_between(x, mean - spread, mean + spread, color=style["color"], alpha=0.12, linewidth=0)
        name = f"{meaning}, {mechanism}" + f", {protocol}" * (len(protocols) > 1)
        entries.append((name, {"color": palette.INK, "linestyle": line}))
    meanings = " or ".join(_RATES[failure][1] for failure in failing["failure"].unique())
    ax.set(xlabel=f"share of {meanings}", ylabel=metric.replace("_", " "))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_title(f"Modalities fail in {failures_in} samples ({' and '.join(protocols)})", loc="left")
    legend(ax, entries)
    return ax
