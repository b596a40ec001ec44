"""Faults that show in a modality's own numbers: zeros throughout, gaps, and other units."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from pandas.api.types import is_numeric_dtype
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers
from hypergraph.samples.modality import Modality

CHUNK_CELLS = 1 << 22
MIN_ROWS = 20
WIDE = 12
TAIL = 0.005
FENCE, FENCE_MARGIN = 6.0, 1.0
MIN_OBSERVED_SHARE = 0.25
UNIT_MARGIN = 1.0
NARROW_UNIT_MARGIN = 3.0


def numbers(modality: Modality) -> Any:
    """The numbers of the present cells, as ``[cells, columns]``. Text and images have no columns.

    Any other entry of a table counts as 1. Of a sequence they are each channel's greatest magnitude.
    """
    if modality.kind in ("image", "text") or not modality.present.any():
        return np.zeros((modality.present.sum(), 0))
    values = modality.take()
    if modality.kind == "table":
        return np.column_stack([_column(column) for _, column in values.items()])
    if modality.kind == "sequence":
        return np.stack([np.fmax.reduce(np.abs(steps)) for steps in values])
    return values


def _column(column: pd.Series) -> np.ndarray:
    return column.to_numpy(float) if is_numeric_dtype(column) else np.where(column.isna(), np.nan, 1)


class Readings(FittedBuffers):
    """Finds the cells of one modality that are all zero, mostly missing, or in other units.

    A cell's level is the mean of its non-zero values' log magnitudes, each less the mean of its column.
    Other units shift it as a whole, where one extreme value hardly moves it.

    In a narrow modality, whatever occurs in training is accepted: zeros or a high level may be the signal.
    In a wide one, the bulk of the training cells sets the limits, so faults are found among them too.

    Attributes:
        column_levels: The mean log magnitude of each column.
        limits: The fewest non-zero values, the fewest observed values, the lowest and the highest level,
            and how much further the level of a single value may stray.
    """

    column_levels: Tensor
    limits: Tensor

    def __init__(self) -> None:
        super().__init__("column_levels", "limits")

    def fit(self, x: Any) -> Tensor:
        """Fits on the :func:`numbers` of the training cells, and returns their faults."""
        if x.shape[0] < MIN_ROWS or not x.shape[1]:
            return self(x)
        total, count = np.zeros((2, x.shape[1]))
        for logs, filled, _ in _chunks(x):
            total += logs.sum(0)
            count += filled.sum(0)
        self.column_levels = torch.tensor(total / np.maximum(count, 1), dtype=torch.float32)
        statistics = self._statistics(x)
        self.limits = torch.tensor(_limits(*statistics), dtype=torch.float32)
        return self._faults(*statistics)

    def forward(self, x: Any) -> Tensor:
        """Whether each cell is all zero, mostly missing, and in other units, ``[cells, 3]``."""
        if not self.limits.numel() or not x.shape[0]:
            return torch.zeros(x.shape[0], 3, dtype=torch.bool)
        return self._faults(*self._statistics(x))

    def _statistics(self, x: Any) -> np.ndarray:
        """Each cell's count of non-zero values, its count of observed values, and its level."""
        column_levels = self.column_levels.cpu().numpy()
        parts = []
        for logs, filled, missing in _chunks(x):
            count = filled.sum(1)
            level = (logs.sum(1) - filled @ column_levels) / np.maximum(count, 1)
            parts.append(np.stack([count, x.shape[1] - missing.sum(1), level]))
        return np.hstack(parts)

    def _faults(self, filled: np.ndarray, observed: np.ndarray, level: np.ndarray) -> Tensor:
        min_filled, min_observed, low, high, narrow_margin = self.limits.tolist()
        margin = narrow_margin / np.maximum(filled, 1)
        other_units = (filled > 0) & ((level < low - margin) | (level > high + margin))
        zeros = (filled < min_filled) & (observed == len(self.column_levels))
        return torch.from_numpy(np.stack([zeros, observed < min_observed, other_units], 1))


def _chunks(x: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Yields some rows' log magnitudes (0 where there is none), non-zero values and missing values."""
    if sp.issparse(x):
        x = sp.csr_array(x)
        yield tuple(sp.csr_array((part, x.indices, x.indptr), x.shape) for part in _parts(x.data))
        return
    step = max(1, CHUNK_CELLS // x.shape[1])
    for start in range(0, len(x), step):
        yield _parts(x[start : start + step])


def _parts(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    magnitude = np.abs(values)
    filled = magnitude > 0
    return np.log(np.where(filled, magnitude, 1)), filled, np.isnan(values)


def _limits(filled: np.ndarray, observed: np.ndarray, level: np.ndarray) -> list[float]:
    usually_filled = np.quantile(filled, 0.25)
    wide = usually_filled >= WIDE
    zeros_are_faults = wide or (usually_filled >= 2 and filled.min() > 0)
    min_observed = MIN_OBSERVED_SHARE * np.quantile(observed, 0.25 if wide else TAIL)
    level = level[filled > 0] if filled.any() else level
    low, lower, upper, high = np.quantile(level, [TAIL, 0.25, 0.75, 1 - TAIL])
    if wide:
        reach = FENCE * (upper - lower) + FENCE_MARGIN
        low, high = max(low, lower - reach), min(high, upper + reach)
    return [float(zeros_are_faults), min_observed, low - UNIT_MARGIN, high + UNIT_MARGIN, NARROW_UNIT_MARGIN]
