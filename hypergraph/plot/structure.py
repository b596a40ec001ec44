"""Plots of a graph's structure. None draws more than one sample's hyperedges."""

from os.path import commonprefix
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import PercentFormatter

from hypergraph.lookup import Lookup, Modalities, check_count
from hypergraph.palette import COLOURS, INK, UNKNOWN, style
from hypergraph.plot.canvas import canvas, legend, legible, set_name, text
from hypergraph.structure import GraphStructure

FAINT = "#E6E6E6"
BAND = "#E4EDF5"
MAX_MODALITIES = 40
MAX_HYPEREDGES = 16
MAX_MEMBERS = 12
ID_PLACES = 9


@legible
def patterns(graph: GraphStructure, top: int = 128, ax: Axes | None = None) -> Axes:
    """Draws the exact sample count of the ``top`` commonest patterns over their modalities, UpSet style."""
    check_count("top", top)
    look = _lookup(graph)
    masks, counts = look.patterns[:top, :MAX_MODALITIES], np.bincount(look.node_type)[:top]
    (count, width), bars = masks.shape, 11
    ax = canvas(ax, max(5.5, 2 + 0.115 * count), 0.7 + 0.17 * (width + bars + 2))
    drawn = ax.bar(range(count), bars * counts / counts.max(), color=COLOURS[0])
    crowded = count > 8
    ax.bar_label(
        drawn, [f"{n:,}" for n in counts], rotation=90 * crowded, fontsize=9 - 2 * crowded, padding=2
    )
    ax.scatter(*_dots(masks), c=np.where(masks.ravel(), INK, FAINT), s=28, linewidths=0)
    rows = np.ma.masked_array(np.broadcast_to(-1 - np.arange(width), masks.shape), ~masks)
    ax.vlines(range(count), rows.min(axis=1), rows.max(axis=1), color=INK, linewidth=0.8)
    totals = graph.present.sum(0).tolist()
    names = [f"{text(name)} ({total:,})" for name, total in zip(look.names[:width], totals)]
    ax.set_yticks(-1 - np.arange(width), names, fontsize=8)
    ax.set(xticks=[], xlim=(-0.7, count - 0.3), ylim=(-width - 0.6, bars + 2.5))
    _strip(ax)
    title = f"Samples per pattern: {_some(count, len(look.patterns), 'patterns')}"
    ax.set_title(title + _cut_modalities(look), loc="left", fontsize=11)
    return ax


@legible
def flow(graph: GraphStructure, top: int = 64, ax: Axes | None = None) -> Axes:
    """Draws which patterns feed which: each row shows where one pattern's neighbours come from.

    Dots mark a pattern's modalities. Patterns beyond the ``top`` commonest are pooled.
    """
    look, counts = _lookup(graph), graph.pattern_flow(top).to_numpy()
    masks, size = look.patterns[:top, :MAX_MODALITIES], len(counts)
    width = masks.shape[1]
    side = max(4.5, 1.8 + 0.125 * (size + width))
    ax = canvas(ax, side + 1, side)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = ax.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, shares[:, : len(masks)].max() or 1))
    bar = ax.figure.colorbar(image, ax=ax, shrink=0.5, format=PercentFormatter(1, decimals=0))
    bar.set_label("share of the row's neighbours")
    along, across = _dots(masks)
    across = -1 - width - across - 0.2
    for x, y in (along, across), (across, along):
        ax.scatter(x, y, c=np.where(masks.ravel(), INK, FAINT), s=22, linewidths=0)
    ticks, names = list(across[:width]), [text(name) for name in look.names[:width]]
    if size > len(masks):
        ax.text(-1, size - 1, "other", ha="right", va="center", fontsize=8)
        ax.text(size - 1, -1, "other", ha="center", va="bottom", fontsize=8, rotation=90)
    ax.set_xticks(ticks, names, rotation=90, fontsize=8)
    ax.set_yticks(ticks, names, fontsize=8)
    ax.set(xlim=(-width - 0.9, size - 0.5), ylim=(size - 0.5, -width - 0.9))
    ax.set(xlabel="from pattern", ylabel="to pattern")
    _strip(ax)
    title = f"Flow between {_some(len(masks), len(look.patterns), 'patterns')}"
    ax.set_title(title + _cut_modalities(look), loc="left", fontsize=11)
    return ax


@legible
def hyperedges(
    graph: GraphStructure, sample: Any, block: Modalities | None = None, ax: Axes | None = None
) -> Axes:
    """Draws the hyperedges that a sample centres and its links, a band each, nearest members first.

    Under each member are its id and distance. A ring marks those found in several blocks.
    """
    look = _lookup(graph)
    node = look.node(sample)
    number = None if block is None else look.block_number(block)
    every = look.bands(node)
    own = [band for band in every if number in (None, band.block)]
    bands = own[:MAX_HYPEREDGES]
    longest = max([0, *(len(band.members) for band in bands)])
    length, middle = np.clip(longest, 4, MAX_MEMBERS), (len(bands) - 1) / 2
    ax = canvas(ax, 2.6 + 0.68 * length, max(2.6, 0.7 + 0.72 * len(bands)))
    found = np.concatenate([[-1], *(band.members for band in every)])
    shared = _shared_start([str(name) for name in look.ids[found[1:]]])
    bend = np.linspace(0, 1, 30)
    for row, band in enumerate(bands):
        members = band.members[:MAX_MEMBERS]
        curve = middle + (row - middle) * bend**2 * (3 - 2 * bend)
        x, y = [*(1.7 * bend - 1.2), max(len(members), 0.5)], [*curve, row]
        ax.plot(x, y, color=BAND, linewidth=17, solid_capstyle="round", zorder=0)
        name = _block_name(look, band.block, band.name)
        ax.annotate(name, (0.7, row), (0, 11), textcoords="offset points", fontsize=9)
        for place, (member, distance) in enumerate(zip(members, band.distance), 1):
            caption = text("…" * bool(shared) + str(look.ids[member])[shared:], ID_PLACES)
            caption += "" if np.isnan(distance) else f"\n{distance:.2g}"
            _bead(ax, (place, row), look.codes[member], caption, 9, (found == member).sum() > 1)
    _bead(ax, (-1.2, middle), look.codes[node], "", 17, False)
    codes = np.unique(look.codes[np.concatenate([[node], *(band.members[:MAX_MEMBERS] for band in bands)])])
    entries = [(text(look.classes[code]) if code >= 0 else "unlabelled", style(code)) for code in codes]
    ring = {"marker": "o", "color": "white", "markeredgecolor": "black", "markeredgewidth": 1.5}
    legend(ax, [*entries, ("in several blocks", ring)])
    ax.set(xticks=[], yticks=[], xlim=(-1.7, length + 0.6), ylim=(max(len(bands), 1) - 0.35, -0.5))
    _strip(ax)
    title = f"Sample {text(look.ids[node])}: {_some(len(bands), len(own), 'hyperedges')}"
    cut = f", nearest {MAX_MEMBERS} members" if longest > MAX_MEMBERS else ""
    ax.set_title(title + cut, loc="left", fontsize=11)
    return ax


@legible
def agreement(graph: GraphStructure, top: int = 20, ax: Axes | None = None) -> Axes:
    """Draws label agreement against chance, for the ``top`` blocks with the most labelled pairs."""
    check_count("top", top)
    look = _lookup(graph)
    table = (
        graph.label_agreement().reset_index().query("pairs > 0").nlargest(top, "pairs").sort_values("lift")
    )
    ax = canvas(ax, 9, 1.2 + 0.22 * max(len(table), 4))
    rows = np.arange(len(table))
    ax.hlines(rows, table["chance"], table["agreement"], color=UNKNOWN)
    styles = {"agreement": style(0), "chance": {"color": INK, "marker": "|"}}
    for column, marker in styles.items():
        ax.scatter(table[column], rows, zorder=2, **marker)  # type: ignore[arg-type]
    ax.set_yticks(rows, [_block_name(look, b, look.block_names[b]) for b in table.index], fontsize=8)
    ax.set_ylim(-0.7, len(table) - 0.3)
    ax.set_xlabel("share of members with their centre's label")
    ax.set_title(
        f"Label agreement: {_some(len(table), len(look.block_names), 'blocks')}", loc="left", fontsize=11
    )
    legend(ax, styles.items())
    return ax


def _lookup(graph: Any) -> Lookup:
    if not hasattr(type(graph), "lookup"):
        raise ValueError(
            f"expected a graph, such as the graph_ of a model with layers, not {type(graph).__name__}"
        )
    return graph.lookup


def _shared_start(ids: list[str]) -> int:
    """How many first letters to leave out of ids that are too long to show, since all have them."""
    longest = max(map(len, ids), default=0)
    return min(len(commonprefix(ids)), longest - ID_PLACES + 1) if longest > ID_PLACES else 0


def _block_name(look: Lookup, block: int, name: str) -> str:
    return set_name(look.names, look.blocks[block]) if block < len(look.blocks) else text(name, 72)


def _dots(masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Places a dot per pattern (0, 1, ...) and modality (-1, -2, ...)."""
    pattern, modality = np.indices(masks.shape).reshape(2, -1)
    return pattern, -1 - modality


def _bead(ax: Axes, place: tuple[float, float], code: int, caption: str, size: int, ring: bool) -> None:
    edge = {"markeredgecolor": "black" if ring else "white", "markeredgewidth": 1.5 if ring else 0.5}
    ax.plot(*place, markersize=size, **edge, **style(code))  # type: ignore[arg-type]
    ax.annotate(caption, place, (0, -10), textcoords="offset points", ha="center", va="top", fontsize=7)


def _strip(ax: Axes) -> None:
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def _some(shown: int, total: int, noun: str) -> str:
    return (
        f"{shown:,} of {total:,} {noun}"
        if shown < total
        else f"{total:,} {noun[: -1 if total == 1 else None]}"
    )


def _cut_modalities(look: Lookup) -> str:
    return f", first {MAX_MODALITIES} modalities" if len(look.names) > MAX_MODALITIES else ""
