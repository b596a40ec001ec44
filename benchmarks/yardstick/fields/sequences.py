"""Time series, against MiniRocket and trees on summaries. The variant is the share of training rows labelled.

Where a set has more than five domains they are people, and three are held out. The peers need `aeon`.
"""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from fields import presence, read, score

MARGIN = 1.5


def load(name, seed, root):
    case = read(name, seed, root, hidden=0.25)
    people = np.unique(getattr(case, "domain", []))
    case.test = case.rng.random(len(case.y)) < 0.3
    if len(people) > 5:
        case.test = np.isin(case.domain, case.rng.choice(people, 3, replace=False))
    case.train = ~case.test & (case.rng.random(len(case.y)) < float(case.variant))
    return case


def ours(case, seed):
    from hgmf import HGMFClassifier

    model = HGMFClassifier(random_state=seed).fit(case.X, np.where(case.train, case.y, np.nan))
    return score(case.y[case.test], np.asarray(model.label_distributions_)[case.test])


def minirocket(case):
    from aeon.transformations.collection.convolution_based import MiniRocket

    target = np.eye(case.y.max() + 1)[case.y]
    target -= target[case.train].mean(0)
    total = np.zeros_like(target)
    for x, has in zip(case.X.values(), presence(case.X).T):
        x, train = x[has], case.train[has]
        if x.ndim == 3:
            x = MiniRocket(n_kernels=2000, random_state=0).fit_transform(x.transpose(0, 2, 1))
        x = StandardScaler().fit_transform(x)
        total[has] += RidgeCV(np.logspace(0, 6, 13)).fit(x[train], target[has][train]).predict(x)
    return score(case.y[case.test], total[case.test])


def on_summaries(case, model):
    def summary(x):
        quantiles = np.quantile(x, [0, 0.25, 0.5, 0.75, 1], axis=1)
        return np.hstack(
            [x.mean(1), x.std(1), x[:, 0], x[:, -1], abs(np.diff(x, axis=1)).mean(1), *quantiles]
        )

    x = np.hstack([summary(x) if x.ndim == 3 else x for x in case.X.values()])
    return score(case.y[case.test], model.fit(x[case.train], case.y[case.train]).predict_proba(x[case.test]))


def extra_trees(case):
    return on_summaries(case, ExtraTreesClassifier(300, random_state=0))


def lightgbm(case):
    from lightgbm import LGBMClassifier

    return on_summaries(
        case,
        LGBMClassifier(
            n_estimators=200,
            learning_rate=0.04,
            num_leaves=8,
            min_child_samples=5,
            colsample_bytree=0.2,
            max_bin=63,
            verbose=-1,
            n_jobs=1,
        ),
    )


PEERS = (minirocket, extra_trees, lightgbm)
