"""The regressor."""

from typing import Any

from sklearn.base import MultiOutputMixin, RegressorMixin
from torch import Tensor

from hgmf.estimators.estimator import HGMFEstimator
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

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R² on the labelled samples, as new ones. ``X`` and ``y`` are joined as in ``fit``."""
        return super().score(*self._scored(X, y, sample_weight))

    def _code(self, y: Labels) -> tuple[Task, Tensor]:
        return Regression.code(y)
