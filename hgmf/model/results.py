"""What a fit says of its own samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Results:
    """A row per sample given to ``fit``.

    Attributes:
        beliefs: Its probabilities or outputs, with all labels in view.
        held_out: The same while its own label was hidden; NaN if it never was.
        labelled: Whether it had a label.
        unfamiliar: Whether it is unlike any labelled sample.
        embedding: Its embedding while its own label was hidden. Format 1 files hold none.
        fingerprints: That of its values, by which it is recognised.
        counts: Its number of modalities.
        groups: The number of its group.
        present: Which modalities it has.
        truth: The labels as the task's scorer reads them, a row per labelled sample.
        weights: Its ``sample_weight``, if ``fit`` was given any.
    """

    beliefs: np.ndarray
    held_out: np.ndarray
    labelled: np.ndarray
    unfamiliar: np.ndarray
    embedding: np.ndarray | None = None
    fingerprints: np.ndarray | None = None
    counts: np.ndarray | None = None
    groups: np.ndarray | None = None
    present: np.ndarray | None = None
    truth: np.ndarray | None = None
    weights: np.ndarray | None = None

    @property
    def calibrated(self) -> np.ndarray:
        """The rows that were held out, which are those of the task's calibration."""
        return np.flatnonzero(~np.isnan(self.held_out).any(1))

    @property
    def honest(self) -> np.ndarray:
        """The beliefs that never saw their own label, wherever there are such."""
        return np.where(np.isnan(self.held_out), self.beliefs, self.held_out)

    def find(self, fingerprints: np.ndarray, namesakes: np.ndarray, linked: bool) -> np.ndarray:
        """The row of each of some samples: its own, or else that of a labelled copy, or else -1.

        Args:
            fingerprints: Those of the samples.
            namesakes: The row with each one's id, or -1.
            linked: Whether samples have links too, so that values which several share identify none.
        """
        if self.fingerprints is None:
            return np.full(len(fingerprints), -1)
        stored, given = pd.Series(self.fingerprints), fingerprints.view(self.fingerprints.dtype)
        if (namesakes < 0).all() and np.array_equal(stored, given):
            return np.arange(len(given))
        known = stored.drop_duplicates(keep=False) if linked else stored
        known = known[self.labelled[known.index]].drop_duplicates()
        copies = np.append(known.index, -1)[pd.Index(known).get_indexer(given)]
        return np.where((namesakes >= 0) & (self.fingerprints[namesakes] == given), namesakes, copies)
