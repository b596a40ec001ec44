"""The baselines' learners for regression."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import sklearn

from hgmf.tasks.heads.head import TREES, Head, View, boosting

RIDGE_PENALTIES = np.logspace(-4, 3, 15)


class NumberHead(Head):
    """Averages the outputs of the views, by inverse leave-one-out error.

    The guess is the median, as no constant has a lower absolute error.
    """

    guess = "median"

    def p_values(self, view: View) -> np.ndarray:
        return sklearn.feature_selection.f_regression(view.values, self.target[view.has])[1]

    def linear(self, view: View, seed: int) -> Any:
        return sklearn.linear_model.RidgeCV(RIDGE_PENALTIES).fit(view.values, self.target[view.has])

    def forest(self, view: View, seed: int) -> Any:
        trees = sklearn.ensemble.ExtraTreesRegressor(TREES, max_features=0.3, random_state=seed)
        return trees.fit(view.values, self.target[view.has])

    def boosted(self, view: View, seed: int) -> Any:
        trees = sklearn.ensemble.HistGradientBoostingRegressor(**boosting(view, seed))
        return trees.fit(view.values, self.target[view.has])

    def beliefs(self, learnt: Sequence[tuple[Any, View]], size: int) -> pd.DataFrame:
        total, weights = np.zeros((2, size))
        for learner, view in learnt:
            weight = 1 / max(-getattr(learner, "best_score_", -1.0), 1e-30)
            total[view.has] += weight * learner.predict(view.values)
            weights[view.has] += weight
        guess = np.full(size, np.median(self.target))
        return pd.DataFrame(np.divide(total, weights, out=guess, where=weights > 0), columns=self.names)
