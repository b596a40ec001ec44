"""Whether whole-number labels are codes of classes or a quantity."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from hgmf.data.groups import find_groups
from hgmf.data.multimodal_data import MultimodalData
from hgmf.preprocessing import Preprocessing
from hgmf.preprocessing.preprocessing import Options

FEW_VALUES, NARROW_RANGE = 10, 20
SAMPLES = 2000
TREND_DEGREE = 3
SIGNIFICANCE = 1e-3


def is_plainly_classes(values: np.ndarray) -> bool:
    """Whether there are so few values, or they lie so close, that no evidence is needed."""
    return len(np.unique(values)) <= FEW_VALUES or np.ptp(values) < NARROW_RANGE


def are_class_codes(data: MultimodalData, y: np.ndarray, options: Options | None = None) -> bool:
    """Asks the features, as the set of values that occur changes with the draw of the samples.

    Along a quantity the features' means move smoothly, and from one class's code to the next they jump.
    Where they show neither, codes are taken to count up from 0 or 1 and to be about equally frequent.

    Args:
        data: Labelled samples.
        y: Their labels.
        options: Those of the modalities.
    """
    if is_plainly_classes(y):
        return True
    rows = np.random.default_rng(0).permutation(len(data))
    groups = find_groups(data)[0]
    rows = rows if groups is None else rows[~pd.Index(groups[rows]).duplicated()]
    smooth, jumps = _evidence(data[rows[:SAMPLES]], y[rows[:SAMPLES]], options)
    if smooth or jumps:
        return jumps > smooth
    values, counts = np.unique(y[rows], return_counts=True)
    unevenness = np.square(counts - counts.mean()).sum() / counts.mean()
    counts_up = values[0] in (-1, 0, 1) and len(values) > np.ptp(values)
    return bool(counts_up and chdtrc(len(values) - 1, unevenness) > SIGNIFICANCE)


def _evidence(data: MultimodalData, y: np.ndarray, options: Options | None) -> np.ndarray:
    """The shares of the features' variance that a trend and that jumps explain, summed over modalities."""
    present = {name: modality for name, modality in data.modalities.items() if modality.present.any()}
    data = data.with_modalities(present)
    own_options = {name: value for name, value in (options or {}).items() if name in present}
    embedded = Preprocessing.fit(data, own_options).embed(data)
    return sum((_lack_of_fit(m.take(), y[m.present]) for m in embedded.values()), np.zeros(2))


def _lack_of_fit(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The shares of the variance that a polynomial explains, and that each value's own mean adds to it."""
    values, rank = np.unique(y, return_inverse=True)
    if len(values) <= TREND_DEGREE + 1 or not np.ptp(x, axis=0).any():
        return np.zeros(2)
    x = x - x.mean(0, dtype=float)
    basis = np.linalg.qr(np.vander(rank / len(values), TREND_DEGREE + 1))[0]
    off_trend = x - basis @ (basis.T @ x)
    within = x - pd.DataFrame(x).groupby(rank).transform("mean").to_numpy()
    trend = _explained(x, off_trend, TREND_DEGREE, len(x) - TREND_DEGREE - 1)
    jumps = _explained(off_trend, within, len(values) - TREND_DEGREE - 1, len(x) - len(values))
    return np.array([trend, jumps]) / np.square(x).sum()


def _explained(before: np.ndarray, after: np.ndarray, terms: int, spare: int) -> float:
    """How far ``terms`` more terms lower the squared residuals beyond chance; 0 if an F-test doubts it."""
    left = np.square(after).sum()
    explained = np.square(before).sum() - left
    if spare < 2 or left == 0:
        return explained * (spare >= 2)
    # Correlated columns are worth fewer independent ones (Box's correction).
    gram = after.T @ after if after.shape[1] < len(after) else after @ after.T
    columns, by_chance = left**2 / np.square(gram).sum(), left * terms / spare
    doubted = not fdtrc(terms * columns, spare * columns, explained / by_chance) < SIGNIFICANCE
    return 0.0 if doubted else explained - by_chance
