"""One method on one split: fitted without the test labels, then scored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import is_labelled
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.evaluation.baseline import Baseline
from hgmf.evaluation.conditions import Condition
from hgmf.evaluation.journal import Records
from hgmf.evaluation.metrics import score_groups
from hgmf.evaluation.splits import Split


@dataclass
class Trial:
    """Scores a method under one condition after another, and fits it again only if its input changes.

    Attributes:
        data: All the samples, with their labels as the model reads them.
        task: ``"multiclass"``, ``"multilabel"`` or ``"regression"``.
        split: The samples to test on, and the seed.
        protocol: ``"transductive"`` or ``"inductive"``.
        failures_in: Whether failures strike the ``"test"`` samples or ``"all"``.
        model: The estimator to clone.
        baseline: The name of a :class:`Baseline` to fit in its place.
        text: Side text, by class or as an array by row.
        validation: A mask of the samples to validate on.
        sentiment: Whether to add Acc-2 and Acc-7.
    """

    data: MultimodalData
    task: str
    split: Split
    protocol: str
    failures_in: str
    model: HGMFEstimator
    baseline: str | None
    text: Any
    validation: np.ndarray | None
    sentiment: bool

    def __post_init__(self) -> None:
        self._fitted: Any = None
        self._names: list[str] = []

    def run(self, condition: Condition) -> Records:
        """The scores of each group of test samples; none if the failure leaves nothing to learn or score."""
        known = is_labelled(self.data.y)
        struck = self.split.test & known if self.failures_in == "test" else np.ones_like(known)
        data, rows = condition.apply(self.data, struck, self.split.seed)
        test, known, transductive = self.split.test[rows], known[rows], self.protocol == "transductive"
        if not ((test & known).any() and (~test & known).any()):
            return []
        if self._fitted is None or transductive or self.failures_in == "all":
            seen = np.flatnonzero(~test | transductive)
            self._fit(data[seen], rows[seen])

        # A modality that training never met is of no use in a test sample.
        readable = _only(data, self._names)
        scored = np.flatnonzero(test & known & readable.present.any(1))
        if not len(scored):
            return []
        tested = readable[scored]
        if self.baseline:
            beliefs = self._fitted.predict_beliefs(tested)
        else:
            values = self._fitted.beliefs_[scored] if transductive else self._fitted.predict_beliefs(tested)
            beliefs = pd.DataFrame(np.asarray(values), columns=self._fitted.task_.names)
        absent = ~data.present[struck[rows]]
        rates = {"absent_cells": float(absent.mean()), "incomplete_samples": float(absent.any(1).mean())}
        present = pd.DataFrame(tested.present, columns=tested.names)
        return [
            rates | group for group in score_groups(self.task, tested.y, beliefs, present, self.sentiment)
        ]

    def _fit(self, data: MultimodalData, rows: np.ndarray) -> None:
        """Fits on ``data``, which holds those ``rows`` of the whole."""
        self._names = [name for name, modality in data.modalities.items() if modality.present.any()]
        labels: Any = data.y
        y = labels.mask(pd.Series(self.split.test[rows], index=labels.index), axis=0)
        data = MultimodalData(_only(data, self._names), y)
        unmet = set(self.data.names) - set(self._names)
        options = {name: given for name, given in (self.model.modalities or {}).items() if name not in unmet}
        if self.baseline:
            self._fitted = Baseline(self.baseline, self.task, options, self.split.seed).fit(data, y)
            return
        model = clone(self.model).set_params(
            modalities=options or None, random_state=self.split.seed, checkpoint=None, verbose=False
        )
        text = self.text if isinstance(self.text, Mapping | None) else self.text[rows].tolist()
        validation = None if self.validation is None else self.validation[rows]
        self._fitted = model.fit(data, y, text=text, validation=validation)


def _only(data: MultimodalData, names: list[str]) -> MultimodalData:
    return data.with_modalities({name: data.modalities[name] for name in names})
