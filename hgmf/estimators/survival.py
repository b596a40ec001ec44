"""The survival model."""

from typing import Any

import pandas as pd
from sklearn.utils import Tags
from torch import Tensor

from hgmf.data.survival import as_survival, find_survival
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.estimators.results import by_id
from hgmf.tasks import Labels, Survival, Task
from hgmf.tasks.scoring.concordance import concordance


class HGMFSurvival(HGMFEstimator):
    """Predicts the risk of an event from right-censored times, for samples that lack whole modalities.

    ``y`` is a frame of a time and an event, or scikit-survival's structured array. A row with NaN is
    unlabelled. A risk is the log of a sample's hazard over an average sample's: higher means sooner.
    It takes every parameter of :class:`hgmf.settings.Settings`.

    Example:
        >>> import numpy as np
        >>> age = np.linspace(40, 90, 60)
        >>> y = pd.DataFrame({"time": np.minimum(100 - age, 45), "event": age > 55})
        >>> model = HGMFSurvival(random_state=0).fit({"age": age[:, None]}, y)
        >>> young, old = model.predict_survival({"age": [[50], [85]]}, times=[30])[:, 0]
        >>> bool(young > 0.8 > 0.2 > old)
        True
    """

    kind = "survival"
    task_: Survival

    @property
    def event_times_(self) -> Any:
        """The distinct times of the events in training, at which survival curves step down."""
        return self.task_.times

    def predict_survival(self, X: Any = None, times: Any = None, **links: Any) -> Any:
        """The probability of being free of the event after each time, ``[samples, times]``.

        Args:
            X: New samples. By default those given to ``fit``, the labelled ones as they were held out.
            times: By default ``event_times_``. Curves stay flat after the last of those.
            **links: As in :meth:`predict`.
        """
        beliefs, _, index = self._unseen(X, links)
        times = self.event_times_ if times is None else times
        return by_id(self.task_.survival(beliefs, times), index, pd.Index(pd.Series(times), name="time"))

    def score(self, X: Any, y: Any = None) -> float:
        """Harrell's concordance on the labelled samples, as new ones. ``y`` is joined as in ``fit``."""
        data, labels, _ = self._scored(X, y, None)
        return concordance(labels["time"], labels["event"], self.predict(data))

    def _labels(self, y: Labels) -> Labels:
        if y.ndim != 2 or y.shape[1] != 2:
            raise ValueError("survival needs two columns in y: a time, and whether it ended in the event")
        pairs = find_survival(y)
        if pairs:
            return as_survival(y[pairs[0][0]], y[pairs[0][1]])
        time, event = y.iloc[:, 0], y.iloc[:, 1]
        return as_survival(event, time) if time.nunique() <= 2 < event.nunique() else as_survival(time, event)

    def _code(self, y: Labels) -> tuple[Task, Tensor]:
        return Survival.code(y)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
