"""The interface of a task's metrics and tables."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from hgmf.tasks.heads.head import Head
from hgmf.tasks.labels import Labels
from hgmf.tasks.scoring.charts import Chart

MAX_STRATA = 10


class Scorer:
    """Scores and tabulates the predictions of one kind of task, whichever method made them.

    It works on two arrays with a row per sample, so that folds can be joined and samples dropped: the
    *truth*, and the *forecast*. A forecast starts with a column of beliefs for each of ``names``.

    Args:
        names: The classes or outputs.

    Attributes:
        title: The task, in words.
        metric_names: The metrics, the main one first.
        errors: Those for which lower is better.
        shares: Those that lie between 0 and 1.
        biased: Those whose bias depends on the number of samples, and so get no interval.
        meanings: What each metric is, in plain words.
        miss: What it takes for :meth:`misses` to call a prediction wrong.
        head: What the baselines learn with.
    """

    title: ClassVar[str]
    metric_names: ClassVar[tuple[str, ...]]
    errors: ClassVar[tuple[str, ...]]
    shares: ClassVar[tuple[str, ...]] = ()
    biased: ClassVar[tuple[str, ...]] = ()
    meanings: ClassVar[dict[str, str]] = {}
    miss: ClassVar[str] = ""
    head: ClassVar[type[Head]]

    def __init__(self, names: Any) -> None:
        self.names = pd.Index(names)

    @classmethod
    def of(cls, y: Labels, classes: Any = ()) -> Self:
        """The scorer for these labels, none of which is missing, and any other ``classes`` believed in."""
        return cls(pd.DataFrame(y).columns)

    def check_metric(self, metric: str | None) -> str:
        """Returns the metric, by default the main one, or raises a ValueError if the task lacks it."""
        if metric not in (None, *self.metric_names):
            raise ValueError(f"metric must be one of {self.metric_names} for this task, not {metric!r}")
        return metric or self.metric_names[0]

    def with_sentiment(self) -> "Scorer":
        """The same, with the accuracies of sentiment benchmarks."""
        raise ValueError(f"sentiment adds Acc-2 and Acc-7 to a regression, but the task is {self.title}")

    def describe(self, y: Labels) -> str:
        """The task that these labels pose, in words."""
        return self.title

    def strata(self, y: Labels) -> np.ndarray:
        """A code per sample, whose values the folds share out evenly."""
        raise NotImplementedError

    def essentials(self, y: Labels) -> np.ndarray:
        """A code per sample, each of whose values must occur in training."""
        return np.zeros(len(y), dtype=int)

    def truth(self, y: Labels) -> np.ndarray:
        """The labels as :meth:`metrics` takes them."""
        return np.asarray(y, dtype=float).reshape(len(y), -1)

    def labels(self, truth: np.ndarray) -> Labels:
        """The inverse of :meth:`truth`."""
        frame = pd.DataFrame(truth.astype(float), columns=self.names)
        return frame.iloc[:, 0] if len(self.names) == 1 else frame

    def forecast(self, beliefs: pd.DataFrame, task: Any = None) -> np.ndarray:
        """The beliefs as :meth:`metrics` takes them. A model's fitted ``task`` makes its decisions."""
        return beliefs.to_numpy(dtype=float)

    def beliefs(self, forecast: np.ndarray) -> pd.DataFrame:
        """The beliefs that a forecast holds."""
        return pd.DataFrame(forecast[:, : len(self.names)], columns=self.names)

    def metrics(self, truth: np.ndarray, forecast: np.ndarray) -> dict[str, float]:
        """Every metric. One that these samples leave undefined is NaN."""
        raise NotImplementedError

    def judged(self, truth: np.ndarray, forecast: np.ndarray) -> tuple[str, ...]:
        """The metrics on which the lead of the model that made this forecast is put in words."""
        return self.metric_names[:1]

    def by_class(self, truth: np.ndarray, forecast: np.ndarray) -> pd.DataFrame:
        """Each ``class`` with its ``samples``, ``recall``, ``precision`` and ``auprc``, if there are any."""
        return pd.DataFrame(columns=["class", "samples", "recall", "precision", "auprc"])

    def misses(self, truth: np.ndarray, forecast: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far off each prediction is, and whether that counts as wrong."""
        raise NotImplementedError

    def doubt(self, forecast: np.ndarray) -> np.ndarray | None:
        """The probability that each prediction is wrong, if the forecast tells."""
        return None

    def charts(self, truth: np.ndarray, forecast: np.ndarray) -> list[Chart]:
        """Where the errors lie."""
        return []

    def table(self, forecast: np.ndarray, y: Labels | None = None) -> pd.DataFrame:
        """The columns of a predictions file: the prediction, the label if ``y`` is given, and the rest."""
        raise NotImplementedError

    def uncertainty(
        self, task: Any, beliefs: np.ndarray, coverage: float, counts: np.ndarray
    ) -> pd.DataFrame:
        """The columns that say what else may be true of samples that have ``counts`` modalities."""
        raise NotImplementedError


def mean_ratio(top: np.ndarray, bottom: np.ndarray) -> float:
    """The mean over the columns in which the ratio is defined."""
    defined = bottom > 0
    return float((top[defined] / bottom[defined]).mean()) if defined.any() else np.nan


def quantile_bins(values: np.ndarray) -> np.ndarray:
    """Codes for up to ten ranges that hold equally many of the values, at least ten each."""
    count = np.clip(len(values) // MAX_STRATA, 1, MAX_STRATA)
    return np.digitize(values, np.quantile(values, np.arange(1, count) / count))


def joined_names(flags: np.ndarray, names: Any) -> np.ndarray:
    """For each row, the names of the columns that are true, with ``|`` between them."""
    distinct, which = np.unique(np.asarray(flags, dtype=bool), axis=0, return_inverse=True)
    words = pd.Index(names).astype(str)
    return np.array(["|".join(words[row]) for row in distinct], dtype=object)[which.ravel()]
