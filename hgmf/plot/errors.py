"""Plots of predictions against labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from hypergraph.palette import COLOURS, INK, LINES, style
from hypergraph.plot.canvas import canvas, legend, legible, text


@legible
def residuals(prediction: Any, residual: Any, ax: Axes | None = None) -> Axes:
    """Draws each sample's label less its prediction, against the prediction."""
    ax, size = canvas(ax, 5.5, 3.8), np.clip(6000 / len(prediction), 2, 18)
    ax.scatter(prediction, residual, size, COLOURS[0], linewidths=0, alpha=0.6, rasterized=True)
    ax.axhline(0, color=INK, linewidth=1)
    ax.set(xlabel="prediction", ylabel="label - prediction")
    return ax


@legible
def survival_curves(curves: Mapping[str, pd.DataFrame], ax: Axes | None = None) -> Axes:
    """Draws step curves: each a frame by time of ``survival`` and its band, ``low`` to ``high``."""
    ax, entries = canvas(ax, 6.5, 3.8), []
    for number, (name, curve) in enumerate(curves.items()):
        time = np.r_[0, curve.index]
        survival, low, high = (np.r_[1, curve[column]] for column in ("survival", "low", "high"))
        line: dict[str, Any] = {"color": style(number)["color"], "linestyle": LINES[number % len(LINES)]}
        ax.step(time, survival, where="post", **line)
        ax.fill_between(time, low, high, step="post", color=line["color"], alpha=0.15, lw=0, rasterized=True)
        entries.append((text(name), line))
    ax.set(xlabel="time", ylabel="free of the event", xlim=(0, None), ylim=(0, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax, entries)
    return ax
