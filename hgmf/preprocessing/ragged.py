"""Sequences of unequal length in one flat array."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np


@dataclass
class Ragged:
    """Sequences stored end to end: ``steps`` holds ``lengths[0]`` rows of the first, and so on."""

    steps: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, sequences: Sequence[np.ndarray]) -> Self:
        """Joins one or more arrays, none of them empty."""
        return cls(np.concatenate(sequences), np.array([len(sequence) for sequence in sequences]))

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each sequence begins in ``steps``."""
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def time(self) -> np.ndarray:
        """Each step's place in its own sequence."""
        return np.arange(len(self.steps)) - self.starts.repeat(self.lengths)

    def __getitem__(self, position: int) -> np.ndarray:
        return self.steps[self.starts[position] :][: self.lengths[position]]

    def pad(self, positions: np.ndarray, fill: float = np.nan) -> np.ndarray:
        """The chosen sequences, padded at the end to the longest of them."""
        lengths = self.lengths[positions, None]
        time = np.arange(lengths.max(initial=1))
        padded = self.steps[self.starts[positions, None] + np.minimum(time, lengths - 1)]
        padded[time >= lengths] = fill
        return padded
