"""Filling hidden modalities, with half the samples labelled, scored by R² on standardised hidden values."""

import numpy as np
from cases import hide
from sklearn.impute import KNNImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV

from fields import presence, read

MARGIN = 1.0


def load(name, seed, root):
    case = read(name, seed, root)
    case.truth = {key: (x - np.nanmean(x, 0)) / (np.nanstd(x, 0) + 1e-6) for key, x in case.X.items()}
    case.kept = hide(presence(case.X), 0.35, case.rng)
    case.X = {
        key: np.where(has[:, None], x, np.nan) for (key, x), has in zip(case.truth.items(), case.kept.T)
    }
    return case


def explained(case, filled):
    """The mean over modalities."""
    truth = [x[~has] for x, has in zip(case.truth.values(), case.kept.T)]
    guess = [np.asarray(x)[~has] for x, has in zip(filled, case.kept.T)]
    return 100 * np.mean([1 - np.nansum((t - g) ** 2) / np.nansum(t**2) for t, g in zip(truth, guess)])


def ours(case, seed):
    from hgmf import HGMFClassifier

    y = np.where(np.arange(len(case.y)) % 2, case.y, np.nan)
    filled = HGMFClassifier(recovery="dicmor", random_state=seed).fit(case.X, y).recover(case.X)
    return explained(case, [filled[key] for key in case.X])


def regressed(case, model):
    """One regression per hidden modality and pattern, on the samples with them all, else on mean fill."""
    views = [np.nan_to_num(x) / np.sqrt(x.shape[1]) for x in case.X.values()]
    filled = [np.nan_to_num(x) for x in case.X.values()]
    for pattern in np.unique(case.kept[~case.kept.all(1)], axis=0):
        rows = (case.kept == pattern).all(1)
        x = np.hstack([view for view, has in zip(views, pattern) if has]) / np.sqrt(pattern.sum())
        for target in np.flatnonzero(~pattern):
            train = case.kept[:, target] & case.kept[:, pattern].all(1)
            train = train if train.sum() >= 20 else case.kept[:, target]
            filled[target][rows] = (
                model.fit(x[train], filled[target][train]).predict(x[rows]).reshape(rows.sum(), -1)
            )
    return explained(case, filled)


def ridge(case):
    return regressed(case, RidgeCV(np.logspace(-2, 2, 5)))


def kernel_ridge(case):
    return regressed(case, KernelRidge(0.3, kernel="rbf", gamma=0.4))


def knn_imputer(case):
    filled = KNNImputer(n_neighbors=10).fit_transform(np.hstack(list(case.X.values())))
    return explained(case, np.split(filled, np.cumsum([x.shape[1] for x in case.X.values()])[:-1], axis=1))


PEERS = (ridge, kernel_ridge, knn_imputer)
