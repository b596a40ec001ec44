"""The metrics of each task, overall and by the modalities that samples have."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

HEADLINE = {"multiclass": "accuracy", "multilabel": "macro_f1", "regression": "mae"}
LOWER_IS_BETTER = ("calibration_error", "mae", "rmse")
CALIBRATION_BINS = 10
SENTIMENT_RANGE = 3


def score(task: str, y: Any, beliefs: Any, sentiment: bool = False) -> dict[str, float]:
    """Computes every metric of a task. One that these samples leave undefined is NaN.

    Args:
        task: ``"multiclass"``, ``"multilabel"`` or ``"regression"``.
        y: The true labels, none missing.
        beliefs: Probabilities or outputs, a row per sample. For ``"multiclass"``, a frame whose columns are
            the classes; a true class that it lacks has probability 0.
        sentiment: Whether to add Acc-2 and Acc-7 to a regression's metrics.

    Example:
        >>> beliefs = pd.DataFrame({"cat": [0.9, 0.6], "dog": [0.1, 0.4]})
        >>> score("multiclass", ["cat", "dog"], beliefs)["accuracy"]
        0.5
    """
    return _score(task, *_matrices(task, y, beliefs), sentiment)


def score_groups(
    task: str, y: Any, beliefs: Any, present: pd.DataFrame, sentiment: bool = False
) -> list[dict[str, Any]]:
    """Scores all samples together, then by their number of modalities, then by their pattern.

    ``present`` has a boolean column per modality; the other arguments are those of :func:`score`.

    Returns:
        For each group: ``by`` (``"overall"``, ``"count"`` or ``"pattern"``), ``group``, ``samples`` and the
        metrics.
    """
    truth, values = _matrices(task, y, beliefs)
    groupings = {"overall": ["all"] * len(truth), "count": present.sum(axis=1), "pattern": patterns(present)}
    return [
        {"by": by, "group": str(group), "samples": len(rows)}
        | _score(task, truth[rows], values[rows], sentiment)
        for by, keys in groupings.items()
        for group, rows in pd.Series(range(len(truth))).groupby(np.asarray(keys)).indices.items()
    ]


def check_metric(metric: str | None, task: str, sentiment: bool = False) -> str:
    """Returns the metric, by default the task's main one, or raises a ValueError if the task lacks it."""
    names = tuple(_score(task, np.eye(2), np.eye(2), sentiment))
    if metric is not None and metric not in names:
        raise ValueError(f"metric must be one of {names} for this task, not {metric!r}")
    return metric or HEADLINE[task]


def patterns(flags: pd.DataFrame) -> np.ndarray:
    """For each row, the names of the columns that are true, with ``|`` between them."""
    distinct, which = np.unique(flags.to_numpy(dtype=bool), axis=0, return_inverse=True)
    names = flags.columns.astype(str)
    return np.array(["|".join(names[row]) for row in distinct], dtype=object)[which.ravel()]


def _matrices(task: str, y: Any, beliefs: Any) -> tuple[np.ndarray, np.ndarray]:
    """The truth and the beliefs as arrays of one shape."""
    if task not in HEADLINE:
        raise ValueError(f"task must be one of {tuple(HEADLINE)}, not {task!r}")
    if not 0 < len(y) == len(beliefs):
        raise ValueError(f"cannot score {len(beliefs)} predictions against {len(y)} labels")
    if pd.isna(np.asarray(y)).any():
        raise ValueError("cannot score unlabelled samples: leave them out")
    if task != "multiclass":
        return tuple(np.asarray(part, dtype=float).reshape(len(y), -1) for part in (y, beliefs))  # type: ignore[return-value]
    beliefs = pd.DataFrame(beliefs)
    codes, classes = pd.factorize(np.array([*beliefs.columns, *y], dtype=object))
    truth = codes[beliefs.shape[1] :, None] == np.arange(len(classes))
    return truth, np.pad(beliefs.to_numpy(dtype=float), ((0, 0), (0, len(classes) - beliefs.shape[1])))


def _score(task: str, truth: np.ndarray, values: np.ndarray, sentiment: bool) -> dict[str, float]:
    if task == "regression":
        return _regression(truth, values) | (_sentiment(truth, values) if sentiment else {})
    truth = truth.astype(bool)
    if task == "multiclass":
        chosen = values.argmax(1)[:, None] == np.arange(values.shape[1])
        confidence, right = values[chosen], truth[chosen]
    else:
        chosen = values > 0.5
        confidence, right = np.maximum(values, 1 - values).ravel(), (chosen == truth).ravel()
    return {
        "accuracy": float((chosen == truth).all(1).mean()),
        "macro_f1": _mean_ratio(2 * (chosen & truth).sum(0), chosen.sum(0) + truth.sum(0)),
        "auroc": _auroc(truth, values),
        "calibration_error": _calibration_error(confidence, right),
    }


def _auroc(truth: np.ndarray, values: np.ndarray) -> float:
    """The Mann-Whitney form, for all classes at once, as a sweep scores thousands of small groups."""
    positives = truth.sum(0)
    wins = (rankdata(values, axis=0) * truth).sum(0) - positives * (positives + 1) / 2
    return _mean_ratio(wins, positives * (len(truth) - positives))


def _calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    gaps = (confidence - right)[confidence.argsort(kind="stable")]
    return float(sum(abs(part.sum()) for part in np.array_split(gaps, CALIBRATION_BINS)) / len(gaps))


def _regression(truth: np.ndarray, values: np.ndarray) -> dict[str, float]:
    covariance = ((truth - truth.mean(0)) * (values - values.mean(0))).mean(0)
    varies = (np.ptp(truth, axis=0) > 0) & (np.ptp(values, axis=0) > 0)
    return {
        "mae": float(np.abs(values - truth).mean()),
        "rmse": float(np.sqrt(np.square(values - truth).mean(0)).mean()),
        "correlation": _mean_ratio(covariance, truth.std(0) * values.std(0) * varies),
    }


def _sentiment(truth: np.ndarray, values: np.ndarray) -> dict[str, float]:
    polar = truth != 0
    steps = [part.clip(-SENTIMENT_RANGE, SENTIMENT_RANGE).round() for part in (truth, values)]
    return {
        "acc2": _mean_ratio((polar & ((truth > 0) == (values > 0))).sum(0), polar.sum(0)),
        "acc7": float(np.mean(steps[0] == steps[1])),
    }


def _mean_ratio(top: np.ndarray, bottom: np.ndarray) -> float:
    """The mean over the columns in which the ratio is defined."""
    defined = bottom > 0
    return float((top[defined] / bottom[defined]).mean()) if defined.any() else np.nan
