"""One method on one split: fitted without the test labels, then scored."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from hgmf.data.multimodal_data import MultimodalData
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.evaluation.baseline import Baseline
from hgmf.evaluation.conditions import Condition
from hgmf.evaluation.metrics import score_groups
from hgmf.evaluation.splits import Split
from hgmf.evaluation.study import Predicted, Study


class Run(NamedTuple):
    """The scores of each group of test samples, and for the data as given, what they came from."""

    records: list[dict[str, Any]]
    predicted: Predicted | None = None


@dataclass
class Trial:
    """Scores a method under one condition after another, and fits it again only if its input changes.

    Attributes:
        study: All the samples, with their labels.
        split: The samples to test on, and the seed.
        method: An estimator to clone, or the name of a :class:`Baseline`.
        protocol: ``"transductive"`` or ``"inductive"``.
        failures_in: Whether failures strike the ``"test"`` samples or ``"all"``.
        validation: A mask of the samples to validate on.
    """

    study: Study
    split: Split
    method: HGMFEstimator | str
    protocol: str = "transductive"
    failures_in: str = "test"
    validation: np.ndarray | None = None

    def __post_init__(self) -> None:
        self._fitted: Any = None
        self._names: list[str] = []

    @property
    def fits_once(self) -> bool:
        """Whether no failure reaches training, so that one fit serves every condition."""
        return self.protocol == "inductive" and self.failures_in == "test"

    def run(self, condition: Condition) -> Run:
        """Has no records if the failure leaves nothing to learn or to score."""
        study = self.study
        struck = self.split.test & study.known if self.failures_in == "test" else np.ones_like(study.known)
        data, rows = condition.apply(study.data, struck, self.split.seed)
        test, known = self.split.test[rows], study.known[rows]
        if not ((test & known).any() and (~test & known).any()):
            return Run([])
        if self._fitted is None or not self.fits_once:
            seen = np.flatnonzero(~test | (self.protocol == "transductive"))
            self._fit(data[seen], rows[seen])

        # A modality that training never met is of no use in a test sample.
        readable = _only(data, self._names)
        scored = np.flatnonzero(test & known & (readable.present.any(1) | bool(data.links)))
        if not len(scored):
            return Run([])
        tested = readable[scored]
        forecast = self._forecast(tested, scored)
        absent = ~data.present[struck[rows]]
        rates = {"absent_cells": float(absent.mean()), "incomplete_samples": float(absent.any(1).mean())}
        groups = score_groups(study.scorer, study.truth(rows[scored]), forecast, tested)
        predicted = Predicted(rows[scored], forecast) if condition.failure == "none" else None
        return Run([rates | group for group in groups], predicted)

    def _fit(self, data: MultimodalData, rows: np.ndarray) -> None:
        """Fits on ``data``, which holds those ``rows`` of the whole."""
        self._names = [name for name, modality in data.modalities.items() if modality.present.any()]
        self._names = self._names or data.names  # where links carry it all
        labels: Any = data.y
        y = labels.mask(pd.Series(self.split.test[rows], index=labels.index), axis=0)
        data = MultimodalData(_only(data, self._names), y)
        unmet = set(self.study.data.names) - set(self._names)
        given = self.study.model.modalities or {}
        options = {name: value for name, value in given.items() if name not in unmet}
        if isinstance(self.method, str):
            self._fitted = Baseline(self.method, self.study.task, options, self.split.seed).fit(data, y)
            return
        model = clone(self.method).set_params(
            modalities=options or None,
            random_state=self.split.seed,
            checkpoint=None,
            verbose=False,
            distributed=False,
        )
        validation = None if self.validation is None else self.validation[rows]
        text = self.study.text(rows, self.split.test[rows])
        weights = self.study.weights(rows)
        self._fitted = model.fit(data, y, sample_weight=weights, text=text, validation=validation)

    def _forecast(self, tested: MultimodalData, positions: np.ndarray) -> np.ndarray:
        if isinstance(self.method, str):
            return self.study.scorer.forecast(self._fitted.predict_beliefs(tested))
        if self.protocol == "transductive":
            beliefs = np.asarray(self._fitted.beliefs_)[positions]
        else:
            beliefs = np.asarray(self._fitted.predict_beliefs(tested))
        task = self._fitted.task_
        return self.study.scorer.forecast(pd.DataFrame(beliefs, columns=task.names), task)


def _only(data: MultimodalData, names: list[str]) -> MultimodalData:
    return data.with_modalities({name: data.modalities[name] for name in names})
