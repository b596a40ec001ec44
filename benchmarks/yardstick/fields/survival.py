"""Censored times, 70% of them labelled, scored by Harrell's C. The peers need `scikit-survival`."""

import numpy as np
import pandas as pd

from fields import presence, read
from fields.tables import filled

MARGIN = 0.5


def load(name, seed, root):
    case = read(name, seed, root, hidden=0.3)
    case.event, case.train = case.event.astype(bool), case.rng.random(len(case.time)) < 0.7
    return case


def concordance(case, risk):
    time, event, risk = (np.asarray(values)[~case.train] for values in (case.time, case.event, risk))
    earlier = event[:, None] & (time[:, None] < time)
    return 50 * (1 + np.sign(risk[:, None] - risk)[earlier].mean())


def ours(case, seed):
    from hgmf import HGMFSurvival

    y = pd.DataFrame({"time": case.time, "event": case.event}, dtype=float)
    y[~case.train] = np.nan
    return concordance(case, HGMFSurvival(random_state=seed).fit(case.X, y).transduction_)


def with_model(case, model):
    """Wide modalities are cut to 20 principal components."""
    from sklearn.decomposition import PCA
    from sksurv.util import Surv

    views = [filled(x) for x in case.X.values()]
    views = [PCA(20, whiten=True, random_state=0).fit_transform(x) if x.shape[1] > 40 else x for x in views]
    x, y = np.hstack([*views, presence(case.X)]), Surv.from_arrays(case.event, case.time)
    return concordance(case, model.fit(x[case.train], y[case.train]).predict(x))


def cox(case):
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    return with_model(case, CoxPHSurvivalAnalysis(alpha=30))


def survival_forest(case):
    from sksurv.ensemble import RandomSurvivalForest

    return with_model(case, RandomSurvivalForest(100, min_samples_leaf=15, low_memory=True, random_state=0))


def boosting(case):
    from sksurv.ensemble import GradientBoostingSurvivalAnalysis

    return with_model(case, GradientBoostingSurvivalAnalysis(max_depth=2, subsample=0.5, random_state=0))


PEERS = (cox, survival_forest, boosting)
