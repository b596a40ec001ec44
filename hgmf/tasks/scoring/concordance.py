"""Harrell's concordance index."""

import numpy as np
from numpy.typing import ArrayLike


def concordance(time: ArrayLike, event: ArrayLike, risk: ArrayLike) -> float:
    """The share of comparable pairs in which the sample that fails first has the higher risk.

    A pair is comparable if one sample has an event while the other is still followed. Equal risks count as
    half. It is NaN if no pair is comparable. Pairs are counted in bulk, in O(n log² n).

    Example:
        >>> concordance(time=[1, 2, 3], event=[1, 1, 0], risk=[0.9, 0.1, 0.1])
        0.8333333333333334
    """
    failed = np.asarray(event) == 1
    # Whoever is censored at the time of an event has outlived it.
    stage = 2 * _ranks(time) + ~failed
    rank = _ranks(risk)
    width = rank.max() + 1
    concordant, comparable = 0.0, 0
    for bit in range(int(stage.max()).bit_length()):
        # Each pair is met once: at the highest bit in which its stages differ.
        later = (stage >> bit) % 2 == 1
        start = (stage >> (bit + 1)) * width
        outliving = np.sort((start + rank)[later])
        start, own = start[failed & ~later], rank[failed & ~later]
        first = outliving.searchsorted(start)
        lower = outliving.searchsorted(start + own) - first
        not_higher = outliving.searchsorted(start + own, "right") - first
        concordant += (lower + not_higher).sum() / 2
        comparable += (outliving.searchsorted(start + width) - first).sum()
    return float(concordant / comparable) if comparable else np.nan


def _ranks(values: ArrayLike) -> np.ndarray:
    return np.unique(np.ravel(values), return_inverse=True)[1]
