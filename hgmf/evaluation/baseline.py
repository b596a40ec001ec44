"""What one would write with scikit-learn in ten minutes."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import is_labelled
from hgmf.evaluation.metrics import scorer_type
from hgmf.preprocessing import Preprocessing
from hgmf.tasks import Labels
from hgmf.tasks.heads.head import Head, View

GUESS = "guess"
FALSE_DISCOVERY_RATE = 0.05
MOST_SELECTED = 500


class _Recipe(NamedTuple):
    """A baseline.

    Attributes:
        learner: The method of the task's head that fits it.
        joined: Whether one learner reads all modalities side by side, or each modality has its own.
        selects: If not 0, it reads the user's own columns: those that tests pick, and at least so many.
    """

    learner: str
    joined: bool = True
    selects: int = 0


RECIPES = {
    "late-fusion": _Recipe("linear", joined=False),
    "early-fusion": _Recipe("linear"),
    "selected-features": _Recipe("linear", selects=20),
    "boosted-trees": _Recipe("boosted", selects=200),
    "extra-trees": _Recipe("forest"),
}


class Baseline:
    """A plain model on the preprocessed modalities.

    Args:
        name: ``"late-fusion"`` fits a linear model per modality, and joins those that a sample has.
            ``"early-fusion"`` fits one linear model, and ``"extra-trees"`` one forest, to all modalities
            side by side, mean-filled, with presence flags. ``"selected-features"`` and ``"boosted-trees"``
            do so on the columns that F-tests pick. ``"guess"`` reads no feature.
        task: ``"multiclass"``, ``"multilabel"``, ``"regression"`` or ``"survival"``.
        modalities: The options of each modality, as the estimator takes them.
        random_state: The seed.
    """

    def __init__(
        self, name: str, task: str, modalities: dict[str, Any] | None = None, random_state: int = 0
    ) -> None:
        if name not in (*RECIPES, GUESS):
            raise ValueError(f"a baseline must be one of {tuple(RECIPES)}, not {name!r}")
        self.name, self.task, self.modalities, self.random_state = name, task, modalities, random_state

    def fit(self, data: MultimodalData, y: Labels) -> Self:
        """Fits the preprocessing on all of ``data``, and the learners on the rows where ``y`` is known."""
        known = is_labelled(y)
        heads = scorer_type(self.task).head.each(y[known])
        if self.name != GUESS:
            self.preprocessing_ = Preprocessing.fit(data, self.modalities)
        views = self._views(data[known])
        with warnings.catch_warnings():  # Of constant columns, rare classes and slow convergence.
            warnings.simplefilter("ignore")
            self.targets_ = [
                _Target(head, RECIPES.get(self.name), views, self.random_state) for head in heads
            ]
        return self

    def predict_beliefs(self, data: MultimodalData) -> pd.DataFrame:
        """Probabilities or outputs, with a column per class or target, as :func:`score` takes them."""
        views = self._views(data)
        return pd.concat([target.beliefs(views, len(data)) for target in self.targets_], axis=1)

    def _views(self, data: MultimodalData) -> list[View]:
        if self.name == GUESS:
            return []
        modalities = self.preprocessing_.embed(data)
        if RECIPES[self.name].selects:
            modalities |= self.preprocessing_.columns(data, modalities)
        return [View(modality.take(), modality.present) for modality in modalities.values()]


def display_name(name: str, head: type[Head]) -> str:
    """What the results call a baseline of a task."""
    if name == GUESS:
        return head.guess
    return name + head.linear_name * (RECIPES[name].learner == "linear")


class _Target:
    """The columns, scales and learners of one target."""

    def __init__(self, head: Head, recipe: _Recipe | None, views: list[View], seed: int) -> None:
        self.head, self.joined, self.learners = head, bool(recipe and recipe.joined), []
        self.columns: list[Any] = [slice(None)] * len(views)
        if recipe is None:
            return
        if recipe.selects:
            self.columns = _select(head, views, recipe.selects)
        self.scales = [_scale(view.values) for view in self._picked(views)]
        learn = getattr(head, recipe.learner)
        self.learners = [learn(view, seed) if view.has.sum() > 1 else None for view in self._inputs(views)]

    def beliefs(self, views: list[View], size: int) -> pd.DataFrame:
        pairs = zip(self.learners, self._inputs(views)) if self.learners else ()
        return self.head.beliefs([pair for pair in pairs if pair[0] is not None and pair[1].has.any()], size)

    def _picked(self, views: list[View]) -> list[View]:
        parts = [view.values[:, columns] for view, columns in zip(views, self.columns)]
        return [
            View(part.toarray() if sparse.issparse(part) else part, v.has) for part, v in zip(parts, views)
        ]

    def _inputs(self, views: list[View]) -> list[View]:
        scaled = [
            View((view.values - mean) / spread, view.has)
            for view, (mean, spread) in zip(self._picked(views), self.scales)
        ]
        return [_side_by_side(scaled)] if self.joined else scaled


def _side_by_side(views: list[View]) -> View:
    """Centred views as one, with zeros where they are absent, followed by presence flags."""
    size = len(views[0].has)
    filled = [np.zeros((size, view.values.shape[1]), dtype=np.float32) for view in views]
    for block, view in zip(filled, views):
        block[view.has] = view.values
    flags = np.column_stack([view.has for view in views]).astype(np.float32) / len(views)
    return View(np.hstack([*filled, flags]), np.ones(size, dtype=bool))


def _scale(values: np.ndarray) -> tuple[Any, float]:
    """The mean, and the divisor that makes the total variance 1."""
    if not len(values):
        return 0.0, np.inf
    return values.mean(0), float(np.sqrt(values.var(0).sum())) or 1.0


def _select(head: Head, views: list[View], least: int) -> list[np.ndarray]:
    """Each view's columns among those that Benjamini and Hochberg's procedure keeps, within limits."""
    widths = [view.values.shape[1] for view in views]
    tests = [head.p_values(view) if view.has.sum() > 2 else np.ones(w) for view, w in zip(views, widths)]
    p_values = np.nan_to_num(np.concatenate(tests), nan=1.0)
    order = p_values.argsort(kind="stable")
    ranks = np.arange(1, len(order) + 1)
    discoveries = ranks[p_values[order] <= FALSE_DISCOVERY_RATE * ranks / len(order)].max(initial=0)
    kept = np.zeros(len(order), dtype=bool)
    kept[order[: np.clip(discoveries, least, MOST_SELECTED)]] = True
    return [np.flatnonzero(part) for part in np.split(kept, np.cumsum(widths)[:-1])]
