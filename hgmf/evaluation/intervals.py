"""Confidence intervals on scores and on gains, by a jackknife that drops whole groups."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from hgmf.evaluation.choices import MODEL
from hgmf.evaluation.study import Predicted, Study

LEVEL = 0.95
LEAST_GROUPS = 5
LEAST_BLOCKS, MOST_BLOCKS = 10, 50
CELLS = 10**8  # Each block rescores every forecast, so large ones get fewer blocks.


class _Estimates(NamedTuple):
    """A method's metrics, in columns: on each split, and their mean while each block is dropped."""

    by_split: pd.DataFrame
    dropping: pd.DataFrame


class Jackknife:
    """Deals the scored groups into blocks, and sees how far each metric moves as each block is dropped.

    A block leaves every method and every split at once, so gains are paired, and a sample that several
    splits score counts once.

    Args:
        study: The labels and groups.
        methods: Each method's predictions on each split. A metric is its mean over the splits.
        reuse: From :func:`label_reuse`. The variance is multiplied by 1 plus this.
    """

    def __init__(self, study: Study, methods: Mapping[str, Sequence[Predicted]], reuse: float) -> None:
        scored = np.concatenate([part.rows for part in methods[MODEL]])
        groups = np.random.default_rng(0).permutation(np.unique(study.groups[scored]))
        self.scorer, self.groups, self.inflation = study.scorer, len(groups), 1 + reuse
        affordable = CELLS // sum(part.forecast.size for part in methods[MODEL])
        self.blocks = min(max(affordable, LEAST_BLOCKS), MOST_BLOCKS, len(groups))
        self.critical = stdtrit(self.blocks - 1, (1 + LEVEL) / 2) if len(groups) >= LEAST_GROUPS else np.nan
        block = pd.Series(np.arange(len(groups)) % self.blocks, groups).reindex(study.groups).to_numpy()
        self._estimates = {name: self._estimate(study, parts, block) for name, parts in methods.items()}

    def scores(self, method: str) -> pd.DataFrame:
        """The ``value``, ``low`` and ``high`` of each metric. An interval stays within the metric's range."""
        estimates = self._estimates[method]
        values, variances = estimates.by_split.mean(), self._variance(estimates)
        bounds = [self._bounds(metric, values[metric], variances[metric]) for metric in values.index]
        return pd.DataFrame(bounds, values.index, ["low", "high"]).assign(value=values)

    def gains(self) -> pd.DataFrame:
        """The model's ``gain`` ``over`` each method in each ``metric``, from ``low`` to ``high``.

        A positive gain favours the model, for an error too. A guess's score follows from the mix of the
        labels alone, so the gain over it is bounded for the mix that the data has.
        """
        own, names = self._estimates[MODEL], pd.Index(self.scorer.metric_names)
        sign = np.where(names.isin(self.scorer.errors), -1, 1)
        # As if one more group had gone each way, or a few groups that agree would seem to be proof.
        floor = names.isin(self.scorer.shares) * 2 / self.groups**2
        most = np.where(names.isin(self.scorer.shares), 1, np.inf)
        records = []
        for method, other in self._estimates.items():
            paired = _Estimates(own.by_split - other.by_split, own.dropping - other.dropping)
            if method == self.scorer.head.guess:
                paired = paired._replace(dropping=_unexplained(paired.dropping, other.dropping))
            gain = (sign * paired.by_split.mean()).round(12)  # Rounding errors are no lead.
            margin = self.critical * np.sqrt(self._variance(paired) + floor)
            low, high = np.maximum(gain - margin, -most), np.minimum(gain + margin, most)
            records += [(method, *row) for row in zip(names, gain, low, high)]
        table = pd.DataFrame(records, columns=["over", "metric", "gain", "low", "high"])
        return table[table["over"] != MODEL].reset_index(drop=True)

    def _estimate(self, study: Study, parts: Sequence[Predicted], block: np.ndarray) -> _Estimates:
        whole, dropping = [], {}
        for number, (rows, forecast) in enumerate(parts):
            truth = study.truth(rows)
            whole.append(self.scorer.metrics(truth, forecast))
            for dropped in range(self.blocks):
                kept = block[rows] != dropped
                if kept.all():
                    dropping[dropped, number] = whole[-1]
                elif kept.any():
                    dropping[dropped, number] = self.scorer.metrics(truth[kept], forecast[kept])
        index = pd.Index([dropped for dropped, _ in dropping])
        table = pd.DataFrame(list(dropping.values()), index, list(self.scorer.metric_names), dtype=float)
        return _Estimates(pd.DataFrame(whole), table.groupby(level=0).mean())

    def _variance(self, estimates: _Estimates) -> pd.Series:
        """That from the draw of the scored groups, or that among the splits' fits where it is larger."""
        sampling = (self.blocks - 1) * estimates.dropping.var(ddof=0) * self.inflation
        fitting = estimates.by_split.var().fillna(0) / len(estimates.by_split)
        return np.maximum(sampling, fitting).mask(sampling.index.isin(self.scorer.biased))

    def _bounds(self, metric: str, value: float, variance: float) -> tuple[float, float]:
        margin = self.critical * np.sqrt(variance)
        if metric not in self.scorer.shares:
            least, most = (0, np.inf) if metric in self.scorer.errors else (-1, 1)
            return np.maximum(value - margin, least), np.minimum(value + margin, most)
        # Wilson's interval, for as many independent trials as would give this variance.
        spread = value * (1 - value)
        pull = margin**2 / spread if spread > 0 else self.critical**2 * self.inflation / self.groups
        centre, half = value + pull / 2, np.sqrt(pull * spread + pull**2 / 4)
        return (centre - half) / (1 + pull), (centre + half) / (1 + pull)


def _unexplained(values: pd.DataFrame, causes: pd.DataFrame) -> pd.DataFrame:
    """Each column's residuals from a line on the same column of ``causes``, rescaled for the fitted slope."""
    if len(values) < LEAST_GROUPS:
        return values
    causes = causes - causes.mean()
    spread = np.square(causes).sum()
    slope = ((values * causes).sum() / spread).where(spread > 1e-20, 0)
    return (values - slope * causes.fillna(0)) * np.sqrt((len(values) - 1) / (len(values) - 2))


def label_reuse(tests: Sequence[np.ndarray], known: np.ndarray) -> float:
    """The share of a split's training labels that another split scores: 0 for a test set, 1 for k folds.

    When each of two samples teaches the model that scores the other, their errors are correlated. Where
    there is little to learn that doubles the variance, and an interval that ignored it would flatter.
    """
    scored = np.any(tests, axis=0)
    return float(np.mean([scored[known & ~test].mean() for test in tests]))
