"""Random convolution features of sequences, after MiniRocket (Dempster, Schmidt and Webb, 2021)."""

from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from hgmf.preprocessing.ragged import Ragged

KERNELS = 1008
THRESHOLDS = 3
TAPS = 9
MAX_MIXED_CHANNELS = 9
DIFFERENCED_SHARE = 0.25
LEVEL_SHARE = 0.25
MARGIN = 1e-6  # A flat stretch gives one response many times: rounding must not decide its side.
PATTERNS = np.array([3 * np.isin(range(TAPS), high) - 1 for high in combinations(range(TAPS), 3)])


class RandomKernels(NamedTuple):
    """Dilated convolutions, each pooled to the share of steps at which it exceeds a threshold.

    A kernel adds up one pattern of nine weights over a few channels, each with a random sign. Most
    patterns sum to zero and see shape alone; some see the level too, and some read the change from step to
    step. A sequence is extended by zeros, and costs only its own steps.

    Attributes:
        dilations: The distance between taps, ``[kernels]``.
        trims: How many steps at each end are not pooled, within a third of the sequence.
        channels: The channels that are mixed, ``[kernels, terms]``, padded with -1.
        differenced: Whether each kernel reads their changes.
        weights: ``[kernels, terms, taps]``.
        thresholds: ``[kernels, thresholds]``.
    """

    dilations: np.ndarray
    trims: np.ndarray
    channels: np.ndarray
    differenced: np.ndarray
    weights: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def fit(cls, sequences: Ragged, usable: np.ndarray) -> Self:
        """Draws the kernels, and takes each one's thresholds from its response to a random sequence.

        Args:
            sequences: Standardised float32 sequences without gaps. Their median length bounds the dilations.
            usable: The channels to read.
        """
        from hgmf.preprocessing.convolution import convolve, lay_out

        rng, terms = np.random.default_rng(0), min(len(usable), MAX_MIXED_CHANNELS)
        widest = max((np.median(sequences.lengths) - 1) / (TAPS - 1), 1)
        dilations = (widest ** rng.random(KERNELS)).astype(np.int64)
        reach = TAPS // 2 * dilations
        trims = reach * (rng.random(KERNELS) < 0.5)
        differenced = rng.random(KERNELS) < DIFFERENCED_SHARE

        channels = np.stack([rng.choice(usable, terms, replace=False) for _ in range(KERNELS)])
        counts = ((terms + 1) ** rng.random((KERNELS, 1))).astype(int)
        channels[np.arange(terms) >= counts] = -1
        levels = rng.choice([-1, 1], (KERNELS, 1)) * (rng.random((KERNELS, 1)) < LEVEL_SHARE)
        patterns = PATTERNS[np.arange(KERNELS) % len(PATTERNS)] + levels
        weights = (rng.choice([-1, 1], (KERNELS, terms, 1)) * patterns[:, None]).astype(np.float32)

        thresholds = np.empty((KERNELS, THRESHOLDS), dtype=np.float32)
        examples, margin = rng.integers(len(sequences.lengths), size=KERNELS), int(reach.max())
        for example in np.unique(examples):
            steps = sequences[example]
            planes, response = lay_out(steps, margin), np.empty(len(steps), dtype=np.float32)
            for k in np.flatnonzero(examples == example):
                convolve(planes[int(differenced[k])], margin, dilations[k], channels[k], weights[k], response)
                ranks = (np.arange(THRESHOLDS) + rng.random()) / THRESHOLDS * len(steps)
                thresholds[k] = np.sort(response)[ranks.astype(int)] + MARGIN
        return cls(dilations, trims, channels, differenced, weights, thresholds)

    def transform(self, sequences: Ragged) -> np.ndarray:
        """The features ``[sequences, kernels * thresholds]``, between 0 and 1."""
        from hgmf.preprocessing.convolution import pool

        shares = np.empty((len(sequences.lengths), *self.thresholds.shape), dtype=np.float32)
        margin = self.weights.shape[2] // 2 * int(self.dilations.max())
        pool(sequences.steps, sequences.starts, sequences.lengths, margin, *self, shares)
        return shares.reshape(len(shares), -1)

    def by_channel(self, amounts: np.ndarray, width: int) -> np.ndarray:
        """Shares an amount for each feature equally among its kernel's channels: ``[rows, width]``."""
        reads = (self.channels[..., None] == np.arange(width)).any(1)
        by_kernel = amounts.reshape(len(amounts), *self.thresholds.shape).sum(2)
        return by_kernel @ (reads / reads.sum(1, keepdims=True))
