"""Numbers that sum up each channel of a sequence."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from hgmf.preprocessing.ragged import Ragged


class Summaries:
    """The summaries of some sequences, each ``[sequences, channels]``.

    Args:
        filled: The sequences, standardised and without gaps.
        observed: Which of their cells were not gaps.
    """

    def __init__(self, filled: Ragged, observed: np.ndarray) -> None:
        self.filled, self.observed = filled, observed
        self.steps, self.starts, self.lengths = filled.steps, filled.starts, filled.lengths

    def table(self, names: list[str]) -> np.ndarray:
        """The named summaries side by side, and then the logarithm of the length."""
        return np.column_stack([*(SUMMARIES[name](self) for name in names), np.log(self.lengths)])

    def average(self, values: np.ndarray) -> np.ndarray:
        """The mean over each sequence's steps."""
        return np.add.reduceat(values, self.starts, dtype=np.float64) / self.lengths[:, None]

    @cached_property
    def centred(self) -> np.ndarray:
        """The steps less their sequence's mean."""
        return self.steps - self.average(self.steps).repeat(self.lengths, 0)

    @cached_property
    def changes(self) -> np.ndarray:
        """The size of each step's change; zero at a sequence's first."""
        changes = np.abs(np.diff(self.steps, axis=0, prepend=self.steps[:1]))
        changes[self.starts] = 0
        return changes

    @cached_property
    def time(self) -> np.ndarray:
        """Each step's place in its sequence, between -1 and 1, ``[steps, 1]``."""
        return ((2 * self.filled.time + 1) / self.lengths.repeat(self.lengths) - 1)[:, None]

    @cached_property
    def quartiles(self) -> np.ndarray:
        """``[3, sequences, channels]``. Sequences of one length are sorted together."""
        quartiles = np.empty((3, len(self.lengths), self.steps.shape[1]))
        for length in np.unique(self.lengths):
            rows = np.flatnonzero(self.lengths == length)
            ranks = np.rint(np.array([0.25, 0.5, 0.75]) * (length - 1)).astype(int)
            quartiles[:, rows] = np.sort(self.filled.pad(rows), axis=1)[:, ranks].swapaxes(0, 1)
        return quartiles


# Saved models name their summaries: add to these, but never change one.
SUMMARIES: dict[str, Callable[[Summaries], np.ndarray]] = {
    "mean": lambda s: s.average(s.steps),
    "spread": lambda s: np.sqrt(s.average(s.centred**2)),
    "least": lambda s: np.minimum.reduceat(s.steps, s.starts),
    "greatest": lambda s: np.maximum.reduceat(s.steps, s.starts),
    "first": lambda s: s.steps[s.starts],
    "last": lambda s: s.steps[s.starts + s.lengths - 1],
    "change": lambda s: s.average(s.changes),
    "observed": lambda s: s.average(s.observed),
    "lower quartile": lambda s: s.quartiles[0],
    "median": lambda s: s.quartiles[1],
    "upper quartile": lambda s: s.quartiles[2],
    "trend": lambda s: s.average(s.centred * s.time),
}
