"""Decision thresholds that reach a wanted sensitivity or precision on held-out predictions."""

import warnings

import numpy as np
from sklearn.metrics import precision_recall_curve

from hgmf.tasks.calibration import Calibration


def for_sensitivity(calibration: Calibration, channel: int, wanted: float, name: object) -> float:
    """The highest threshold that a new positive reaches with probability ``wanted``."""
    rows = np.flatnonzero(calibration.outcome[:, channel])
    threshold = -calibration.bound(-calibration.beliefs[rows, channel], rows, wanted)
    if threshold < 0:
        warnings.warn(
            f"{len(rows)} labels of {name!r} are too few to promise a sensitivity of {wanted}:"
            " every sample is given that class",
            stacklevel=2,
        )
    return max(threshold, 0.0)


def for_precision(calibration: Calibration, channel: int, wanted: float, name: object) -> float:
    """The lowest threshold whose precision is at least ``wanted``, even if the next call is wrong."""
    truth, belief = calibration.outcome[:, channel], calibration.beliefs[:, channel]
    precision, _, thresholds = precision_recall_curve(truth, belief, sample_weight=calibration.weight)
    calls = len(belief) - np.sort(belief).searchsorted(thresholds)
    precision = precision[:-1] * calls / (calls + 1)
    if precision.max() < wanted:
        warnings.warn(
            f"no threshold gives {name!r} a held-out precision of {wanted}:"
            f" the best, {precision.max():.2f}, is used",
            stacklevel=2,
        )
    return float(thresholds[np.argmax(precision >= min(wanted, precision.max()))])


THRESHOLDS = {"sensitivity": for_sensitivity, "precision": for_precision}
