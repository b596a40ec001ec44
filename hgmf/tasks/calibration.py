"""Conformal prediction from what a model said of labelled samples while their labels were hidden."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

# Samples are banded by their number of modalities, so that each band expects this many misses.
MISSES_PER_BAND = 2
ROUNDING = 1e-9


@dataclass(frozen=True)
class Calibration:
    """A row per labelled sample that was held out.

    Attributes:
        beliefs: Its decoded beliefs while its label, and its group's, were hidden.
        outcome: Its coded label.
        weight: The label's weight.
        group: The number of its group.
        counts: Its number of modalities.
    """

    beliefs: np.ndarray
    outcome: np.ndarray
    weight: np.ndarray
    group: np.ndarray
    counts: np.ndarray

    def bound(self, errors: np.ndarray, rows: np.ndarray, coverage: float) -> float:
        """What a new sample's error stays within, with probability ``coverage``; infinite if rows are few.

        Args:
            errors: Those of ``rows``, which are like the new sample.
            rows: Positions here. They count as many as their groups.
            coverage: The probability.
        """
        groups = len(np.unique(self.group[rows]))
        needed = coverage * (groups + 1) - ROUNDING
        if needed > groups:
            return np.inf
        return float(np.sort(errors)[int(np.ceil(needed * len(rows) / groups)) - 1])

    def bands(self, counts: Any, size: int, coverage: float) -> tuple[np.ndarray, np.ndarray]:
        """The band of each held-out sample, and of ``size`` new ones with ``counts`` modalities.

        A new sample with fewer modalities than any held-out one has band -1. Without ``counts`` there is
        one band.
        """
        if counts is None or not len(self.counts):
            return np.zeros(len(self.counts), int), np.zeros(size, int)
        least, starts = MISSES_PER_BAND / (1 - coverage) - ROUNDING, [self.counts.min()]
        for count in np.unique(self.counts)[1:]:
            below, above = (self.counts >= starts[-1]) & (self.counts < count), self.counts >= count
            if min(len(np.unique(self.group[part])) for part in (below, above)) >= least:
                starts.append(count)
        return np.digitize(self.counts, starts) - 1, np.digitize(counts, starts) - 1

    def sets(self, beliefs: np.ndarray, coverage: float, counts: Any) -> tuple[np.ndarray, np.ndarray]:
        """Which classes each sample may have, and whether held-out samples speak for it.

        A class is kept unless its probability is lower than nearly all that its own members were given.
        Where that misses too often among samples with some number of modalities, their sets are widened.
        """
        rows, classes = self.outcome.nonzero()
        kept, doubt = np.zeros(beliefs.shape, bool), np.zeros(beliefs.shape)
        own_doubt = np.zeros(len(rows))
        for c in range(beliefs.shape[1]):
            members = rows[classes == c]
            given = self.beliefs[members, c]
            kept[:, c] = -beliefs[:, c] <= self.bound(-given, members, coverage)
            # The share of members with a higher probability puts all classes on one scale.
            order = np.sort(-given)
            doubt[:, c] = order.searchsorted(-beliefs[:, c]) / (len(members) + 1)
            own_doubt[classes == c] = order.searchsorted(-given) / max(len(members), 1)
        own_band, band = self.bands(counts, len(beliefs), coverage)
        for b in np.unique(own_band) if own_band.any() else ():
            inside = own_band[rows] == b
            kept[band == b] |= doubt[band == b] <= self.bound(own_doubt[inside], rows[inside], coverage)
        return kept, band >= 0


def check_share(value: Any, name: str) -> None:
    """Raises a ValueError unless ``value`` is strictly between 0 and 1."""
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(f"{name} must be above 0 and below 1, not {value!r}")
