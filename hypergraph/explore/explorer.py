"""A notebook widget for walking through a graph."""

from html import escape
from math import isnan
from typing import Any

from hypergraph.extras import require
from hypergraph.palette import style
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
        back: The button that returns to the previous sample.
        members: The buttons of the members on show.
    """

    def __init__(self, graph: GraphStructure, sample: Any = None) -> None:
        self._widgets = widgets = require("ipywidgets", extra="notebook")
        self._look = look = graph.lookup
        self._trail = [0 if sample is None else look.node(sample)]
        self._made: list[Any] = []
        self.members: list[Any] = []
        self.sample = widgets.Combobox(
            value=str(look.ids[self._trail[0]]),
            options=look.ids[:SUGGESTIONS].astype(str).tolist(),
            description="Sample",
            continuous_update=False,
        )
        self.block = widgets.Dropdown(description="Block")
        self.back = widgets.Button(description="Back")
        self._heading, self._rows = widgets.HTML(), widgets.VBox()
        self.widget = widgets.VBox(
            [widgets.HBox([self.sample, self.block, self.back]), self._heading, self._rows]
        )
        self.sample.observe(self._on_sample, "value")
        self.block.observe(lambda _: self._draw(), "value")
        self.back.on_click(self._on_back)
        self._arrive()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.widget._repr_mimebundle_(**options)

    def _on_sample(self, change: Any) -> None:
        try:
            node = self._look.node(change.new)
        except ValueError as error:
            self._heading.value = escape(str(error))
            return
        if node != self._trail[-1]:
            self._trail.append(node)
        self._arrive()

    def _on_back(self, _: Any) -> None:
        if len(self._trail) > 1:  # A double click can arrive before the button is disabled.
            self._trail.pop()
        self._go(self._trail[-1])

    def _go(self, node: int) -> None:
        self.sample.value = str(self._look.ids[node])

    def _arrive(self) -> None:
        """Offers the new sample's blocks, keeping the filter if it has that block too."""
        look, node, wanted = self._look, self._trail[-1], self.block.value
        blocks = list(dict.fromkeys(band.block for band in look.bands(node)))
        self.block.options = [("all", ALL_BLOCKS), *((look.block_names[block], block) for block in blocks)]
        self.block.value = wanted if wanted in blocks else ALL_BLOCKS
        self.back.disabled = len(self._trail) == 1
        self._heading.value = f"<b>{escape(self._details(node))}</b>"
        self._draw()

    def _details(self, node: int) -> str:
        look = self._look
        label = "unlabelled" if look.codes[node] < 0 else f"label {look.labels(node)}"
        return f"{look.ids[node]}: {label}, has {look.pattern_names[look.node_type[node]]}"

    def _draw(self) -> None:
        look, widgets, stale = self._look, self._widgets, self._made
        self._made, self.members, rows = [], [], []
        bands = [band for band in look.bands(self._trail[-1]) if self.block.value in (ALL_BLOCKS, band.block)]
        for band in bands[:MAX_BANDS]:
            cut = (
                f" (first {MAX_MEMBERS} of {len(band.members):,})" if len(band.members) > MAX_MEMBERS else ""
            )
            name = widgets.HTML(escape(band.name + cut))
            buttons = list(map(self._button, band.members[:MAX_MEMBERS], band.distance))
            rows += [name, widgets.HBox(buttons, layout={"flex_flow": "row wrap"})]
            self.members += buttons
            self._made += [name.style, *(button.style for button in buttons)]
        if len(bands) > MAX_BANDS:
            rows.append(widgets.HTML(f"and {len(bands) - MAX_BANDS:,} more hyperedges"))
            self._made.append(rows[-1].style)
        self._rows.children = rows
        self._made += [part for widget in rows + self.members for part in (widget, widget.layout)]
        for widget in stale:  # The kernel keeps every widget alive until it is closed.
            widget.close()

    def _button(self, node: int, distance: float) -> Any:
        look = self._look
        button = self._widgets.Button(
            description=str(look.ids[node]) + ("" if look.codes[node] < 0 else f" ({look.labels(node)})"),
            tooltip=self._details(node) + ("" if isnan(distance) else f", distance {distance:.3g}"),
            layout={"width": "auto", "border_bottom": f"4px solid {style(look.codes[node])['color']}"},
        )
        button.on_click(lambda _: self._go(node))
        return button
