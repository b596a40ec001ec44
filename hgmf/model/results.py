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
    """

    beliefs: np.ndarray
    held_out: np.ndarray
    labelled: np.ndarray
    unfamiliar: np.ndarray
    embedding: np.ndarray | None = None
    fingerprints: np.ndarray | None = None
    counts: np.ndarray | None = None

    @property
    def honest(self) -> np.ndarray:
        """The beliefs that never saw their own label, wherever there are such."""
        return np.where(np.isnan(self.held_out), self.beliefs, self.held_out)

    def unseen(self, embedding: np.ndarray, fingerprints: np.ndarray) -> np.ndarray:
        """Replaces the embedding of each copy of a labelled sample by the one that never saw its label."""
        if self.embedding is None or self.fingerprints is None:
            return embedding
        known, first = np.unique(self.fingerprints[self.labelled], return_index=True)
        found = pd.Index(known).get_indexer(fingerprints.view(known.dtype))
        rows = np.flatnonzero(self.labelled)[first[found]]
        return np.where(found[:, None] >= 0, self.embedding[rows], embedding)
