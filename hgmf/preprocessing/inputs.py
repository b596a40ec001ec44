"""Batches of a data set."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from hgmf.preprocessing.preprocessor import Preprocessor, Samples


class Inputs:
    """Serves any rows of a data set as tensors, at a cost that does not depend on its size."""

    def __init__(self, parts: Sequence[tuple[Preprocessor, Samples]]) -> None:
        self._parts = [
            (preprocessor, preprocessor.loader(samples) if len(samples.rows) else None, samples.positions)
            for preprocessor, samples in parts
        ]

    def batch(self, rows: np.ndarray) -> list[Tensor]:
        """One tensor per modality, with a row per sample; NaN (-1 for token ids) where it is absent."""
        return [self.modality(m, rows) for m in range(len(self._parts))]

    def modality(self, m: int, rows: np.ndarray) -> Tensor:
        """The ``m``-th of those tensors."""
        preprocessor, load, positions = self._parts[m]
        chosen = positions[np.asarray(rows)]
        has = chosen >= 0
        if load is None or not has.any():
            return torch.from_numpy(preprocessor.blank(len(chosen)))
        values = load(chosen[has])
        fill = np.nan if values.dtype.kind == "f" else -1
        batch = np.full((len(chosen), *values.shape[1:]), fill, dtype=values.dtype)
        batch[has] = values
        return torch.from_numpy(batch)
