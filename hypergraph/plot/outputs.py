"""Plots of what a model puts out, taken as plain arrays."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hypergraph.palette import COLOURS, INK, style
from hypergraph.patterns import find_patterns
from hypergraph.plot.canvas import canvas, legend, set_name, text

MAX_POINTS = 5000
MAX_GROUPS = 39
NAMED_PATTERNS = 7
LINES = ("-", "--", "-.", ":")


def embeddings(values: Any, labels: Any, ax: Axes | None = None) -> Axes:
    """Draws embeddings ``[N, D]`` coloured by class; NaN or None is unlabelled.

    Fractional targets are put in quartiles. More than two columns are projected on their principal
    components. For another projection, such as t-SNE, pass its two columns. At most ``MAX_POINTS`` samples
    are drawn.
    """
    if np.ndim(labels) != 1:
        raise ValueError(f"labels must have one entry per sample, not shape {np.shape(labels)}")
    labels = pd.Series(np.asarray(labels, dtype=object)).convert_dtypes()
    if pd.api.types.is_float_dtype(labels):
        labels = pd.qcut(labels.astype(float), 4, duplicates="drop").cat.remove_unused_categories()
        labels = labels.cat.rename_categories(lambda span: f"({span.left:.12g}, {span.right:.12g}]")
    named = labels.value_counts().index[:MAX_GROUPS].sort_values()
    rest = "unlabelled" if labels.nunique() == len(named) else "other or unlabelled"
    return _scatter(values, named.get_indexer(labels), [*map(text, named), rest], "class", ax)


def embeddings_by_pattern(values: Any, present: Any, names: Sequence[str], ax: Axes | None = None) -> Axes:
    """Draws embeddings as :func:`embeddings` does, coloured by missing pattern.

    If the commonest patterns that colours can tell apart hold under half of the samples, the colour is the
    number of modalities instead.

    Args:
        values: The embeddings, ``[N, D]``.
        present: Which modalities each sample has, ``[N, M]``.
        names: The modalities' names.
        ax: Where to draw.
    """
    present = _matrix(present, "present").astype(bool)
    if len(names) != present.shape[1]:
        raise ValueError(f"present has {present.shape[1]} modalities, but there are {len(names)} names")
    patterns, types = find_patterns(present)
    if np.mean(types < NAMED_PATTERNS) < 0.5:
        sizes, codes = np.unique(present.sum(axis=1), return_inverse=True)
        return _scatter(values, codes, [*map(str, sizes), ""], "modalities present", ax)
    entries = [fill(set_name(np.array(list(names)), mask), 36) for mask in patterns[:NAMED_PATTERNS]]
    codes = np.where(types < NAMED_PATTERNS, types, -1)
    return _scatter(values, codes, [*entries, f"{len(patterns) - NAMED_PATTERNS:,} others"], "pattern", ax)


def _scatter(values: Any, codes: np.ndarray, names: list[str], title: str, ax: Axes | None) -> Axes:
    """Draws points by group. Code -1 is grey, and takes the last name."""
    values = _matrix(values, "embeddings")
    if len(values) != len(codes):
        raise ValueError(f"there are {len(values)} embeddings, but a {title} for {len(codes)} samples")
    if not np.isfinite(values).all():
        raise ValueError("embeddings must be finite: leave out the rows with NaN")
    rows = _some_rows(len(values))
    points, codes = values[rows], codes[rows]
    axis = "component" if points.shape[1] > 2 else "dimension"
    if points.shape[1] > 2:
        points = _principal(points, points, 2)
    x, y = np.pad(points, [(0, 0), (0, 2 - points.shape[1])]).T
    ax = canvas(ax, 7.5, 5)
    styles, area = [style(code) for code in codes], np.clip(12_000 / len(codes), 12, 32)
    # Grey goes underneath. The rest are drawn a marker at a time in random order, so no colour hides another.
    layers = pd.DataFrame(styles).assign(known=codes >= 0).groupby(["known", "marker"])
    for (_, marker), layer in layers:
        ax.scatter(
            x[layer.index], y[layer.index], area, layer["color"], marker=marker, linewidths=0, alpha=0.8
        )
    legend(ax, [(names[code], style(code)) for code in sorted(set(codes), key=lambda c: (c < 0, c))], title)
    ax.set(xticks=[], yticks=[], xlabel=f"{axis} 1", ylabel=f"{axis} 2")
    shown = f" ({len(rows):,} of {len(values):,} samples)" if len(rows) < len(values) else ""
    ax.set_title(f"Embeddings by {title}{shown}", loc="left", fontsize=11)
    return ax


def recovery(real: Any, recovered: Any, name: str = "", ax: Axes | None = None) -> Axes:
    """Compares the distributions of real and recovered rows of a modality, which need not be paired.

    Both are standardised by the real rows, and shown along those rows' leading principal components,
    with the outermost 1% clipped.
    """
    real, recovered = _matrix(real, "real"), _matrix(recovered, "recovered")
    if real.shape[1] != recovered.shape[1]:
        raise ValueError(f"real rows have {real.shape[1]} columns, but recovered ones {recovered.shape[1]}")
    frames = [pd.DataFrame(rows[_some_rows(len(rows))]).dropna(how="all") for rows in (real, recovered)]
    mean, deviation = frames[0].mean(), frames[0].std(ddof=0).replace(0, 1)
    scaled = [((frame - mean) / deviation).fillna(0).to_numpy() for frame in frames]
    ax = canvas(ax, 7.5, 3.8)
    for rows, side, colour in zip(scaled, ("low", "high"), COLOURS):
        points = _principal(scaled[0], rows, 6)
        points = points.clip(*np.percentile(points, [0.5, 99.5], axis=0))
        places = np.arange(1, points.shape[1] + 1)
        parts: Any = ax.violinplot(points, places, widths=0.9, showextrema=False, side=side)  # type: ignore[arg-type]
        for body in parts["bodies"]:
            body.set(facecolor=colour, edgecolor=colour, alpha=0.85)
    ax.set(xticks=places, xlabel="principal component of the real rows", ylabel="standardised value")
    legend(ax, [("real (left)", style(0)), ("recovered (right)", style(1))])
    ax.set_title(f"Recovered against real {text(name)}", loc="left", fontsize=11)
    return ax


def modality_weights(weights: Any, names: Sequence[str] | None = None, ax: Axes | None = None) -> Axes:
    """Draws the spread of each modality's weight, ``[N, M]``, over the samples where it is not 0 (absent).

    Boxes span the quartiles, and whiskers the 5th to the 95th percentile. A frame supplies its own names.
    """
    table = pd.DataFrame(_matrix(weights, "weights"))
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


def _matrix(values: Any, name: str) -> np.ndarray:
    values = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    if values.ndim != 2 or not values.size:
        raise ValueError(f"{name} must be a 2-D array with at least one row, not of shape {values.shape}")
    return values


def _some_rows(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:MAX_POINTS]


def _principal(reference: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """Projects rows on the leading principal components of the reference rows."""
    from sklearn.decomposition import PCA

    with np.errstate(invalid="ignore", divide="ignore"):  # Constant rows explain 0 of 0 variance.
        return PCA(min(count, *reference.shape), random_state=0).fit(reference).transform(rows)
