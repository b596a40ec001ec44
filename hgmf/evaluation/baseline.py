"""What one would write with scikit-learn in ten minutes."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import is_labelled
from hgmf.evaluation.choices import BASELINES
from hgmf.preprocessing import Preprocessing
from hgmf.tasks import Labels

TREES = 200
INVERSE_PENALTY = 30.0
RIDGE_PENALTIES = np.logspace(-4, 3, 15)
LEAST_PROBABILITY = 1e-3


class _View(NamedTuple):
    """The input of one learner: the features of the samples that have it, and which those are."""

    values: np.ndarray
    has: np.ndarray


class Baseline:
    """A scikit-learn model on the fixed embeddings that hgmf's graph is built from.

    Args:
        name: ``"late-fusion"`` fits a linear model per modality, and multiplies the probabilities (or
            averages the outputs, by inverse error) of those that a sample has. ``"early-fusion"`` fits one
            linear model, and ``"extra-trees"`` one forest, to all modalities side by side, mean-filled, with
            presence flags.
        task: ``"multiclass"``, ``"multilabel"`` or ``"regression"``.
        modalities: The options of each modality, as the estimator takes them.
        random_state: The seed.
    """

    def __init__(
        self, name: str, task: str, modalities: dict[str, Any] | None = None, random_state: int = 0
    ) -> None:
        if name not in BASELINES:
            raise ValueError(f"a baseline must be one of {BASELINES}, not {name!r}")
        self.name, self.task, self.modalities, self.random_state = name, task, modalities, random_state

    def fit(self, data: MultimodalData, y: Labels) -> Self:
        """Fits the preprocessing on all of ``data``, and the learners on the rows where ``y`` is known."""
        self.preprocessing_ = Preprocessing.fit(data, self.modalities)
        embedded = self.preprocessing_.embed(data)
        self.scales_ = {
            name: (m.take().mean(0), np.sqrt(m.take().var(0).sum()) or 1.0) for name, m in embedded.items()
        }
        known = is_labelled(y)
        if self.task == "multiclass":
            codes, self.names_ = y[known].factorize(sort=True)
            targets = codes[:, None]
        else:
            targets, self.names_ = pd.DataFrame(y)[known].to_numpy(dtype=float), pd.DataFrame(y).columns
        views = self._views(data[known])
        self.learners_ = [[self._learn(view, target) for view in views] for target in targets.T]
        if self.task == "regression":
            self.priors_ = list(targets.mean(0))
        else:
            classes = len(self.names_) if self.task == "multiclass" else 2
            self.priors_ = [
                np.bincount(target.astype(int), minlength=classes) / len(target) for target in targets.T
            ]
        return self

    def predict_beliefs(self, data: MultimodalData) -> pd.DataFrame:
        """Probabilities or outputs, with a column per class or target."""
        views = self._views(data)
        combine = _average if self.task == "regression" else _multiply
        parts = [combine(learners, views, prior) for learners, prior in zip(self.learners_, self.priors_)]
        if self.task == "multilabel":
            parts = [part[:, 1] for part in parts]
        return pd.DataFrame(np.column_stack(parts), columns=self.names_)

    def _views(self, data: MultimodalData) -> list[_View]:
        views = [
            _View((modality.take() - self.scales_[name][0]) / self.scales_[name][1], modality.present)
            for name, modality in self.preprocessing_.embed(data).items()
        ]
        if self.name == "late-fusion":
            return views
        filled = [np.zeros((len(data), view.values.shape[1]), dtype=np.float32) for view in views]
        for block, view in zip(filled, views):
            block[view.has] = view.values
        flags = np.column_stack([view.has for view in views]).astype(np.float32) / len(views)
        return [_View(np.hstack([*filled, flags]), np.ones(len(data), dtype=bool))]

    def _learn(self, view: _View, target: np.ndarray) -> Any:
        """A fitted learner, or ``None`` if too few labelled samples have this view."""
        target = target[view.has]
        if len(target) < 2:
            return None
        regression = self.task == "regression"
        if self.name == "extra-trees":
            forest = ExtraTreesRegressor if regression else ExtraTreesClassifier
            learner = forest(
                TREES, max_features=0.3 if regression else "sqrt", random_state=self.random_state
            )
        elif regression:
            learner = RidgeCV(RIDGE_PENALTIES)
        elif np.ptp(target) == 0:
            learner = DummyClassifier()
        else:
            learner = LogisticRegression(C=INVERSE_PENALTY, max_iter=500)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            return learner.fit(view.values, target if regression else target.astype(int))


def _multiply(learners: list[Any], views: list[_View], prior: np.ndarray) -> np.ndarray:
    """The product of the learners' probabilities, in which the prior counts once."""
    log_prior = np.log(prior.clip(1e-12))
    total = np.tile(log_prior, (len(views[0].has), 1))
    for learner, view in zip(learners, views):
        if learner is not None and view.has.any():
            probabilities = np.zeros((len(view.values), len(prior)))
            probabilities[:, learner.classes_] = learner.predict_proba(view.values)
            total[view.has] += np.log(probabilities + LEAST_PROBABILITY * prior.clip(1e-12)) - log_prior
    return softmax(total, axis=1)


def _average(learners: list[Any], views: list[_View], mean: float) -> np.ndarray:
    """The learners' outputs, weighted by inverse leave-one-out error; the mean where there are none."""
    total, weights = np.zeros((2, len(views[0].has)))
    for learner, view in zip(learners, views):
        if learner is not None and view.has.any():
            weight = 1 / max(-getattr(learner, "best_score_", -1.0), 1e-30)
            total[view.has] += weight * learner.predict(view.values)
            weights[view.has] += weight
    return np.divide(total, weights, out=np.full_like(total, mean), where=weights > 0)
