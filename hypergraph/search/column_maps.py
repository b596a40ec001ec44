"""What is done to the columns of a vector modality, by the kind of numbers that they hold."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

MIN_COUNT_WIDTH = 50
MAX_COUNT_DENSITY = 0.3
MAX_COUNT_COLUMNS = 50_000
POWERS = (1.0, 0.5, 0.1)  # for any values, for those of at least 0, and for positive ones
BEARABLE_SKEWS = (0.4, 1.0, np.inf)
TAIL = 2.0
CLIP = 0.01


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
    """

    power: float
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, values: Any) -> Self:
        """Fits on the values that are not NaN."""
        x = _dense(values)
        for power, bearable in zip(POWERS[: 1 + (not (x < 0).any()) + (not (x <= 0).any())], BEARABLE_SKEWS):
            raised = x**power
            mean, scale = _moments(raised)
            z = np.nan_to_num((raised - mean) * scale)[:, scale > 0]
            if not z.size or np.median((z * z * z).mean(0)) <= bearable:
                break
        return cls(power, mean, scale)

    def apply(self, values: Any) -> np.ndarray:
        """Returns a dense float64 array."""
        x = _dense(values)
        if self.power != 1:
            x = np.sign(x) * np.abs(x) ** self.power
        z = (x - self.mean) * (self.scale / TAIL)
        z[np.isnan(z)] = 0
        return TAIL * np.arcsinh(z, out=z)


class CountWeights(NamedTuple):
    """Logarithmic term frequency times inverse document frequency, in rows of unit length.

    Attributes:
        used: The columns that are kept: the commonest of those that are ever non-zero.
        unit: The value that counts as one occurrence.
        weight: The inverse document frequency of each column used.
    """

    used: np.ndarray
    unit: float
    weight: np.ndarray

    @classmethod
    def fit(cls, values: Any) -> Self:
        """Fits without making sparse input dense."""
        x = _sparse(values)
        frequency = np.bincount(x.indices, minlength=x.shape[1])
        kept = np.clip(np.count_nonzero(frequency), 1, MAX_COUNT_COLUMNS)
        used = np.sort(np.argsort(-frequency, kind="stable")[:kept])
        unit = float(np.median(np.abs(x.data))) if x.nnz else 1.0
        return cls(used, unit, np.log((1 + x.shape[0]) / (1 + frequency[used])) + 1)

    def apply(self, values: Any) -> sp.csr_array:
        """Returns a sparse float32 array."""
        x = _sparse(values)[:, self.used]
        x.data = np.sign(x.data) * np.log1p(np.abs(x.data) / self.unit) * self.weight[x.indices]
        x.data /= np.repeat(np.sqrt((x * x).sum(1)), np.diff(x.indptr))
        return x.astype(np.float32)


def _moments(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and inverse deviation, with its extremes clipped unless nothing else varies."""
    ordered, known = np.sort(x, axis=0), (~np.isnan(x)).sum(0)
    cut, columns = (CLIP * known).astype(int), np.arange(x.shape[1])
    low, high = ordered[cut, columns], ordered[known - 1 - cut, columns]
    clipped = np.where(low < high, x.clip(low, high), x)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # A column may be all NaN.
        mean, deviation = np.nanmean(clipped, 0), np.nanstd(clipped, 0)
    varies = ordered[0] < ordered[known - 1, columns]
    return np.nan_to_num(mean), 1 / np.where(varies, deviation, np.inf)


def _dense(values: Any) -> np.ndarray:
    return np.asarray(values.toarray() if sp.issparse(values) else values, dtype=np.float64)


def _sparse(values: Any) -> sp.csr_array:
    x = sp.csr_array(values, dtype=np.float64, copy=True)
    x.data[np.isnan(x.data)] = 0
    x.eliminate_zeros()
    return x
