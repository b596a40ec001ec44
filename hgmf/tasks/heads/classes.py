"""The baselines' learners for classification."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import sklearn
from scipy.special import softmax

from hgmf.tasks.heads.head import TREES, Head, View, boosting
from hgmf.tasks.labels import Labels

INVERSE_PENALTY = 30.0
LEAST_PROBABILITY = 1e-3


class ClassHead(Head):
    """Multiplies the probabilities of the views, in which the prior counts once."""

    guess = "majority class"

    @classmethod
    def each(cls, y: Labels) -> list[Self]:
        return [cls(*pd.factorize(y, sort=True))]

    def p_values(self, view: View) -> np.ndarray:
        return sklearn.feature_selection.f_classif(view.values, self.target[view.has])[1]

    def linear(self, view: View, seed: int) -> Any:
        return self._fit(sklearn.linear_model.LogisticRegression(C=INVERSE_PENALTY, max_iter=500), view)

    def forest(self, view: View, seed: int) -> Any:
        return self._fit(sklearn.ensemble.ExtraTreesClassifier(TREES, random_state=seed), view)

    def boosted(self, view: View, seed: int) -> Any:
        trees = sklearn.ensemble.HistGradientBoostingClassifier(l2_regularization=1, **boosting(view, seed))
        return self._fit(trees, view)

    def beliefs(self, learnt: Sequence[tuple[Any, View]], size: int) -> pd.DataFrame:
        return pd.DataFrame(self._multiply(learnt, size, len(self.names)), columns=self.names)

    def _fit(self, learner: Any, view: View) -> Any:
        target = self.target[view.has].astype(int)
        return (learner if np.ptp(target) else sklearn.dummy.DummyClassifier()).fit(view.values, target)

    def _multiply(self, learnt: Sequence[tuple[Any, View]], size: int, classes: int) -> np.ndarray:
        prior = (np.bincount(self.target.astype(int), minlength=classes) / len(self.target)).clip(1e-12)
        total = np.tile(np.log(prior), (size, 1))
        for learner, view in learnt:
            probabilities = np.zeros((len(view.values), classes))
            probabilities[:, learner.classes_] = learner.predict_proba(view.values)
            total[view.has] += np.log(probabilities / prior + LEAST_PROBABILITY)
        return softmax(total, axis=1)


class LabelHead(ClassHead):
    """One label of several: two classes, of which the belief is the second's probability."""

    @classmethod
    def each(cls, y: Labels) -> list[Self]:
        return super(ClassHead, cls).each(y)

    def beliefs(self, learnt: Sequence[tuple[Any, View]], size: int) -> pd.DataFrame:
        return pd.DataFrame(self._multiply(learnt, size, 2)[:, 1:], columns=self.names)
