"""Clinical and omics tables, against trees and linear models with feature selection.

Variants: a number is the share labelled; `wide` pads each modality to 10,000 columns with row-permuted
copies of itself; `sites` leaves out each hospital or study in turn.
"""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fields import presence, read, score

MARGIN = 1.0


def padded(x, has, rng):
    copies = [x[has][rng.permutation(has.sum())] for _ in range(10_000 // x.shape[1] - 1)]
    wide = np.full((len(x), x.shape[1] * (len(copies) + 1)), np.nan, np.float32)
    wide[has] = np.hstack([x[has], *copies])[:, rng.permutation(wide.shape[1])]
    return wide


def load(name, seed, root):
    case = read(name, seed, root, hidden=0.3)
    rows = np.arange(len(case.y))
    if case.variant == "sites":
        case.trains = [case.domain != site for site in np.unique(case.domain)]
        return case
    if case.variant == "wide":
        case.X = {
            name: padded(x, has, case.rng) for (name, x), has in zip(case.X.items(), presence(case.X).T)
        }
    share = 0.7 if case.variant == "wide" else float(case.variant)
    train, _ = train_test_split(rows, train_size=share, stratify=case.y, random_state=seed)
    case.trains = [np.isin(rows, train)]
    return case


def pooled(case, predict):
    """Scores `predict(train mask)`, which returns every sample's probabilities, on the other samples."""
    parts = [(case.y[~train], predict(train)[~train]) for train in case.trains]
    return score(*map(np.concatenate, zip(*parts)))


def ours(case, seed):
    from hgmf import HGMFClassifier

    def predict(train):
        model = HGMFClassifier(random_state=seed).fit(case.X, np.where(train, case.y, np.nan))
        return np.asarray(model.label_distributions_)

    return pooled(case, predict)


def with_model(case, model, x):
    return pooled(case, lambda train: model.fit(x[train], case.y[train]).predict_proba(x))


def joined(case):
    return np.hstack([*case.X.values(), presence(case.X)])


def filled(x):
    return (
        make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler()).fit_transform(x).clip(-6, 6)
    )


def selected_logistic(case):
    x = filled(joined(case))
    grid = {"selectkbest__k": [k for k in (20, 100, 500) if k < x.shape[1]] + ["all"],
            "logisticregression__C": [0.003, 0.03, 0.3]}  # fmt: skip
    steps = make_pipeline(SelectKBest(), LogisticRegression(max_iter=200))
    return with_model(case, GridSearchCV(steps, grid, scoring="neg_log_loss", cv=3), x)


def extra_trees(case):
    return with_model(
        case, ExtraTreesClassifier(300, min_samples_leaf=2, random_state=0), filled(joined(case))
    )


def lightgbm(case):
    from lightgbm import LGBMClassifier

    model = LGBMClassifier(n_estimators=200, learning_rate=0.03, num_leaves=8, min_child_samples=10,
                           colsample_bytree=0.2, max_bin=63, verbose=-1, n_jobs=1)  # fmt: skip
    return with_model(case, model, joined(case))


PEERS = (selected_logistic, extra_trees, lightgbm)
