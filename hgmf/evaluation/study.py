"""What every method of a comparison shares."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from hgmf.data.groups import find_groups
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import is_labelled
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.estimators.side_text import text_by_row
from hgmf.evaluation.problem import labels_for


class Predicted(NamedTuple):
    """A method's forecast of the samples at some positions."""

    rows: np.ndarray
    forecast: np.ndarray


class Study:
    """The samples with their labels and groups, and how predictions of them are scored.

    Args:
        model: The estimator under test.
        data: The samples, with labels.
        groups: A key per sample, beside any that the data has.
        text: The side text that ``fit`` takes.
        sentiment: Whether to add Acc-2 and Acc-7.
        weights: The ``sample_weight`` that ``fit`` takes, by position.

    Attributes:
        data: The samples, with the labels as the model reads them and all groups in ``meta``.
        task: The name of the task.
        known: Whether each sample has a label.
        groups: A code per sample. One that stands alone has its own.
        positions: Where each sample stands in the data that was given.
        notes: Sentences on the groups that were found.
    """

    def __init__(
        self,
        model: HGMFEstimator,
        data: MultimodalData,
        groups: Any = None,
        text: Any = None,
        sentiment: bool = False,
        weights: np.ndarray | None = None,
    ) -> None:
        task, y = labels_for(model, data)
        codes, self.notes = find_groups(data, groups)
        self.data = MultimodalData(
            data, y, meta=data.meta if codes is None else data.meta.assign(group=codes)
        )
        self.model, self.task, self.known = model, task.kind, is_labelled(y)
        self.groups = np.arange(len(data)) if codes is None else codes
        scorer = task.scorer.of(y[self.known])
        self.scorer = scorer.with_sentiment() if sentiment else scorer
        self.positions, self._text, self._weights = np.arange(len(data)), text, weights
        if not isinstance(text, Mapping | None):
            self._text = np.array(text_by_row(text, y, data.ids, wanted=True), dtype=object)

    def subset(self, rows: np.ndarray) -> Self:
        """The same study of fewer samples."""
        other = copy.copy(self)
        other.data, other.known, other.groups = self.data[rows], self.known[rows], self.groups[rows]
        other.positions = self.positions[rows]
        return other

    def labels(self, rows: np.ndarray) -> Any:
        """The labels of the samples at these positions."""
        return self.data.y.iloc[rows]  # type: ignore[union-attr]

    def truth(self, rows: np.ndarray) -> np.ndarray:
        """The same, as the scorer takes them."""
        return self.scorer.truth(self.labels(rows))

    def text(self, rows: np.ndarray, tested: np.ndarray | bool = False) -> Any:
        """The ``text`` argument of a fit on those samples. That of ``tested`` ones is withheld."""
        if not isinstance(self._text, np.ndarray):
            return self._text
        return np.where(tested, np.array(None), self._text[self.positions[rows]]).tolist()

    def weights(self, rows: np.ndarray) -> np.ndarray | None:
        """The ``sample_weight`` argument of a fit on those samples."""
        return None if self._weights is None else self._weights[self.positions[rows]]

    def table(self, rows: np.ndarray, forecast: np.ndarray) -> pd.DataFrame:
        """A forecast of those samples beside their labels, indexed by id or else by position."""
        ids = self.positions[rows] if self.data.ids is None else self.data.ids[rows]
        return self.scorer.table(forecast, self.labels(rows)).set_axis(ids).rename_axis("id")

    def by_class(self, methods: Mapping[str, Predicted]) -> pd.DataFrame:
        """The scorer's table of classes for each ``method``."""
        tables = {
            name: self.scorer.by_class(self.truth(rows), forecast)
            for name, (rows, forecast) in methods.items()
        }
        return pd.concat(tables, names=["method"]).reset_index("method").reset_index(drop=True)

    def leak_notes(self, test: np.ndarray) -> list[str]:
        """Says so if a split that the user chose has labelled samples of one group on both sides."""
        shared = np.isin(self.groups[test & self.known], self.groups[~test & self.known])
        note = (
            f"{shared.sum():,} of {len(shared):,} test samples share a group with a training sample, or copy"
            " one, so these scores do not hold for new groups."
        )
        return [note] if shared.any() else []
