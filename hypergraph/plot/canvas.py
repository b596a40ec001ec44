"""What all the plots share."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import get_font_names
from matplotlib.lines import Line2D

from hypergraph.palette import shorten

LEGEND_ROWS = 20
# Chinese, Japanese and Korean, which matplotlib's own font lacks, on Linux, macOS and Windows.
WIDE_FONTS = ("Noto Sans CJK", "WenQuanYi", "PingFang", "Hiragino Sans", "Arial Unicode", "Microsoft YaHei")

Arguments = ParamSpec("Arguments")


def legible(draw: Callable[Arguments, Axes]) -> Callable[Arguments, Axes]:
    """Lets a plot's text fall back on the installed fonts that have other scripts."""

    @wraps(draw)
    def with_fonts(*arguments: Arguments.args, **options: Arguments.kwargs) -> Axes:
        fallbacks = sorted(name for name in get_font_names() if name.startswith(WIDE_FONTS))
        with plt.rc_context({"font.family": [*plt.rcParams["font.family"], *fallbacks]}):
            return draw(*arguments, **options)

    return with_fonts


def canvas(ax: Axes | None, width: float, height: float) -> Axes:
    """Returns ``ax``, or the axes of a new figure of that size in inches, without top and right lines."""
    if ax is None:
        ax = plt.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def text(value: Any, limit: int = 24) -> str:
    """Shortens a user's text in the middle, and keeps matplotlib from reading it as mathematics."""
    return shorten(value, limit).replace("$", r"\$")


def set_name(names: np.ndarray, mask: np.ndarray) -> str:
    """Names a pattern or block by what it has or, if that is more than half, by what it lacks."""
    if mask.sum() <= max(2, len(mask) / 2):
        return text(" + ".join(names[mask]), 72)
    return "all modalities" if mask.all() else text("all but " + ", ".join(names[~mask]), 72)


def legend(ax: Axes, entries: Iterable[tuple[str, dict[str, Any]]], title: str | None = None) -> None:
    """Puts a legend of named marker styles to the right of the axes."""
    names, styles = zip(*entries)
    handles = [Line2D([], [], **{"linestyle": "", **style}) for style in styles]
    ax.legend(
        handles,
        names,
        title=title,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=8,
        alignment="left",
        ncols=1 + (len(names) - 1) // LEGEND_ROWS,
    )
