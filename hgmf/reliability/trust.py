"""What is thought of each cell, and how that is told to the user."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hgmf.data.multimodal_data import MultimodalData

REASONS = (
    "absent",
    "all zero",
    "mostly missing",
    "other units",
    "far from the training data",
    "disagrees with the other modalities",
)
# Above one half, which is what each of two cells gets when they disagree and have no third to judge them.
SUSPECT = 0.6
CHANCE_SHARE, CHANCE_CELLS = 0.02, 2


class Trust(NamedTuple):
    """Two tensors of shape ``[rows, modalities]``, on the CPU.

    Attributes:
        weight: From 0 to 1.
        reason: The index in ``REASONS`` of what lowered the weight most.
    """

    weight: Tensor
    reason: Tensor

    @classmethod
    def of(cls, present: Tensor, faults: Tensor, typicality: Tensor, belongs: Tensor) -> Self:
        """Multiplies the checks. ``faults`` has a last axis, in the order of ``REASONS``."""
        factors = torch.stack([present, *(~faults).unbind(2), typicality, belongs], 2).cpu()
        return cls(factors.prod(2), factors.argmin(2).byte())

    @property
    def suspect(self) -> np.ndarray:
        """Whether each cell is present, and worth a look."""
        return ((self.weight < SUSPECT) & (self.reason > 0)).numpy()

    def suspects(self, ids: pd.Index | None, names: Sequence[str]) -> pd.DataFrame:
        """A row per suspect cell, least trusted first."""
        rows, columns = np.nonzero(self.suspect)
        table = {
            "id": rows if ids is None else ids[rows],
            "modality": np.array(names, dtype=object)[columns],
            "trust": self.weight.numpy()[rows, columns],
            "reason": np.array(REASONS, dtype=object)[self.reason.numpy()[rows, columns]],
        }
        return pd.DataFrame(table).sort_values("trust", kind="stable", ignore_index=True)

    def notes(self, data: MultimodalData) -> list[str]:
        """A sentence for each modality that has more suspect cells than sound data gives by chance."""
        notes = []
        for name, suspect, reason, size in zip(
            data.names, self.suspect.T, self.reason.T, data.present.sum(0)
        ):
            count = suspect.sum()
            if count > min(CHANCE_SHARE * size + CHANCE_CELLS, size / 2):
                commonest = REASONS[np.bincount(reason.numpy()[suspect]).argmax()]
                notes.append(
                    f"modality {name!r} is distrusted in {count:,} of {size:,} samples"
                    f" (commonest reason: {commonest}); suspect_cells lists them"
                )
        return notes
