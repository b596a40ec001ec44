"""What kind of problem the labels pose."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import in_split, is_labelled
from hgmf.data.survival import find_survival
from hgmf.estimators.classifier import HGMFClassifier
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.estimators.regressor import HGMFRegressor
from hgmf.estimators.survival import HGMFSurvival
from hgmf.evaluation.whole_numbers import are_class_codes, is_plainly_classes
from hgmf.tasks import Labels, Task

ESTIMATORS: dict[str, type[HGMFEstimator]] = {
    "classification": HGMFClassifier,
    "regression": HGMFRegressor,
    "survival": HGMFSurvival,
}


def estimator_for(data: MultimodalData, task: str | None = None, **settings: Any) -> HGMFEstimator:
    """Returns the unfitted estimator that suits the labels, with a warning where that is a judgement.

    Args:
        data: The samples, with labels.
        task: ``"classification"``, ``"regression"`` or ``"survival"``, to overrule :func:`choose_task`.
        **settings: The estimator's parameters.
    """
    if task is None:
        task, notes = choose_task(data, settings.get("modalities"))
        for note in notes:
            warnings.warn(note, stacklevel=2)
    if task not in ESTIMATORS:
        raise ValueError(f"task must be one of {tuple(ESTIMATORS)}, not {task!r}")
    if task == "regression":
        y = _given_labels(data)[~in_split(data, "test")].dropna()
        _need_numbers(y)
    for name in settings.keys() - ESTIMATORS[task]().get_params().keys():
        raise ValueError(f"{name} is no setting of {task}: leave it out, or set task")
    return ESTIMATORS[task](**settings)


def choose_task(data: MultimodalData, modalities: Any = None) -> tuple[str, list[str]]:
    """Reads the task from the labels outside the test split. Returns it, and notes on any judgement.

    Text is a class, and so are whole numbers that are few or behave as codes. Several columns of zeros and
    ones are multi-label. Two columns named as a time and an event are survival. All else is regression.
    """
    taught = is_labelled(_given_labels(data)) & ~in_split(data, "test")
    y = _given_labels(data)[taught]
    if y.ndim == 2:
        return _task_of_columns(y)
    if y.empty or not pd.api.types.is_numeric_dtype(y.infer_objects()):
        return "classification", []
    values = y.to_numpy(dtype=float)
    if (values != values.round()).any() or np.isinf(values).any():
        return "regression", []
    if is_plainly_classes(values):
        return "classification", []
    codes = are_class_codes(data[taught], values, modalities)
    task, other = ("classification", "regression") if codes else ("regression", "classification")
    note = (
        f"the labels are {y.nunique():,} whole numbers from {values.min():.0f} to {values.max():.0f}, and are"
        f" read as {'codes of classes' if codes else 'a quantity'}; if they are not, set task to {other}"
    )
    return task, [note]


def labels_for(model: HGMFEstimator, data: MultimodalData) -> tuple[type[Task], Labels]:
    """Returns the kind of task that the model would fit, and the labels as it reads them."""
    y = model._labels(_given_labels(data))
    return type(model._code(y[~in_split(data, "test")])[0]), y


def _given_labels(data: MultimodalData) -> Labels:
    if data.y is None:
        raise ValueError("the data has no labels: add labels.csv (id, label), or set label to their column")
    return data.y


def _task_of_columns(y: pd.DataFrame) -> tuple[str, list[str]]:
    if y.isin([0, 1]).all(axis=None):
        return "classification", []
    pairs = find_survival(y)
    if pairs and y.shape[1] == 2:
        return "survival", []
    times = (y.select_dtypes("number") >= 0).all() & (y.nunique() > 2)
    if not pairs and y.shape[1] == 2 and times.any() and (y.nunique() == 2).any():
        pairs = [(times.idxmax(), y.nunique().idxmin())]
    return "regression", [
        f"the labels {time!r} and {event!r} look like a follow-up time and an event, but are read as plain"
        " numbers, censored or not: for survival, set time and event to them in place of label"
        for time, event in pairs
    ]


def _need_numbers(y: Labels) -> None:
    for name, column in pd.DataFrame(y).items():
        if len(words := column[pd.to_numeric(column, errors="coerce").isna()]):
            raise ValueError(
                f"the label {name!r} has {words.iloc[0]!r}, but regression needs numbers, "
                "and so do several labels at once"
            )
