"""The Kaplan-Meier estimate of survival."""

import numpy as np
import pandas as pd

Z_95 = 1.959964


def kaplan_meier(time: np.ndarray, event: np.ndarray) -> pd.DataFrame:
    """The ``survival`` after each distinct time, with Greenwood's 95% band from ``low`` to ``high``.

    Example:
        >>> kaplan_meier(np.array([1, 2, 3, 4]), np.array([1, 0, 1, 0]))["survival"].tolist()
        [0.75, 0.75, 0.375, 0.375]
    """
    distinct, step, leaving = np.unique(time, return_inverse=True, return_counts=True)
    events, at_risk = np.bincount(step, event), len(time) - leaving.cumsum() + leaving
    survival = np.cumprod(1 - events / at_risk)
    reach = Z_95 * survival * np.sqrt(np.cumsum(events / at_risk / (at_risk - events).clip(1)))
    band = {"low": (survival - reach).clip(0), "high": (survival + reach).clip(max=1)}
    return pd.DataFrame({"survival": survival} | band, distinct)
