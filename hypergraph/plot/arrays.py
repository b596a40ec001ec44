"""Plots of plain arrays and records: two distributions, weights by modality, and curves by epoch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hypergraph.palette import COLOURS, INK, LINES, style
from hypergraph.plot.canvas import canvas, legend, legible, text
from hypergraph.plot.scatter import MAX_GROUPS, as_matrix, principal, some_rows


@legible
def recovery(real: Any, recovered: Any, name: str = "", ax: Axes | None = None) -> Axes:
    """Compares the distributions of real and recovered rows of a modality, which need not be paired.

    Both are standardised by the real rows, and shown along those rows' leading principal components,
    with the outermost 1% clipped.
    """
    real, recovered = as_matrix(real, "real"), as_matrix(recovered, "recovered")
    if real.shape[1] != recovered.shape[1]:
        raise ValueError(f"real rows have {real.shape[1]} columns, but recovered ones {recovered.shape[1]}")
    frames = [pd.DataFrame(rows[some_rows(len(rows))]).dropna(how="all") for rows in (real, recovered)]
    mean, deviation = frames[0].mean(), frames[0].std(ddof=0).replace(0, 1)
    scaled = [((frame - mean) / deviation).fillna(0).to_numpy() for frame in frames]
    ax = canvas(ax, 7.5, 3.8)
    for rows, side, colour in zip(scaled, ("low", "high"), COLOURS):
        points = principal(scaled[0], rows, 6)
        points = points.clip(*np.percentile(points, [0.5, 99.5], axis=0))
        places = np.arange(1, points.shape[1] + 1)
        parts: Any = ax.violinplot(points, places, widths=0.9, showextrema=False, side=side)  # type: ignore[arg-type]
        for body in parts["bodies"]:
            body.set(facecolor=colour, edgecolor=colour, alpha=0.85)
    ax.set(xticks=places, xlabel="principal component of the real rows", ylabel="standardised value")
    legend(ax, [("real (left)", style(0)), ("recovered (right)", style(1))])
    ax.set_title(f"Recovered against real {text(name)}", loc="left", fontsize=11)
    return ax


@legible
def modality_weights(weights: Any, names: Sequence[str] | None = None, ax: Axes | None = None) -> Axes:
    """Draws the spread of each modality's weight, ``[N, M]``, over the samples where it is not 0 (absent).

    Boxes span the quartiles, and whiskers the 5th to the 95th percentile. A frame supplies its own names.
    """
    table = pd.DataFrame(as_matrix(weights, "weights"))
    names = list(getattr(weights, "columns", table.columns) if names is None else names)
    if len(names) != table.shape[1]:
        raise ValueError(f"there are weights for {table.shape[1]} modalities, but {len(names)} names")
    table = table.where(table != 0)
    order = table.median().nlargest(MAX_GROUPS).index[::-1]
    ax = canvas(ax, 6.5, 1.3 + 0.28 * len(order))
    ax.boxplot(
        [table[column].dropna() for column in order],
        orientation="horizontal",
        whis=(5, 95),
        widths=0.6,
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": COLOURS[4]},
        medianprops={"color": INK, "linewidth": 2},
        tick_labels=[f"{text(names[column])} ({table[column].count():,})" for column in order],
    )
    ax.set_xlabel("weight, in the samples that have the modality")
    ax.set_title("Modality weights", loc="left", fontsize=11)
    return ax


@legible
def training_curves(
    history: Sequence[Mapping[str, float]], keys: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draws a line per key of the history, a dict per epoch. A key may be absent from some epochs.

    Args:
        history: The records. An ``"epoch"`` key, if there is one, gives the horizontal axis. Where it starts
            again, as in each phase of a model's ``history_``, the count runs on and the lines break.
        keys: What to draw; by default, every number.
        ax: Where to draw.
    """
    table = pd.DataFrame(list(history)).select_dtypes("number")
    epochs = table.pop("epoch") if "epoch" in table else pd.Series(table.index + 1)
    restarts = epochs.diff() <= 0
    table.index = pd.Index(epochs + (1 - epochs.diff()).where(restarts, 0).cumsum().astype(int))
    keys = list(table.columns if keys is None else keys)
    if not keys or not set(keys) <= set(table.columns):
        raise ValueError(f"cannot draw {keys}: the history's numbers are {list(table.columns)}")
    ax = canvas(ax, 7.5, 3.8)
    entries = []
    for number, key in enumerate(keys):
        line: dict[str, Any] = {"color": style(number)["color"], "linestyle": LINES[number % len(LINES)]}
        for _, phase in table[key].groupby(restarts.cumsum().to_numpy()):
            series = phase.dropna()
            ax.plot(series.index, series, marker="." if len(series) < 30 else "", **line)
        entries.append((text(key), line))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("epoch")
    ax.set_title("Training", loc="left", fontsize=11)
    legend(ax, entries)
    return ax
