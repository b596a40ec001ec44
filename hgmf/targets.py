"""From the user's labels to a task and its targets, and back."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import torch
from sklearn.utils.class_weight import compute_class_weight
from torch import Tensor

from hgmf.data.limits import MAX_CLASSES, MAX_EVIDENCE, check_limit
from hgmf.nn.task import Multiclass, Multilabel, Regression, Task

TASKS: dict[str, type[Task]] = {"multiclass": Multiclass, "multilabel": Multilabel, "regression": Regression}
Labels: TypeAlias = pd.Series | pd.DataFrame


@dataclass
class Targets:
    """The coding of the labels.

    Attributes:
        kind: ``"multiclass"``, ``"multilabel"`` or ``"regression"``.
        names: The classes, or the names of the label columns.
        shift: Added to the scores: the log of the class weights, or each output's mean.
        scale: Multiplies the scores first: 1, or each output's standard deviation.
    """

    kind: str
    names: np.ndarray
    shift: np.ndarray
    scale: np.ndarray

    @classmethod
    def of_classes(cls, y: Labels, class_weight: Any) -> tuple[Self, Tensor]:
        """Codes class labels. Returns the coding, and targets that are NaN where there is no label."""
        if isinstance(y, pd.DataFrame):
            values = _numbers(y, "a two-dimensional y is multi-label, so its values must be 0 or 1")
            _refuse(y, ~np.isin(values, (0, 1)) & ~np.isnan(values), "multi-label values must be 0 or 1")
            names, share = np.array(y.columns.tolist()), np.nanmean(values, 0).clip(1e-6, 1 - 1e-6)
            if isinstance(class_weight, str) and class_weight == "balanced":
                class_weight = dict(zip(names.tolist(), (1 - share) / share))
            shift = _log_weights(class_weight, names)
            return cls("multilabel", names, shift, np.ones(len(names))), torch.tensor(values).float()

        known = y.notna().to_numpy()
        names, codes = _classes(y, known)
        check_limit(len(y) * len(names), MAX_EVIDENCE, "samples x classes")  # Before they are allocated.
        if isinstance(class_weight, str) and class_weight == "balanced":
            weights = compute_class_weight("balanced", classes=np.arange(len(names)), y=codes)
            class_weight = dict(zip(names.tolist(), weights))
        target = torch.zeros(len(y), len(names), dtype=torch.float32)
        target[~known], target[np.flatnonzero(known), codes] = torch.nan, 1
        return cls("multiclass", names, _log_weights(class_weight, names), np.ones(len(names))), target

    @classmethod
    def of_numbers(cls, y: Labels) -> tuple[Self, Tensor]:
        """Standardises regression targets, in the same way."""
        frame = pd.DataFrame(y)
        values = _numbers(frame, "regression needs numbers in y; for classes use HGMFClassifier")
        shift, scale = np.nanmean(values, 0), np.nanstd(values, 0)
        scale[scale == 0] = 1
        coding = cls("regression", np.array(frame.columns.tolist()), shift, scale)
        return coding, torch.tensor((values - shift) / scale).float()

    def task(self) -> Task:
        """A new task for these targets."""
        return TASKS[self.kind](len(self.names))

    def beliefs(self, scores: Tensor) -> np.ndarray:
        """Probabilities, or outputs in the user's units."""
        return (
            self.task().belief(scores.double() * torch.tensor(self.scale) + torch.tensor(self.shift)).numpy()
        )

    def decisions(self, beliefs: np.ndarray) -> np.ndarray:
        """Classes, 0 or 1 for each label, or outputs."""
        if self.kind == "multiclass":
            return self.names[beliefs.argmax(1)]
        if self.kind == "multilabel":
            return (beliefs > 0.5).astype(int)
        return beliefs[:, 0] if len(self.names) == 1 else beliefs


def class_labels(y: Labels, minus_one: str | None) -> Labels:
    """Returns ``y`` as numbers or text, with -1 made NaN if it marks unlabelled rows. That is not guessed."""
    if minus_one not in (None, "class", "unlabelled"):
        raise ValueError(f"minus_one must be 'class', 'unlabelled' or None, not {minus_one!r}")
    if y.ndim == 1 and not pd.api.types.is_numeric_dtype(y):
        y = y.astype(object).map(_plain_label, na_action="ignore")
    marked = y.isin([-1, "-1"])
    if minus_one == "unlabelled":
        return y.mask(marked)
    if minus_one is None and y.ndim == 1 and marked.any() and set(y.dropna()) not in ({-1, 1}, {"-1", "1"}):
        raise ValueError(
            f"y holds -1 ({_where(y, marked.to_numpy())}), which may be a class or mark an unlabelled sample:"
            " set minus_one to 'class' or 'unlabelled'"
        )
    return y


def _classes(y: pd.Series, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and the class of each labelled row. Whole numbers become integers."""
    _need_labels(known)
    codes, distinct = pd.factorize(y[known])
    found = distinct.tolist()
    blank = np.array([isinstance(value, str) and value.strip().lower() in ("", "nan") for value in found])
    _refuse(y[known], blank[codes], "y is the text '' or 'nan'; mark unlabelled samples with None")
    if len({isinstance(value, str) for value in found}) > 1:
        raise ValueError("y mixes text and numbers: mark unlabelled samples with None or NaN")
    names = np.array(found)
    if names.dtype.kind == "f":
        _refuse(y[known], (~np.isfinite(names))[codes], "y is infinite")
        _refuse(
            y[known], (names % 1 != 0)[codes], "y is not a class; for continuous targets use HGMFRegressor"
        )
        names = names.astype(np.int64)
    if len(names) < 2:
        raise ValueError(f"y has one class, {found[0]!r} ({_where(y, known)} on): classification needs two")
    check_limit(len(names), MAX_CLASSES, "classes in y")
    order = names.argsort()
    return names[order], order.argsort()[codes]


def _plain_label(value: Any) -> Any:
    """Numbers and text stay as they are. Bytes, dates, intervals and the like become text."""
    if isinstance(value, Real | np.bool_ | str):
        return value
    if isinstance(value, list | tuple | set | np.ndarray):
        raise ValueError("y holds lists: for several labels, give a column of 0 and 1 per label")
    return value.decode() if isinstance(value, bytes) else str(value)


def _numbers(y: pd.DataFrame, complaint: str) -> np.ndarray:
    try:
        values = y.astype("Float64").to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{complaint} ({error})") from error
    absent = np.isnan(values)
    _need_labels(~absent)
    _refuse(y, np.isinf(values), "y is infinite")
    _refuse(y, absent & ~absent.all(1, keepdims=True), "y has some outputs but not all; give all or none")
    return values


def _log_weights(class_weight: Any, names: np.ndarray) -> np.ndarray:
    """Weighting a class by w and adding log w to its score have the same optimum."""
    if not isinstance(class_weight, Mapping | None):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}")
    weights = dict.fromkeys(names.tolist(), 1.0)
    for name, weight in (class_weight or {}).items():
        if name not in weights or not (isinstance(weight, Real) and 0 < float(weight) < np.inf):
            raise ValueError(
                f"class_weight needs classes of y and positive weights, not {name!r}: {weight!r}"
            )
        weights[name] = float(weight)
    return np.log(list(weights.values()))


def _need_labels(known: np.ndarray) -> None:
    if not known.any():
        raise ValueError("y holds no labels: every sample is unlabelled")


def _refuse(y: Labels, bad: np.ndarray, complaint: str) -> None:
    if bad.any():
        raise ValueError(f"{_where(y, bad)}: {complaint}")


def _where(y: Labels, mask: np.ndarray) -> str:
    label = y.index[mask.reshape(len(y), -1).any(1).argmax()]
    return f"id {label!r}" if isinstance(label, str) else f"row {label}"
