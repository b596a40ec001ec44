"""The interface of a baseline's learners for one target."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from hgmf.tasks.labels import Labels

TREES = 200
MAX_LEAF = 20


class View(NamedTuple):
    """The input of one learner: the features of the samples that have it, and which those are."""

    values: Any
    has: np.ndarray


class Head:
    """Fits scikit-learn models to one target, and joins those of several views into beliefs.

    Subclasses write ``sklearn.ensemble`` and the like in full, so that only a baseline's use loads them.

    Args:
        target: The coded labels of the training samples.
        names: The columns of the beliefs.

    Attributes:
        usual: The baseline that a study of this task would report.
        guess: The name of the baseline that reads no feature.
        linear_name: Follows the name of a linear baseline.
    """

    usual: ClassVar[str] = "late-fusion"
    guess: ClassVar[str]
    linear_name: ClassVar[str] = ""

    def __init__(self, target: np.ndarray, names: Any) -> None:
        self.target, self.names = target, names

    @classmethod
    def each(cls, y: Labels) -> list[Self]:
        """A head for each target in these labels, none of which is missing."""
        return [cls(column.to_numpy(dtype=float), [name]) for name, column in pd.DataFrame(y).items()]

    def p_values(self, view: View) -> np.ndarray:
        """For each column, the p-value of a test that it is unrelated to the target."""
        raise NotImplementedError

    def linear(self, view: View, seed: int) -> Any:
        """A fitted, penalised linear model. The view's total variance is about 1."""
        raise NotImplementedError

    def forest(self, view: View, seed: int) -> Any:
        """Fitted, extremely randomised trees."""
        raise NotImplementedError

    def boosted(self, view: View, seed: int) -> Any:
        """Fitted, gradient-boosted trees."""
        raise NotImplementedError

    def beliefs(self, learnt: Sequence[tuple[Any, View]], size: int) -> pd.DataFrame:
        """What the learners say of their views of ``size`` samples. Where there are none, it is a guess."""
        raise NotImplementedError


def boosting(view: View, seed: int) -> dict[str, Any]:
    """The settings of boosted trees, whose default leaves would be too large for a small study."""
    leaf = int(np.clip(view.has.sum() // 10, 1, MAX_LEAF))
    return {"min_samples_leaf": leaf, "max_depth": 4, "early_stopping": False, "random_state": seed}
