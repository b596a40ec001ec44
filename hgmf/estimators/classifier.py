"""The classifier."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.base import ClassifierMixin
from torch import Tensor

from hgmf.estimators.estimator import HGMFEstimator
from hgmf.tasks import Labels, Multiclass, Multilabel, Task, class_labels


@dataclass(kw_only=True, repr=False, eq=False)
class HGMFClassifier(ClassifierMixin, HGMFEstimator):
    """Classifies samples that lack whole modalities, learning from labelled and unlabelled ones together.

    A two-dimensional ``y`` of zeros and ones is multi-label. It takes every parameter of
    :class:`hgmf.settings.Settings`, and the two below.

    Args:
        class_weight: ``"balanced"``, or a dict from class to weight. For multi-label targets, the weight of
            each label's positives.
        minus_one: Whether -1 in ``y`` is a ``"class"`` or marks ``"unlabelled"`` samples. Labels of exactly
            -1 and 1 are two classes unless this says otherwise.

    Example:
        >>> nan = np.nan
        >>> X = {"lab": [[0.1], [0.2], [5.1], [5.0], [nan]], "scan": [[1.0], [nan], [9.0], [nan], [8.8]]}
        >>> model = HGMFClassifier(random_state=0).fit(X, ["well", None, "ill", None, None])
        >>> model.transduction_.tolist()
        ['well', 'well', 'ill', 'ill', 'ill']
        >>> model.predict({"scan": [[1.2]]}).tolist()
        ['well']
    """

    class_weight: Literal["balanced"] | dict[Any, float] | None = None
    minus_one: Literal["class", "unlabelled"] | None = None

    @property
    def classes_(self) -> np.ndarray:
        """The sorted classes, or the names of the columns of a multi-label ``y``."""
        return self.task_.names

    @property
    def label_distributions_(self) -> Any:
        """The probability of each class for each sample given to ``fit``."""
        return self.beliefs_

    def predict_proba(self, X: Any, **links: Any) -> Any:
        """The probability of each of ``classes_`` for new samples."""
        return self.predict_beliefs(X, **links)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy on the labelled samples, as new ones. ``X`` and ``y`` are joined as in ``fit``."""
        return super().score(*self._scored(X, y, sample_weight))

    def _labels(self, y: Labels) -> Labels:
        return class_labels(y, self.minus_one)

    def _code(self, y: Labels) -> tuple[Task, Tensor]:
        return (Multiclass if y.ndim == 1 else Multilabel).code(y, self.class_weight)
