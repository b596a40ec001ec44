"""Samples as points, from any embedding."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hypergraph.palette import UNKNOWN, style
from hypergraph.patterns import find_patterns
from hypergraph.plot.canvas import canvas, legend, legible, set_name, text

MAX_POINTS = 5000
MAX_GROUPS = 39
MAP_GROUPS = 12
NAMED_PATTERNS = 7


@legible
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
    return _scatter(values, *_groups(labels, MAX_GROUPS), "class", ax)


@legible
def sample_map(points: Any, colours: pd.Series, title: str, ax: Axes | None = None) -> Axes:
    """Draws every sample at its place ``[N, 2]``, on a colour scale for floats, or else by group."""
    points, ax = as_matrix(points, "points"), canvas(ax, 5.5, 3.8)
    points = flat(points)
    if pd.api.types.is_float_dtype(colours):
        (x, y), values, area = points.T, colours.to_numpy(), _area(len(points))
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        ax.scatter(x[np.isnan(values)], y[np.isnan(values)], area, UNKNOWN, linewidths=0, rasterized=True)
        drawn = ax.scatter(x[order], y[order], area, values[order], linewidths=0, rasterized=True)
        ax.figure.colorbar(drawn, ax=ax, label=title, shrink=0.8)
    else:
        codes, names = _groups(colours, MAP_GROUPS)
        order = np.random.default_rng(0).permutation(len(points))
        _draw_groups(ax, points[order], codes[order], names, title)
    ax.set(xticks=[], yticks=[])
    return ax


def _groups(labels: pd.Series, most: int) -> tuple[np.ndarray, list[str]]:
    """Codes for the commonest labels, -1 for the rest, and their names."""
    named = labels.value_counts().index[:most].sort_values()
    rest = "unlabelled" if labels.nunique() == len(named) else "other or unlabelled"
    return named.get_indexer(labels), [*map(text, named), rest]


def _area(count: int) -> float:
    return float(np.clip(12_000 / count, 3, 32))


def _draw_groups(ax: Axes, points: np.ndarray, codes: np.ndarray, names: list[str], title: str) -> None:
    """Grey goes underneath. The rest are drawn a marker at a time in the order given, so no colour hides."""
    found = sorted(np.unique(codes), key=lambda code: (code < 0, code))
    styles = pd.DataFrame(map(style, found), found).loc[codes].reset_index(drop=True)
    for (_, marker), layer in styles.assign(known=codes >= 0).groupby(["known", "marker"]):
        (x, y), area = points[layer.index].T, _area(len(codes))
        ax.scatter(x, y, area, layer["color"], marker=marker, linewidths=0, alpha=0.8, rasterized=True)
    legend(ax, [(names[code], style(code)) for code in found], title)


@legible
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
    present = as_matrix(present, "present").astype(bool)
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
    values = as_matrix(values, "embeddings")
    if len(values) != len(codes):
        raise ValueError(f"there are {len(values)} embeddings, but a {title} for {len(codes)} samples")
    if not np.isfinite(values).all():
        raise ValueError("embeddings must be finite: leave out the rows with NaN")
    rows = some_rows(len(values))
    points, codes = values[rows], codes[rows]
    axis = "component" if points.shape[1] > 2 else "dimension"
    if points.shape[1] > 2:
        points = principal(points, points, 2)
    ax = canvas(ax, 7.5, 5)
    _draw_groups(ax, flat(points), codes, names, title)
    ax.set(xticks=[], yticks=[], xlabel=f"{axis} 1", ylabel=f"{axis} 2")
    shown = f" ({len(rows):,} of {len(values):,} samples)" if len(rows) < len(values) else ""
    ax.set_title(f"Embeddings by {title}{shown}", loc="left", fontsize=11)
    return ax


def as_matrix(values: Any, name: str) -> np.ndarray:
    """An array, frame or tensor as a 2-D array."""
    values = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    if values.ndim != 2 or not values.size:
        raise ValueError(f"{name} must be a 2-D array with at least one row, not of shape {values.shape}")
    return values


def flat(points: np.ndarray) -> np.ndarray:
    """Points of one or two columns, as two."""
    return np.pad(points, [(0, 0), (0, 2 - points.shape[1])])


def some_rows(count: int) -> np.ndarray:
    """As many rows as a plot can show, in a random order that is always the same."""
    return np.random.default_rng(0).permutation(count)[:MAX_POINTS]


def principal(reference: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """Projects rows on the leading principal components of the reference rows."""
    from sklearn.decomposition import PCA

    with np.errstate(invalid="ignore", divide="ignore"):  # Constant rows explain 0 of 0 variance.
        return PCA(min(count, *reference.shape), random_state=0).fit(reference).transform(rows)
