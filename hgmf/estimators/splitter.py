"""Cross-validation where some samples have no label."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils.multiclass import type_of_target

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import is_labelled
from hgmf.data.tables.objects import as_targets


@dataclass(frozen=True)
class LabelledFolds:
    """A ``cv`` for scikit-learn that splits the labelled samples, and always trains on the unlabelled ones.

    scikit-learn's own stratified folds, which a plain ``cv=5`` stands for, refuse a ``y`` that holds NaN.

    Args:
        cv: What splits the labelled samples: any splitter, or a number of folds, stratified for classes.

    Example:
        >>> y = ["ill", "well", None, "ill", "well"]
        >>> [(train.tolist(), test.tolist()) for train, test in LabelledFolds(2).split(None, y)]
        [([2, 3, 4], [0, 1]), ([0, 1, 2], [3, 4])]
    """

    cv: Any = 5

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields the rows to train on and those to test on. ``y`` is by default what ``X`` holds."""
        labels = X.y if y is None and isinstance(X, MultimodalData) else y
        if labels is None:
            raise ValueError("LabelledFolds needs labels: pass y")
        labels = as_targets(labels)
        known = is_labelled(labels)
        rows, given = np.flatnonzero(known), labels[known].infer_objects().to_numpy()
        stratified = type_of_target(given) in ("binary", "multiclass") and _recur(given)
        splitter = check_cv(self.cv, given, classifier=stratified)
        for train, test in splitter.split(rows, given, None if groups is None else np.asarray(groups)[rows]):
            yield np.union1d(rows[train], np.flatnonzero(~known)), rows[test]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits."""
        return check_cv(self.cv).get_n_splits() if X is None else len(list(self.split(X, y, groups)))


def _recur(labels: np.ndarray) -> bool:
    """Whole numbers that seldom recur are a regression's targets."""
    return 2 * len(np.unique(labels)) <= len(labels)
