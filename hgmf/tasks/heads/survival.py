"""The baselines' learners for survival."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import sklearn

from hgmf.tasks.heads.cox import RidgeCox, RiskSets
from hgmf.tasks.heads.head import TREES, Head, View, boosting
from hgmf.tasks.labels import Labels

CURVE_STEPS = 200
LEAST_HAZARD = 1e-3


class HazardHead(Head):
    """Adds the log hazards of the views, and draws curves from Breslow's baseline hazard.

    Trees fit the rate of events per unit of the population's cumulative hazard, which is a sample's
    relative hazard. The beliefs are the risk, then the survival curve in columns named by their times.
    """

    usual = "early-fusion"
    guess = "population curve"
    linear_name = " Cox"

    def __init__(self, target: np.ndarray, names: Any) -> None:
        super().__init__(target, names)
        self.time, self.event = target.T
        self.sets = RiskSets(self.time, self.event)
        self.hazard = self.sets.cumulative_hazard(np.zeros(len(target)))
        self.exposure = self.hazard[self.sets.step]

    @classmethod
    def each(cls, y: Labels) -> list[Self]:
        return [cls(np.asarray(y, dtype=float), ["risk"])]

    def p_values(self, view: View) -> np.ndarray:
        residuals = self.event - self.exposure
        return sklearn.feature_selection.f_regression(view.values, residuals[view.has])[1]

    def linear(self, view: View, seed: int) -> Any:
        cox = RidgeCox(seed=seed).fit(view.values, self.time[view.has], self.event[view.has])
        return self._learnt(cox.predict, view)

    def forest(self, view: View, seed: int) -> Any:
        settings = {"min_samples_leaf": 5, "max_features": 0.3, "random_state": seed}
        return self._fit_rate(sklearn.ensemble.ExtraTreesRegressor(TREES, **settings), view)

    def boosted(self, view: View, seed: int) -> Any:
        settings = boosting(view, seed) | {"learning_rate": 0.03, "l2_regularization": 5}
        return self._fit_rate(sklearn.ensemble.HistGradientBoostingRegressor("poisson", **settings), view)

    def beliefs(self, learnt: Sequence[tuple[Any, View]], size: int) -> pd.DataFrame:
        risk, trained = np.zeros(size), np.zeros(len(self.target))
        for (predict, in_training), view in learnt:
            risk[view.has] += predict(view.values)
            trained += in_training
        steps = np.unique(np.sort(self.sets.step)[np.linspace(0, len(trained) - 1, CURVE_STEPS, dtype=int)])
        hazard = np.outer(np.exp(risk), self.sets.cumulative_hazard(trained)[steps])
        columns = [*self.names, *self.sets.times[steps]]
        return pd.DataFrame(np.column_stack([risk, np.exp(-hazard)]), columns=columns)

    def _fit_rate(self, trees: Any, view: View) -> Any:
        exposure = self.exposure[view.has].clip(1e-12)
        trees.fit(view.values, self.event[view.has] / exposure, sample_weight=exposure)
        return self._learnt(lambda values: np.log(trees.predict(values).clip(LEAST_HAZARD)), view)

    def _learnt(self, predict: Callable[[np.ndarray], np.ndarray], view: View) -> tuple[Any, np.ndarray]:
        """A learner is its function, and the log hazards that it gives the training samples."""
        in_training = np.zeros(len(self.target))
        in_training[view.has] = predict(view.values)
        return predict, in_training
