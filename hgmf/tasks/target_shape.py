"""Finding a target's stray values, and the scale on which a skewed target is best learnt."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

# From rows to a matrix of their features.
Inputs: TypeAlias = Callable[[np.ndarray], np.ndarray]

MIN_LABELS = 10
MAX_TRIAL_ROWS = 600
TAIL = 0.05  # The bulk of the values lacks this share at each end.
SKEW = 2.0  # A skewed bulk reaches this many times further above its median than below it.
FENCE = 3.0  # An extreme value lies this many widths of the bulk beyond it.
STRAY_ERROR = 6.0  # A stray one is also mispredicted by this many times the others' deviation.
STANDARD_ERRORS = 1.5
PENALTIES = np.logspace(-3, 2, 11)
INVERSE_LENGTH = 0.25


def is_skewed(y: np.ndarray) -> bool:
    """Whether the values are never negative, and have a long upper tail."""
    low, middle, high = np.quantile(y, [TAIL, 0.5, 1 - TAIL])
    return bool(len(np.unique(y)) > 2 and y.min() >= 0 and high - middle > SKEW * (middle - low))


def strays(y: np.ndarray, inputs: Inputs) -> np.ndarray:
    """A mask of the few values that lie far from the rest, and that the features do not account for."""
    extreme, found = _extreme(y), np.zeros(len(y), bool)
    if len(y) < MIN_LABELS or not 0 < extreme.sum() <= max(1, TAIL * len(y)):
        return found
    if is_skewed(y[~extreme]):  # This is a log that takes zeros and negative codes too.
        y = np.arcsinh(y / np.quantile(y[y > 0], TAIL))
    rows = np.union1d(_spaced(np.flatnonzero(extreme)), _spaced(np.flatnonzero(~extreme)))
    y, extreme = y[rows], extreme[rows]
    error = y - _left_out(inputs(rows), y[:, None])[:, 0]
    distinct = np.unique(y[~extreme], return_index=True)[1]
    unforeseen = abs(error) > abs(y - np.median(y)) / 2
    found[rows] = extreme & unforeseen & (abs(error) > STRAY_ERROR * error[~extreme][distinct].std())
    return found


def log_offset(y: np.ndarray, inputs: Inputs) -> float:
    """The c for which a trial regression on log(y + c) predicts y best; NaN if one on y itself does.

    Squared error rests on the few large values, so it only rules out the scales that are clearly worse.
    """
    if len(y) < MIN_LABELS:
        return np.nan
    rows, positive = _spaced(np.arange(len(y))), y[y > 0]
    least = 0.0 if len(positive) == len(y) else np.quantile(positive, TAIL)
    offsets, y = [least, np.median(positive), 3 * positive.mean()], y[rows]
    *logs, plain = _left_out(inputs(rows), np.column_stack([np.log(y[:, None] + offsets), y])).T
    predicted = [np.exp(z + best_bias(y + c, z)) - c for c, z in zip(offsets, logs)]
    errors = abs(np.clip([*predicted, plain], 0, y.max()) - y)  # [scales, rows]
    squares = np.square(errors)
    excess = squares - squares[squares.mean(1).argmin()]
    worse = excess.mean(1) > STANDARD_ERRORS * excess.std(1) / np.sqrt(len(y))
    return [*offsets, np.nan][np.where(worse, np.inf, np.sqrt(errors).mean(1)).argmin()]


def best_bias(y: np.ndarray, logs: np.ndarray) -> float:
    """What to add to predicted logs, whose exponentials are medians, for the least squared error.

    It is at most half the variance of the errors, which is exact where those are Gaussian.
    """
    medians = np.exp(np.minimum(logs, np.log(y.max())))
    return float(np.clip(np.log(y @ medians / (medians @ medians)), 0, np.var(np.log(y) - logs) / 2))


def _extreme(y: np.ndarray) -> np.ndarray:
    """The bulk is that of the distinct values, so that neither many zeros nor a repeated code moves it."""
    distinct = np.unique(y)
    if len(distinct) < 4:
        return np.zeros(len(y), bool)
    trimmed = int(np.ceil(TAIL * len(distinct)))
    bulk = distinct[trimmed:-trimmed]
    low, high = bulk[0], bulk[-1]
    return (y < low - FENCE * (high - low)) | (y > high + FENCE * (high - low))


def _spaced(rows: np.ndarray) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), MAX_TRIAL_ROWS)).astype(int)]


def _left_out(x: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each row's prediction from the others, by the kernel ridge regression that suits each target best."""
    x = (x - x.mean(0, dtype=float)) / (np.sqrt(x.var(0).sum()) or 1)
    centred, errors = targets - targets.mean(0), []
    for kernel in (x @ x.T, rbf_kernel(x, gamma=INVERSE_LENGTH)):
        spectrum, axes = np.linalg.eigh(kernel + 1)
        projected, squares = axes.T @ centred, np.square(axes)
        for penalty in PENALTIES:
            inverse = 1 / (spectrum[:, None] + penalty)
            errors.append(axes @ (inverse * projected) / (squares @ inverse))
    best = np.square(errors).sum(1).argmin(0)
    return targets - np.choose(best, errors)
