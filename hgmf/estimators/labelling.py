"""Which samples to label next, and which labels to check again."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from hypergraph.hypernode_graph import HypernodeGraph
from hypergraph.lookup import check_count

LEAST_NEED = 0.3  # A model can be sure of a sample whose class it has never seen.


class Labelling:
    """Advice on labels, for an estimator with ``beliefs_``, ``held_out_``, ``labelled_`` and ``graph_``."""

    def next_labels(self: Any, n: int, skip: Iterable[Any] = ()) -> np.ndarray | pd.Index:
        """Returns the ``n`` unlabelled samples to label next, best first: their ids, or row numbers.

        They lie where no label is near, which finds classes not seen yet, and where the model is unsure.
        Each one counts as labelled when the next is picked, so a batch is diverse.

        Args:
            n: How many.
            skip: Samples that must not be picked, such as those that cannot be labelled.
        """
        graph = _graph(self)
        allowed = np.ones(graph.num_nodes, dtype=bool)
        allowed[[graph.lookup.node(sample) for sample in skip]] = False
        need = None
        if hasattr(self, "classes_"):
            beliefs = np.asarray(self.beliefs_)
            doubt = (beliefs * (1 - beliefs)).sum(axis=1) + 1e-9
            need = LEAST_NEED + (1 - LEAST_NEED) * doubt / doubt.max()
        rows = graph.cover(n, np.asarray(self.labelled_), need, allowed)
        return rows if self.index_ is None else self.index_[rows]

    def doubtful_labels(self: Any, n: int = 20) -> pd.DataFrame:
        """Returns the ``n`` given labels that are likeliest to be wrong, worst first, for one class a sample.

        Each sample is predicted with its own label hidden. The frame is indexed by id, or row number, and has
        the ``label`` and its ``probability``, and the likeliest ``other`` class and ``other_probability``.
        """
        check_count("n", n)
        graph = _graph(self)
        if not np.any(self.labelled_):
            raise ValueError("this model was given no labels, so there are none to doubt")
        if not hasattr(self, "classes_") or not graph.lookup.classes:
            raise ValueError("doubtful_labels needs one class per sample; else compare y with held_out_")
        held_out = np.asarray(self.held_out_)
        rows = np.flatnonzero(np.asarray(self.labelled_) & ~np.isnan(held_out).any(axis=1))
        given = pd.Index(self.classes_, dtype=object).get_indexer(graph.lookup.labels(rows))
        is_given = given[:, None] == np.arange(len(self.classes_))
        others = np.where(is_given, -1, held_out[rows])
        columns = {
            "label": self.classes_[given],
            "probability": held_out[rows, given],
            "other": self.classes_[others.argmax(axis=1)],
            "other_probability": others.max(axis=1),
        }
        order = np.argsort(columns["probability"], kind="stable")
        return pd.DataFrame(columns, rows if self.index_ is None else self.index_[rows]).iloc[order[:n]]


def _graph(model: Any) -> HypernodeGraph:
    check_is_fitted(model)
    if model.graph_ is None:
        raise ValueError("this needs the model's graph: fit it with num_layers of at least 1")
    return model.graph_
