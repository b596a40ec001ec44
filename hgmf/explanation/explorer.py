"""A notebook widget for walking through a graph with the model in it."""

import io
from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hgmf.data.multimodal_data import MultimodalData
from hgmf.explanation.explanation import Explanation
from hgmf.explanation.fitted import Fitted
from hgmf.explanation.html import cell, render
from hgmf.explanation.review import STATUSES, Review, known_labels, pattern_colours, seen_labels
from hgmf.tasks import Labels
from hypergraph.explore.explorer import Explorer
from hypergraph.lookup import Band
from hypergraph.palette import INK, shorten
from hypergraph.plot import sample_map

PICKED = 300
MAP_INCHES = 5.2, 3.0


class ModelExplorer(Explorer):
    """Adds to :class:`Explorer` a map, the prediction and its reasons, attention, and labelling.

    Args:
        estimator: The fitted estimator.
        explain: Its method of that name.
        data: The samples given to ``fit``, for their values and any labels that it did not read.
        sample: Where to start; by default, at the worst error.

    Attributes:
        colour: The drop-down that colours the map.
        picker: The one that lists wrong, unfamiliar and doubtful predictions.
        label: The text box for a label.
        assign: The button that gives the sample that label, or with an empty box takes it back.
    """

    rows_height = "190px"

    def __init__(
        self, estimator: Fitted, explain: Callable[..., Explanation], data: MultimodalData | None, sample: Any
    ) -> None:
        graph = estimator.model_.graph
        if graph is None:
            raise ValueError("explore needs the model's graph: fit it with num_layers of at least 1")
        self._estimator, self._explain = estimator, partial(explain, X=data)
        self._review, self._seen = Review(estimator, known_labels(estimator, data)), seen_labels(estimator)
        self._given: dict[int, Any] = {}
        look = graph.lookup
        self._colours = self._review.colours() | {"pattern": pattern_colours(look)}
        super().__init__(graph, look.ids[self._review.order[0]] if sample is None else sample)

    @property
    def labels(self) -> Labels:
        """The labels given here, by id or row, in the order given."""
        rows, values, like = list(self._given), list(self._given.values()), self._seen
        if like.ndim == 1:
            return pd.Series(values, self._index[rows], dtype=like.dtype)
        return pd.DataFrame(values, self._index[rows], like.columns, dtype=float)

    @property
    def y(self) -> Labels:
        """The labels that the model had, with those given here, ready for another ``fit``."""
        y = self._seen.copy()
        y.iloc[list(self._given)] = self.labels.to_numpy()
        return y.set_axis(self._index)

    @property
    def _index(self) -> pd.Index:
        index = self._estimator.index_
        return self._seen.index if index is None else index

    def _panels(self) -> list[Any]:
        widgets, task, y = self._widgets, self._estimator.task_, self._review.y
        self.colour = widgets.Dropdown(options=list(self._colours), description="Colour by")
        self.picker = widgets.Dropdown(
            options=self._picks(), description="Look at", layout={"width": "460px"}
        )
        self.label = widgets.Combobox(
            options=task.names.astype(str).tolist() if task.exclusive else [],
            placeholder="a class, known or new" if task.exclusive else _wanted(y),
            description="Label",
        )
        self.assign, self._said = widgets.Button(description="Set label"), widgets.HTML()
        self._map = widgets.Image(format="png", layout={"width": "52%", "object_fit": "contain"})
        self._account = widgets.HTML(layout={"width": "47%", "max_height": "300px", "overflow": "auto"})
        self.colour.observe(lambda _: self._draw_map(), "value")
        self.picker.observe(self._on_pick, "value")
        self.assign.on_click(self._on_assign)
        rows = [self.colour, self.picker], [self._map, self._account], [self.label, self.assign, self._said]
        return [widgets.HBox(row, layout={"flex_flow": "row wrap"}) for row in rows]

    def _picks(self) -> list[tuple[str, int]]:
        review, picks, counts = self._review, [], []
        for code, status in enumerate(STATUSES[:-1]):
            rows = review.order[review.status[review.order] == code]
            counts += [f"{len(rows):,} {status}" + f" (first {PICKED})" * (len(rows) > PICKED)] * bool(
                len(rows)
            )
            picks += [(f"{status}: {shorten(self._look.ids[row])}", int(row)) for row in rows[:PICKED]]
        return [(", ".join(counts) or "nothing is wrong or in doubt", -1), *picks]

    def _on_pick(self, change: Any) -> None:
        if change.new >= 0:
            self._go(change.new)

    def _on_assign(self, _: Any) -> None:
        words, node = self.label.value.strip(), self._node
        try:
            label = self._parse(words) if words else None
        except ValueError as error:
            self._said.value = escape(str(error))
            return
        self._given.pop(node, None)
        self._given |= {} if label is None else {node: label}
        self._said.value = f"{len(self._given):,} given here: see <code>.labels</code> and <code>.y</code>"

    def _parse(self, words: str) -> Any:
        task, y = self._estimator.task_, self._review.y
        if task.exclusive:
            known = dict(zip(task.names.astype(str), task.names.tolist()))
            if words in known or all(isinstance(name, str) for name in known.values()):
                return known.get(words, words)
            if not words.removeprefix("-").isdecimal():
                raise ValueError("the classes are whole numbers")
            return int(words)
        numbers = pd.to_numeric(pd.Series(words.split(",")), errors="coerce").to_numpy(dtype=float)
        if len(numbers) != pd.DataFrame(y).shape[1] or not np.isfinite(numbers).all():
            raise ValueError(f"the label must be {_wanted(y)}")
        if not task.continuous and not np.isin(numbers, [0, 1]).all():
            raise ValueError("each label is 0 or 1")
        if y.ndim == 1:
            return numbers[0]
        self._estimator._labels(pd.DataFrame([numbers], columns=y.columns))  # It refuses what `fit` would.
        return numbers

    def _show(self) -> None:
        node = self._node
        row = self._review.table(np.array([node])).iloc[0]
        shown = row["prediction"] if self._estimator.task_.exclusive else None  # An error gets its reasons.
        self._why = why = self._explain(self._look.ids[node], target=shown)
        self._attention = why.neighbours.groupby(["id", "block"])["attention"].sum().to_dict()
        label = {"seen": self._estimator.results_.labelled[node], "in_view": self._review.in_view[node]}
        self._account.value = render("hgmf.explanation", "explorer.html", why=why, row=row, **label)
        self.picker.value = node if node in dict(map(reversed, self.picker.options)) else -1  # type: ignore[arg-type]
        self.label.value = ", ".join(map(str, np.atleast_1d(self._given.get(node, []))))
        self._draw_map()
        super()._show()

    def _label(self, node: int) -> Any:
        """Only the labels that the model has seen."""
        if not self._estimator.results_.labelled[node]:
            return None
        return ", ".join(map(cell, np.atleast_1d(self._seen.iloc[node])))

    def _member(self, band: Band, place: int) -> tuple[str, str]:
        caption, tooltip = super()._member(band, place)
        node = band.members[place]
        attention = self._attention.get((self._look.ids[node], self._look.block_names[band.block]), np.nan)
        tooltip += f", predicted {cell(self._colours['prediction'].iloc[node])}"
        if np.isnan(attention):
            return caption, tooltip
        return f"{caption} · {attention:.0%}", f"{tooltip}, attention {attention:.1%}"

    def _draw_map(self) -> None:
        points, figure = self._review.points, Figure(figsize=MAP_INCHES, dpi=130, layout="constrained")
        ax = sample_map(points, self._colours[self.colour.value], self.colour.value, figure.add_subplot())
        x, y = points.T
        near = np.concatenate([np.zeros(0, int), *(band.members for band in self._look.bands(self._node))])
        ax.scatter(x[near], y[near], s=36, facecolors="none", edgecolors=INK, linewidths=0.7)
        ax.scatter(x[self._node], y[self._node], s=220, marker="*", color="black", edgecolors="white")
        ax.set_title("The star is this sample, and rings are its neighbours", loc="left", fontsize=9)
        file = io.BytesIO()
        figure.savefig(file, format="png")
        self._map.value = file.getvalue()


def _wanted(y: Labels) -> str:
    return "a number" if y.ndim == 1 else f"numbers for {', '.join(map(str, y.columns))}"
