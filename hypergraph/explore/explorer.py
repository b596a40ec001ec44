"""A notebook widget for walking through a graph."""

from html import escape
from math import isnan
from typing import Any

from hypergraph.extras import require
from hypergraph.lookup import Band
from hypergraph.palette import shorten, style
from hypergraph.structure import GraphStructure

SUGGESTIONS = 1000
ALL_BLOCKS = -1
MAX_BANDS, MAX_MEMBERS = 100, 100


class Explorer:
    """Shows one sample's hyperedges, a row of members each. Hover for details; click to go to a member.

    Args:
        graph: The graph to walk through.
        sample: Where to start; by default, at the first sample.

    Attributes:
        widget: The whole ipywidgets box.
        sample: The text box that holds the current id.
        block: The drop-down that filters by block.
        back: The button that returns to the previous sample, as it was filtered.
        members: The buttons of the members on show.
    """

    rows_height = "420px"

    def __init__(self, graph: GraphStructure, sample: Any = None) -> None:
        self._widgets = widgets = require("ipywidgets", extra="notebook")
        self._look = look = graph.lookup
        self._node = 0 if sample is None else look.node(sample)
        self._trail: list[tuple[int, int]] = []
        self._lost = self._moving = False
        self._made: list[Any] = []
        self.members: list[Any] = []
        self.sample = widgets.Combobox(
            options=look.ids[:SUGGESTIONS].astype(str).tolist(), description="Sample", continuous_update=False
        )
        self.block = widgets.Dropdown(description="Block")
        self.back = widgets.Button(description="Back")
        self._heading = widgets.HTML()
        self._rows = widgets.VBox(layout={"max_height": self.rows_height, "overflow": "hidden scroll"})
        controls = widgets.HBox([self.sample, self.block, self.back])
        self.widget = widgets.VBox([controls, self._heading, *self._panels(), self._rows])
        self.sample.observe(self._on_sample, "value")
        self.block.observe(lambda _: None if self._moving else self._draw(), "value")
        self.back.on_click(self._on_back)
        self._arrive(self._node, ALL_BLOCKS)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.widget._repr_mimebundle_(**options)

    def _panels(self) -> list[Any]:
        """What a subclass shows above the members."""
        return []

    def _on_sample(self, change: Any) -> None:
        if self._moving:
            return
        try:
            node = self._look.node(change.new)
        except ValueError as error:
            self._heading.value, self._lost, self.back.disabled = escape(str(error)), True, False
            return
        self._go(node)

    def _on_back(self, _: Any) -> None:
        stay = self._lost or not self._trail  # A double click can arrive before the button is disabled.
        self._arrive(*((self._node, self.block.value) if stay else self._trail.pop()))

    def _go(self, node: int) -> None:
        if self._moving:
            return
        if node != self._node:
            self._trail.append((self._node, self.block.value))
        self._arrive(node, self.block.value)

    def _arrive(self, node: int, wanted: int) -> None:
        """Offers the sample's blocks, with the filter ``wanted`` if it has that block."""
        look = self._look
        blocks = list(dict.fromkeys(band.block for band in look.bands(node)))
        self._node, self._lost, self._moving = node, False, True
        try:
            self.sample.value = str(look.ids[node])
            self.block.options = [("all", ALL_BLOCKS), *((look.block_names[b], b) for b in blocks)]
            self.block.value = wanted if wanted in blocks else ALL_BLOCKS
            self.back.disabled = not self._trail
            self._show()
        finally:
            self._moving = False

    def _show(self) -> None:
        self._heading.value = f"<b>{escape(self._details(self._node))}</b>"
        self._draw()

    def _label(self, node: int) -> Any:
        return self._look.labels(node)

    def _details(self, node: int) -> str:
        look, label = self._look, self._label(node)
        label = "unlabelled" if label is None else f"label {label}"
        return f"{look.ids[node]}: {label}, has {look.pattern_names[look.node_type[node]]}"

    def _draw(self) -> None:
        look, widgets, stale = self._look, self._widgets, self._made
        self._made, self.members, rows = [], [], []
        bands = [band for band in look.bands(self._node) if self.block.value in (ALL_BLOCKS, band.block)]
        for band in bands[:MAX_BANDS]:
            size = len(band.members)
            cut = f" (first {MAX_MEMBERS} of {size:,})" * (size > MAX_MEMBERS)
            name = widgets.HTML(escape(band.name + cut), layout={"flex": "none"})
            buttons = [self._button(band, place) for place in range(min(size, MAX_MEMBERS))]
            rows += [name, widgets.HBox(buttons, layout={"flex_flow": "row wrap", "flex": "none"})]
            self.members += buttons
            self._made += [name.style, *(button.style for button in buttons)]
        if len(bands) > MAX_BANDS:
            rows.append(widgets.HTML(f"and {len(bands) - MAX_BANDS:,} more hyperedges"))
            self._made.append(rows[-1].style)
        self._rows.children = rows
        self._made += [part for widget in rows + self.members for part in (widget, widget.layout)]
        for widget in stale:  # The kernel keeps every widget alive until it is closed.
            widget.close()

    def _member(self, band: Band, place: int) -> tuple[str, str]:
        """The caption and the tooltip of one member."""
        look, node, distance = self._look, band.members[place], band.distance[place]
        label = "" if (known := self._label(node)) is None else f" ({shorten(known)})"
        tooltip = self._details(node) + ("" if isnan(distance) else f", distance {distance:.3g}")
        return shorten(look.ids[node]) + label, tooltip

    def _button(self, band: Band, place: int) -> Any:
        node, (caption, tooltip) = band.members[place], self._member(band, place)
        underline = f"4px solid {style(self._look.codes[node])['color']}"
        button = self._widgets.Button(
            description=caption, tooltip=tooltip, layout={"width": "auto", "border_bottom": underline}
        )
        button.on_click(lambda _: self._go(node))
        return button
