"""The features that go with the label, their sign, and whether each fold finds them again."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.stats import norm

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.named_features import CHUNK_COLUMNS, named_features

FOLDS = 5
FALSE_ALARMS = 0.05
COLUMNS = ["target", "modality", "feature", "sign", "correlation", "stability"]


def markers(data: MultimodalData, targets: pd.DataFrame, groups: np.ndarray, top: int) -> pd.DataFrame:
    """See :meth:`Explainable.markers`.

    Args:
        data: Labelled samples.
        targets: Their labels as numbers, a column for each class or output.
        groups: Their groups. A group lies in one fold, and counts as one sample against chance.
        top: The number of features to keep for each target.
    """
    distinct, member = np.unique(groups, return_inverse=True)
    fold = np.random.default_rng(0).permutation(len(distinct))[member] % FOLDS
    found, tested = [], 0
    for name, modality in data.modalities.items():
        has = modality.present
        y, independent = targets[has].rank().to_numpy(), len(set(member[has])) / max(has.sum(), 1)
        for names, values in named_features(modality):
            tested += len(names) * targets.shape[1]
            for start in range(0, len(names), CHUNK_COLUMNS):
                chunk = slice(start, start + CHUNK_COLUMNS)
                correlation, z = _by_fold(values[:, chunk], y, fold[has], independent)
                channel, column = _strongest(np.abs(z[-1]), top)
                features = np.asarray(names[chunk], dtype=object)[column]
                rows = zip(channel, features, correlation[channel, column], z[:, channel, column].T)
                found += [(name, *row) for row in rows]
    bar = norm.isf(FALSE_ALARMS / 2 / max(tested, 1))
    records = [
        (channel, name, feature, "+" if r > 0 else "-", r, np.mean(np.sign(r) * z[:-1] > bar), abs(z[-1]))
        for name, channel, feature, r, z in found
        if r != 0
    ]
    table = pd.DataFrame(records, columns=[*COLUMNS, "z"])
    table = table.sort_values(["target", "z"], ascending=[True, False]).groupby("target").head(top)
    names = targets.columns[table["target"].to_numpy(dtype=int)]
    return table.assign(target=names)[COLUMNS].reset_index(drop=True)


def _by_fold(x: Any, y: np.ndarray, fold: np.ndarray, independent: float) -> tuple[np.ndarray, np.ndarray]:
    """Spearman's correlations ``[targets, columns]``, and Fisher's z without each fold and then with all."""
    ranks = pd.DataFrame(x.toarray() if sp.issparse(x) else x).rank()  # One stray row then decides nothing.
    x, known = ranks.fillna(0).to_numpy(), ranks.notna().to_numpy()
    sums = np.stack([_sums(x[fold == k], known[fold == k], y[fold == k]) for k in range(FOLDS)], 1)
    total = sums.sum(1, keepdims=True)
    count, sum_x, sum_xx, sum_y, sum_yy, sum_xy = np.concatenate([total - sums, total], 1)
    spreads = [count * squares - plain**2 for plain, squares in ((sum_x, sum_xx), (sum_y, sum_yy))]
    varies = (spreads[0] > 1e-9 * count * sum_xx) & (spreads[1] > 1e-9 * count * sum_yy)
    correlation = (
        varies * (count * sum_xy - sum_x * sum_y) / np.sqrt(np.where(varies, np.prod(spreads, 0), 1))
    )
    z = np.arctanh(correlation.clip(-0.9999, 0.9999)) * np.sqrt((independent * count - 3).clip(0))
    return correlation[-1], z


def _sums(x: np.ndarray, known: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Of 1, x, x², y, y² and xy over the known cells, ``[6, targets, columns]``."""
    sums = known.sum(0), x.sum(0), np.square(x).sum(0), y.T @ known, np.square(y).T @ known, y.T @ x
    return np.stack(np.broadcast_arrays(*sums))


def _strongest(strength: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of each row's greatest entries."""
    columns = np.argsort(-strength, axis=1, kind="stable")[:, :top]
    return np.repeat(np.arange(len(columns)), columns.shape[1]), columns.ravel()
