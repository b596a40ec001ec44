"""What kind of problem the labels pose."""

from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import in_split
from hgmf.estimators.classifier import HGMFClassifier
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.estimators.regressor import HGMFRegressor
from hgmf.tasks import Labels, class_labels

FEW_CLASSES = 20


def estimator_for(data: MultimodalData, task: str | None = None, **settings: Any) -> HGMFEstimator:
    """Returns an unfitted classifier or regressor, whichever suits the labels outside the test split.

    Text is a class. So is a whole number, unless there are over 20 of them and they are not a count from 0 or
    1 without gaps. Several columns of zeros and ones are multi-label. All else is regression.

    Args:
        data: The samples, with labels.
        task: ``"classification"`` or ``"regression"``, to overrule that.
        **settings: The estimator's parameters.
    """
    if task not in (None, "classification", "regression"):
        raise ValueError(f"task must be 'classification' or 'regression', not {task!r}")
    y = _given_labels(data)[~in_split(data, "test")].dropna()
    if task == "classification" or (task is None and _holds_classes(y)):
        return HGMFClassifier(**settings)
    for name, column in pd.DataFrame(y).items():
        if len(words := column[pd.to_numeric(column, errors="coerce").isna()]):
            raise ValueError(
                f"the label {name!r} has {words.iloc[0]!r}, but regression needs numbers, "
                "and so do several labels at once"
            )
    for name in ("class_weight", "minus_one"):
        if name in settings:
            raise ValueError(f"{name} is for classification, but the task is regression: set task")
    return HGMFRegressor(**settings)


def labels_for(model: HGMFEstimator, data: MultimodalData) -> tuple[str, Labels]:
    """Returns the task, as :func:`score` names it, and the labels as the model reads them."""
    y = _given_labels(data)
    if not isinstance(model, HGMFClassifier):
        return "regression", y
    return "multiclass" if y.ndim == 1 else "multilabel", class_labels(y, model.minus_one)


def _given_labels(data: MultimodalData) -> Labels:
    if data.y is None:
        raise ValueError("the data has no labels: add labels.csv (id, label), or set label to their column")
    return data.y


def _holds_classes(y: Labels) -> bool:
    if y.ndim == 2:
        return bool(y.isin([0, 1]).all(axis=None))
    if not pd.api.types.is_numeric_dtype(y.infer_objects()):
        return True
    values = np.unique(y.to_numpy(dtype=float))
    whole = bool((values == values.round()).all())
    return whole and (len(values) <= FEW_CLASSES or (values[0] in (-1, 0, 1) and np.diff(values).max() == 1))
