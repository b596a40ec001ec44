"""The regressor."""

from typing import Any

import pandas as pd
from sklearn.base import MultiOutputMixin, RegressorMixin
from torch import Tensor

from hgmf.data.survival import find_survival
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.estimators.results import by_id
from hgmf.tasks import Labels, Regression, Task


class HGMFRegressor(MultiOutputMixin, RegressorMixin, HGMFEstimator):
    """Predicts one or several numbers for samples that lack whole modalities.

    It takes every parameter of :class:`hgmf.settings.Settings`.

    Example:
        >>> import numpy as np
        >>> x = np.linspace(0, 1, 50)[:, None]
        >>> model = HGMFRegressor(random_state=0).fit({"a": x, "b": x**2}, 10 * x[:, 0])
        >>> model.predict({"a": [[0.5]], "b": [[0.25]]}).round().tolist()
        [5.0]
    """

    kind = "regressor"
    task_: Regression

    def predict_interval(self, X: Any = None, coverage: float = 0.9, **links: Any) -> Any:
        """The lower and upper end for each sample: ``[samples, 2]``, or ``[samples, outputs, 2]``.

        Args:
            X: New samples. By default those given to ``fit``, the labelled ones as they were held out.
            coverage: The least share of the samples whose interval holds their target.
            **links: As in :meth:`predict`.
        """
        beliefs, counts, index = self._unseen(X, links)
        ends, columns = self.task_.intervals(beliefs, coverage, counts), ["lower", "upper"]
        if self.task_.channels == 1:
            return by_id(ends[:, 0], index, columns)
        if index is None:
            return ends
        return by_id(
            ends.reshape(len(ends), -1), index, pd.MultiIndex.from_product([self.task_.names, columns])
        )

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R² on the labelled samples, as new ones. ``X`` and ``y`` are joined as in ``fit``."""
        return super().score(*self._scored(X, y, sample_weight))

    def _code(self, y: Labels) -> tuple[Task, Tensor]:
        for time, event in find_survival(pd.DataFrame(y)):
            raise ValueError(
                f"{time!r} and {event!r} look like a time and an event, and regression would take censored"
                " times for true ones: use HGMFSurvival, or rename the columns if they are plain numbers"
            )
        return Regression.code(y)
