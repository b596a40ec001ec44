"""The classifier."""

from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from torch import Tensor

from hgmf.data.multimodal_data import MultimodalData
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.estimators.results import by_id
from hgmf.estimators.side_text import with_described_classes
from hgmf.tasks import Classification, Labels, Multiclass, Multilabel, Task, class_labels


@dataclass(kw_only=True, repr=False, eq=False)
class HGMFClassifier(ClassifierMixin, HGMFEstimator):
    """Classifies samples that lack whole modalities, learning from labelled and unlabelled ones together.

    A two-dimensional ``y`` of zeros and ones is multi-label. It takes every parameter of
    :class:`hgmf.settings.Settings`, and those below.

    Args:
        class_weight: ``"balanced"``, or a dict from class to weight. For multi-label targets, the weight of
            each label's positives.
        minus_one: Whether -1 in ``y`` is a ``"class"`` or marks ``"unlabelled"`` samples. Labels of exactly
            -1 and 1 are two classes unless this says otherwise.
        sensitivity: The share of the positive class that ``predict`` should find. The threshold that does so
            is chosen on held-out predictions.
        precision: Likewise, the share of its positive predictions that should be right. Set one or neither.
        pos_label: The class that those are for. By default the second of two, or every label of several.

    Example:
        >>> nan = np.nan
        >>> X = {"lab": [[0.1], [0.2], [5.1], [5.0], [nan]], "scan": [[1.0], [nan], [9.0], [nan], [8.8]]}
        >>> model = HGMFClassifier(random_state=0).fit(X, ["well", None, "ill", None, None])
        >>> model.transduction_.tolist()
        ['well', 'well', 'ill', 'ill', 'ill']
        >>> model.predict({"scan": [[1.2]]}).tolist()
        ['well']
    """

    kind = "classifier"

    class_weight: Literal["balanced"] | dict[Any, float] | None = None
    minus_one: Literal["class", "unlabelled"] | None = None
    sensitivity: float | None = None
    precision: float | None = None
    pos_label: Any = None

    @property
    def classes_(self) -> np.ndarray:
        """The sorted classes, or the names of the columns of a multi-label ``y``."""
        return self.task_.names

    @property
    def label_distributions_(self) -> Any:
        """The probability of each class for each sample given to ``fit``."""
        return self.beliefs_

    @property
    def threshold_(self) -> Any:
        """The probability from which the positive class is predicted, or one for each of several labels."""
        thresholds = self._task.thresholds
        if thresholds is None:
            raise AttributeError("threshold_ exists only after a fit with sensitivity or precision")
        return float(thresholds[0]) if len(thresholds) == 1 else thresholds

    @property
    def _task(self) -> Classification:
        return cast(Classification, self.task_)

    def predict_set(self, X: Any = None, coverage: float = 0.9, **links: Any) -> Any:
        """The classes that each sample may have: booleans, ``[samples, classes]``.

        Args:
            X: New samples. By default those given to ``fit``, the labelled ones as they were held out.
            coverage: The least share of each class's members whose sets hold it.
            **links: As in :meth:`predict`.
        """
        beliefs, counts, index = self._unseen(X, links)
        return by_id(self._task.sets(beliefs, coverage, counts), index, self.classes_)

    def predict_proba(self, X: Any, **links: Any) -> Any:
        """The probability of each of ``classes_`` for new samples."""
        return self.predict_beliefs(X, **links)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy on the labelled samples, as new ones. ``X`` and ``y`` are joined as in ``fit``."""
        return super().score(*self._scored(X, y, sample_weight))

    def _labels(self, y: Labels) -> Labels:
        return class_labels(y, self.minus_one)

    def _with_described_classes(self, text: Any, y: Labels, data: MultimodalData) -> tuple[Labels, list[str]]:
        return with_described_classes(text if self.grounding else None, y, data, self.modalities)

    def _code(self, y: Labels) -> tuple[Task, Tensor]:
        task, outcome = (Multiclass if y.ndim == 1 else Multilabel).code(y, self.class_weight)
        if self.sensitivity is not None and self.precision is not None:
            raise ValueError("one threshold serves one goal: set sensitivity or precision, not both")
        if self.sensitivity is not None:
            task.aim("sensitivity", self.sensitivity, self.pos_label)
        if self.precision is not None:
            task.aim("precision", self.precision, self.pos_label)
        return task, outcome

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags
