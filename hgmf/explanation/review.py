"""Which predictions are wrong, and which are in doubt."""

from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import is_labelled
from hgmf.explanation.fitted import Fitted
from hgmf.explanation.html import cell
from hgmf.tasks import Labels
from hypergraph.lookup import Lookup
from hypergraph.plot.scatter import NAMED_PATTERNS, flat, principal

DOUBTFUL = 0.3
DOUBTFUL_GAP = 0.75
STATUSES = np.array(["wrong", "unfamiliar", "doubtful", ""], dtype=object)


class Refitted(NamedTuple):
    """What other fits, which never had their labels, made of the samples at some ``rows``."""

    rows: np.ndarray
    beliefs: np.ndarray
    decisions: pd.Series


class Review:
    """Sets predictions that never saw their own label against the labels, for the samples given to ``fit``.

    Args:
        estimator: The fitted estimator.
        y: A label or NaN for each sample; by default those that it was given.
        refitted: Predictions to take in place of its own, which are held out where there is a label.

    Attributes:
        in_view: Whether a sample's only prediction has seen its label, as in some format 1 files.
        known: The rows that can be judged: they have a label, and it was not in view.
        doubt: The probability of being wrong. Where the task has none, the mean gap between a sample's
            prediction and its neighbours', in standard deviations.
        error: How far off each prediction is, by the task's scorer; zero without a label.
        status: An index into ``STATUSES``.
    """

    def __init__(self, estimator: Fitted, y: Labels | None = None, refitted: Refitted | None = None) -> None:
        task, results = estimator.task_, estimator.results_
        self.estimator, self.beliefs = estimator, results.honest
        self.in_view = results.labelled & np.isnan(results.held_out).any(1)
        if refitted is not None:
            self.beliefs[refitted.rows], self.in_view[refitted.rows] = refitted.beliefs, False
        self.y = (seen_labels(estimator) if y is None else y).reset_index(drop=True)
        self.known = np.flatnonzero(is_labelled(self.y) & ~self.in_view)
        labels = self.y.iloc[self.known]
        self.scorer = task.scorer.of(labels, task.names) if len(labels) else task.scorer(task.names)
        self.truth = self.scorer.truth(labels) if len(labels) else np.zeros((0, 0))
        self.forecast = self.scorer.forecast(pd.DataFrame(self.beliefs, columns=task.names), task)
        self._decisions = pd.DataFrame(task.decisions(self.beliefs), dtype=object)
        if refitted is not None and task.exclusive:  # Each refit has chosen its own threshold.
            self.forecast[refitted.rows, len(self.scorer.names) :] = self.scorer.truth(refitted.decisions)
            self._decisions.iloc[refitted.rows, 0] = refitted.decisions.to_numpy()

        self.error, wrong = np.zeros(len(self.y)), np.zeros(len(self.y), dtype=bool)
        if len(labels):
            self.error[self.known], wrong[self.known] = self.scorer.misses(
                self.truth, self.forecast[self.known]
            )
        doubt = self.scorer.doubt(self.forecast)
        if doubt is None:
            self.doubt, self.doubtful_from = self._gap_to_neighbours(), DOUBTFUL_GAP
            self.doubt_means = "the mean gap to the neighbours' predictions, in standard deviations"
        else:
            self.doubt, self.doubtful_from = doubt, DOUBTFUL
            self.doubt_means = "the probability, by the model, that the prediction is wrong"
        self.status = np.select([wrong, results.unfamiliar, self.doubt >= self.doubtful_from], [0, 1, 2], 3)

    @cached_property
    def order(self) -> np.ndarray:
        """The rows by status, the worst error or the most doubt first."""
        return np.lexsort((-np.where(self.status == 0, self.error, self.doubt), self.status))

    @cached_property
    def points(self) -> np.ndarray:
        """Each sample's place on a map, by an embedding that has not seen its label."""
        embedding = self.estimator.results_.embedding
        values = self.beliefs if embedding is None else embedding
        return flat(principal(values, values, 2))

    def colours(self) -> dict[str, pd.Series]:
        """What a map can be coloured by. Of several outputs or labels it shows the first."""
        task = self.estimator.task_
        label = pd.DataFrame(self.y).iloc[:, 0]
        prediction = self._decisions.iloc[:, 0]
        kind = float if task.continuous else "Int64" if not task.exclusive else object
        colours = {"prediction": prediction.astype(kind), "label": label.astype(kind)}
        return colours | {"doubt": pd.Series(self.doubt, dtype=float)}

    def table(self, rows: np.ndarray) -> pd.DataFrame:
        """The ``prediction``, ``label``, ``doubt`` and ``status`` of some rows, by row."""
        parts = self.scorer.table(self.forecast[rows], self.y.iloc[rows])
        columns = {name: _joined(parts, name) for name in ("prediction", "label")}
        columns["label"] = np.where(is_labelled(self.y.iloc[rows]), columns["label"], None)  # type: ignore[call-overload]
        return pd.DataFrame(
            columns | {"doubt": self.doubt[rows], "status": STATUSES[self.status[rows]]}, rows
        )

    def _gap_to_neighbours(self) -> np.ndarray:
        graph, size = self.estimator.model_.graph, len(self.beliefs)
        if graph is None:
            return np.zeros(size)
        source, target = graph.lookup.source, graph.lookup.target
        values = self.estimator.task_.scores_of(self.beliefs).numpy()
        gaps = sum(np.abs(column[source] - column[target]) for column in values.T) / values.shape[1]
        return np.bincount(target, gaps, size) / np.bincount(target, minlength=size).clip(1)


def seen_labels(estimator: Fitted) -> Labels:
    """The labels that ``fit`` read, by row; NaN elsewhere. A format 1 file holds classes at most."""
    task, results, graph = estimator.task_, estimator.results_, estimator.model_.graph
    rows = pd.RangeIndex(len(results.labelled))
    if results.truth is not None:
        return task.scorer(task.names).labels(results.truth).set_axis(rows[results.labelled]).reindex(rows)
    if task.exclusive and graph is not None:
        return pd.Series(graph.lookup.labels(rows), dtype=object)
    return task.scorer(task.names).labels(np.zeros((0, len(task.names)))).reindex(rows)


def known_labels(estimator: Fitted, data: MultimodalData | None) -> Labels:
    """The data's labels, which may hold more than ``fit`` read, if they agree with those. Else those."""
    task, results = estimator.task_, estimator.results_
    if data is not None and data.y is not None:
        with suppress(ValueError, TypeError):  # They are labels of another kind.
            given = estimator._labels(data.y)
            truth = task.scorer(task.names).truth(given[results.labelled])
            if results.truth is None or np.array_equal(truth, results.truth):
                return given
    return seen_labels(estimator)


def pattern_colours(look: Lookup) -> pd.Series:
    """Each sample's pattern or, where no few patterns hold half of the samples, its number of modalities."""
    if np.mean(look.node_type < NAMED_PATTERNS) >= 0.5:
        return pd.Series(look.pattern_names[look.node_type], dtype=object)
    names = np.array([f"{count:2} present" for count in look.patterns.sum(1)], dtype=object)
    return pd.Series(names[look.node_type], dtype=object)


def _joined(table: pd.DataFrame, prefix: str) -> Any:
    """The one column of that name, or else all that start with it, in words."""
    if prefix in table:
        values = table[prefix].to_numpy(dtype=object)
        return np.where(values == "", "(none)", values)
    names = [name for name in table if name.startswith(prefix)]
    parts = [[f"{name[len(prefix) + 1 :]} {cell(value)}" for value in table[name]] for name in names]
    return np.array([", ".join(row) for row in zip(*parts)], dtype=object)
