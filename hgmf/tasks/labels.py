"""Checks and conversions of the user's labels, which the tasks share."""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

Labels: TypeAlias = pd.Series | pd.DataFrame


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
            f"y holds -1 ({where(y, marked.to_numpy())}), which may be a class or mark an unlabelled sample:"
            " set minus_one to 'class' or 'unlabelled'"
        )
    return y


def _plain_label(value: Any) -> Any:
    """Numbers and text stay as they are. Bytes, dates, intervals and the like become text."""
    if isinstance(value, Real | np.bool_ | str):
        return value
    if isinstance(value, list | tuple | set | np.ndarray):
        raise ValueError("y holds lists: for several labels, give a column of 0 and 1 per label")
    return value.decode() if isinstance(value, bytes) else str(value)


def numbers(y: pd.DataFrame, complaint: str) -> np.ndarray:
    """The labels as floats, each row of which is all known or all NaN."""
    try:
        values = y.astype("Float64").to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{complaint} ({error})") from error
    absent = np.isnan(values)
    need_labels(~absent)
    refuse(y, np.isinf(values), "y is infinite")
    refuse(y, absent & ~absent.all(1, keepdims=True), "y has some outputs but not all; give all or none")
    return values


def log_weights(class_weight: Any, names: np.ndarray) -> np.ndarray:
    """Weighting a class by w and adding log w to its score have the same optimum."""
    if not isinstance(class_weight, Mapping | None):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}")
    weights = dict.fromkeys(names.tolist(), 1.0)
    for name, weight in (class_weight or {}).items():
        if not (isinstance(weight, Real) and 0 < float(weight) < np.inf):
            raise ValueError(f"class_weight needs positive weights, not {name!r}: {weight!r}")
        if name in weights:
            weights[name] = float(weight)
        else:  # A misspelt class cannot be told from one that this fold happens to lack.
            warnings.warn(f"class_weight has {name!r}, which is not among the classes of y", stacklevel=2)
    return np.log(list(weights.values()))


def need_labels(known: np.ndarray) -> None:
    """Raises a ValueError if no sample has a label."""
    if not known.any():
        raise ValueError("y holds no labels: every sample is unlabelled")


def refuse(y: Labels, bad: np.ndarray, complaint: str) -> None:
    """Raises a ValueError that names the first bad sample, if there is one."""
    if bad.any():
        raise ValueError(f"{where(y, bad)}: {complaint}")


def where(y: Labels, mask: np.ndarray) -> str:
    """Names the first sample in the mask."""
    return name_of(y, mask.reshape(len(y), -1).any(1).argmax())


def name_of(y: Labels, row: Any) -> str:
    """Names the sample at a position."""
    label = y.index[row]
    return f"id {label!r}" if isinstance(label, str) else f"row {label}"
