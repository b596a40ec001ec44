"""What is done to the columns of a vector modality, by the kind of numbers that they hold."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

MIN_COUNT_WIDTH = 50
MAX_COUNT_DENSITY = 0.3
MAX_COUNT_COLUMNS = 50_000
POWERS = (1.0, 0.5, 0.1)  # for any values, for those of at least 0, and for positive ones
BEARABLE_SKEWS = (0.4, 1.0)
MAX_SKEW_COLUMNS = 512
TAIL = 2.0
CLIP = 0.01
MIN_SIZE_WEIGHT = 0.05
MIN_SIZE_DEVIATION = 0.05
BLOCK_CELLS = 1 << 18


def blocks(length: int, breadth: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Cuts an axis of ``length`` into pieces of about ``cells`` cells, where the other has ``breadth``."""
    step = max(1, cells // max(breadth, 1))
    return (slice(start, start + step) for start in range(0, length, step))


def evenly_spaced(length: int, most: int) -> np.ndarray:
    """At most ``most`` positions, from the first to the last."""
    return np.linspace(0, length - 1, min(length, most)).astype(int)


def dense(values: Any) -> np.ndarray:
    """An array, from an array or a sparse matrix."""
    return values.toarray() if sp.issparse(values) else values


def looks_like_counts(values: Any) -> bool:
    """Whether the values are many, mostly zero and never negative, as word or gene counts are."""
    cells = values.data if sp.issparse(values) else values
    density = np.count_nonzero(cells > 0) / (values.shape[0] * values.shape[1])
    return values.shape[1] >= MIN_COUNT_WIDTH and 0 < density < MAX_COUNT_DENSITY and not (cells < 0).any()


class Standardiser(NamedTuple):
    """Z-scores with logarithmic tails, so that a few wild values cannot drown a column or a row.

    Attributes:
        power: What values are raised to first: 1/2 for histograms and other skewed magnitudes, and 1/10,
            which is nearly a logarithm, for positive values that stay very skewed after that.
        mean: Each column's mean, with the extremes clipped.
        scale: The inverse of its standard deviation, likewise; 0 for a constant column.
        tail: The z-score at which the tails begin.
    """

    power: float
    mean: np.ndarray
    scale: np.ndarray
    tail: float

    @classmethod
    def fit(cls, values: Any) -> Self:
        """Fits on the values that are not NaN, a few columns at a time."""
        values = dense(values)
        power = _choose_power(values)
        rows, width = values.shape
        moments = [_moments(_float64(values[:, block]) ** power) for block in blocks(width, rows)]
        mean, scale = np.concatenate(moments, axis=1)
        return cls(power, mean, scale, TAIL)

    @property
    def origins(self) -> np.ndarray:
        """The input column behind each output column."""
        return np.arange(len(self.mean))

    def apply(self, values: Any) -> np.ndarray:
        """Returns a dense float32 array, working in float64 on a few rows at a time."""
        result = np.empty(values.shape, dtype=np.float32)
        for block in blocks(*values.shape):
            x = _float64(values[block])
            if self.power != 1:
                x = np.copysign(np.abs(x) ** self.power, x)
            z = x - self.mean
            z *= self.scale / self.tail
            z[np.isnan(z)] = 0
            np.multiply(np.arcsinh(z, out=z), self.tail, out=result[block])
        return result


class CountWeights(NamedTuple):
    """Logarithmic term frequency times inverse document frequency, at unit length, and then the row's size.

    Unit length suits words, but in measurements the magnitude may be the signal. So two last columns keep
    what it removes: how many values are not zero, and how large they are.

    Attributes:
        used: The columns that are kept: the commonest of those that are ever non-zero.
        unit: The value that counts as one occurrence.
        weight: The inverse document frequency of each column used.
        size_mean: The mean of each measure of size that is kept.
        size_scale: Its factor, which makes it count for about as much as two typical columns, or more.
    """

    used: np.ndarray
    unit: float
    weight: np.ndarray
    size_mean: np.ndarray
    size_scale: np.ndarray

    @classmethod
    def fit(cls, values: Any) -> Self:
        """Fits without making sparse input dense."""
        x = _sparse(values)
        frequency = np.bincount(x.indices, minlength=x.shape[1])
        kept = np.clip(np.count_nonzero(frequency), 1, MAX_COUNT_COLUMNS)
        used = np.sort(np.argsort(-frequency, kind="stable")[:kept])
        unit = float(np.median(np.abs(x.data))) if x.nnz else 1.0
        weight = np.log((1 + x.shape[0]) / (1 + frequency[used])) + 1
        sizes = _sizes(x[:, used], unit)
        size_weight = max(MIN_SIZE_WEIGHT, np.sqrt(2 / x.shape[1]))
        return cls(used, unit, weight, sizes.mean(0), size_weight / sizes.std(0).clip(MIN_SIZE_DEVIATION))

    @property
    def origins(self) -> np.ndarray:
        """The input column behind each output column; -1 for the sizes."""
        return np.append(self.used, np.full(len(self.size_mean), -1))

    def apply(self, values: Any) -> sp.csr_array:
        """Returns a sparse float32 array."""
        breadth = values.nnz // max(values.shape[0], 1) if sp.issparse(values) else values.shape[1]
        parts = [self._weigh(values[block]) for block in blocks(values.shape[0], breadth, 4 * BLOCK_CELLS)]
        return sp.csr_array(sp.vstack(parts, format="csr"))

    def _weigh(self, values: Any) -> sp.csr_array:
        x = _sparse(values)[:, self.used]
        sizes = (_sizes(x, self.unit)[:, : len(self.size_mean)] - self.size_mean) * self.size_scale
        x.data = np.sign(x.data) * np.log1p(np.abs(x.data) / self.unit) * self.weight[x.indices]
        x.data /= np.repeat(np.sqrt((x * x).sum(1)), np.diff(x.indptr))
        return sp.hstack([x, sp.csr_array(sizes)], format="csr", dtype=np.float32)


def _sizes(x: sp.csr_array, unit: float) -> np.ndarray:
    """The logarithms of each row's number of values and of their mean magnitude, ``[rows, 2]``."""
    count = np.diff(x.indptr)
    return np.log1p(np.column_stack([count, abs(x).sum(1) / (unit * count.clip(1))]))


def _choose_power(values: np.ndarray) -> float:
    """The first power that the signs allow and that leaves the typical column's skew bearable."""
    least = np.fmin.reduce(values, axis=None)
    *trials, last = POWERS[: 1 + int(least >= 0) + int(least > 0)]
    for power, bearable in zip(trials, BEARABLE_SKEWS):
        columns, skews = evenly_spaced(values.shape[1], MAX_SKEW_COLUMNS), []
        for block in blocks(len(columns), len(values)):
            raised = _float64(values[:, columns[block]]) ** power
            mean, scale = _moments(raised)
            z = np.nan_to_num((raised - mean) * scale)[:, scale > 0]
            skews.extend((z * z * z).mean(0))
        if not skews or np.median(skews) <= bearable:
            return power
    return last


def _moments(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and inverse deviation, with its extremes clipped unless nothing else varies."""
    ordered = np.sort(np.ascontiguousarray(x.T))
    known = ~np.isnan(ordered)
    count = known.sum(1, keepdims=True).clip(1)
    cut = (CLIP * count).astype(int)
    low, high, most = (np.take_along_axis(ordered, at, 1) for at in (cut, count - 1 - cut, count - 1))
    clipped = np.where(low < high, ordered.clip(low, high), ordered)
    mean = clipped.sum(1, where=known, keepdims=True) / count
    deviation = np.sqrt(np.square(clipped - mean).sum(1, where=known, keepdims=True) / count)
    return mean[:, 0], 1 / np.where(ordered[:, :1] < most, deviation, np.inf)[:, 0]


def _float64(values: Any) -> np.ndarray:
    return np.asarray(dense(values), dtype=np.float64)


def _sparse(values: Any) -> sp.csr_array:
    x = sp.csr_array(values).astype(np.float64)
    x.data[np.isnan(x.data)] = 0
    x.eliminate_zeros()
    return x
