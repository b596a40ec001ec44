"""The metrics and tables of survival analysis."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.integrate import trapezoid

from hgmf.tasks.heads.survival import HazardHead
from hgmf.tasks.labels import Labels
from hgmf.tasks.scoring.charts import Chart, Curves
from hgmf.tasks.scoring.concordance import concordance
from hgmf.tasks.scoring.kaplan_meier import kaplan_meier
from hgmf.tasks.scoring.scorer import MAX_STRATA, Scorer, quantile_bins

BRIER_QUANTILES = (0.1, 0.9)
BRIER_STEPS = 25
FAR_OFF = 0.6
RISK_GROUPS = ("low risk", "middle risk", "high risk")


class SurvivalScorer(Scorer):
    """The truth is the time and the event. A forecast is the risk, then the survival at each of ``times``."""

    title = "survival"
    metric_names = ("concordance", "integrated_brier")
    errors = ("integrated_brier",)
    shares = metric_names
    meanings = {
        "concordance": "how often, of two samples, the one at more risk has its event first; 0.5 is chance",
        "integrated_brier": "the squared error of the predicted survival curves; lower is better",
        "risk": "the log of a sample's hazard against an average sample's",
    }
    miss = f"its rank by risk is over {FAR_OFF:.0%} of the samples away from its rank by time to the event"
    head = HazardHead

    def __init__(self, names: Any, times: Any = ()) -> None:
        super().__init__(names)
        self.times = np.asarray(times, dtype=float)

    @classmethod
    def of(cls, y: Labels, classes: Any = ()) -> Self:
        first, last = np.quantile(np.asarray(y, dtype=float)[:, 0], BRIER_QUANTILES)
        return cls(["risk"], np.unique(np.linspace(first, last, BRIER_STEPS)))

    def describe(self, y: Labels) -> str:
        return f"{self.title}, with {self.essentials(y).sum():,} events"

    def strata(self, y: Labels) -> np.ndarray:
        return self.essentials(y) * MAX_STRATA + quantile_bins(self.truth(y)[:, 0])

    def essentials(self, y: Labels) -> np.ndarray:
        return self.truth(y)[:, 1].astype(int)

    def forecast(self, beliefs: pd.DataFrame, task: Any = None) -> np.ndarray:
        """Without a task, the columns after the risk are the steps of the curves, named by their times."""
        risk = beliefs.to_numpy(dtype=float)[:, :1]
        if task is not None:
            return np.hstack([risk, task.survival(risk, self.times)])
        start = np.full_like(risk, 1 if beliefs.shape[1] > 1 else np.nan)
        steps = np.hstack([start, beliefs.iloc[:, 1:]])
        passed = np.asarray(beliefs.columns[1:], dtype=float).searchsorted(self.times, "right")
        return np.hstack([risk, steps[:, passed]])

    def metrics(self, truth: np.ndarray, forecast: np.ndarray) -> dict[str, float]:
        time, event = truth.T
        return {
            "concordance": concordance(time, event, forecast[:, 0]),
            "integrated_brier": integrated_brier(time, event == 1, forecast[:, 1:], self.times),
        }

    def judged(self, truth: np.ndarray, forecast: np.ndarray) -> tuple[str, ...]:
        return self.metric_names

    def labels(self, truth: np.ndarray) -> Labels:
        return pd.DataFrame(truth, columns=["time", "event"])

    def misses(self, truth: np.ndarray, forecast: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A censored sample can only be found to have been given too much risk."""
        time, event = truth.T
        outlived_by = kaplan_meier(time, event)["survival"].loc[time].to_numpy()
        excess = pd.Series(forecast[:, 0]).rank(pct=True).to_numpy() - outlived_by
        size = np.where(event == 1, np.abs(excess), excess.clip(0))
        return size, size > FAR_OFF

    def charts(self, truth: np.ndarray, forecast: np.ndarray) -> list[Chart]:
        third = np.digitize(forecast[:, 0], np.quantile(forecast[:, 0], [1 / 3, 2 / 3]))
        groups = {RISK_GROUPS[number]: truth[third == number].T for number in np.unique(third)}
        curves = {name: kaplan_meier(*own) for name, own in groups.items()}
        rows = {
            name: (len(time), int(event.sum()), curves[name].query("survival <= 0.5").index.min())
            for name, (time, event) in groups.items()
        }
        table = pd.DataFrame(list(rows.values()), list(rows), ["samples", "events", "median time"])
        caption = (
            "The share still free of the event in each third by predicted risk, with 95% bands. No sample's"
            " risk has seen its own outcome. A blank median is one that was not reached."
        )
        return [Curves("Kaplan-Meier curves by risk group", caption, table, curves=curves)]

    def table(self, forecast: np.ndarray, y: Labels | None = None) -> pd.DataFrame:
        table = pd.DataFrame({"prediction": forecast[:, 0]})
        if y is not None:
            table[["label_time", "label_event"]] = self.truth(y)
        return table

    def uncertainty(
        self, task: Any, beliefs: np.ndarray, coverage: float, counts: np.ndarray
    ) -> pd.DataFrame:
        """The survival curve at round times near the quartiles of the events."""
        times = sorted({float(f"{time:.3g}") for time in np.quantile(task.times, [0.25, 0.5, 0.75])})
        return pd.DataFrame(task.survival(beliefs, times), columns=[f"survival_{time:g}" for time in times])


def integrated_brier(time: np.ndarray, event: np.ndarray, curves: np.ndarray, times: np.ndarray) -> float:
    """The squared error of survival curves, ``[samples, times]``, averaged over the span of ``times``.

    Each sample whose state is known counts inversely to its chance of being still followed, by the
    Kaplan-Meier estimate of censoring among these samples.
    """
    if len(times) < 2:
        return np.nan
    distinct, step, leaving = np.unique(time, return_inverse=True, return_counts=True)
    censored = np.bincount(step, ~event)
    at_risk = len(time) - leaving.cumsum() + censored  # Events come first at a shared time.
    followed = np.r_[1, np.cumprod(1 - censored / at_risk.clip(1))]
    alive = time[:, None] > times
    weight_if_failed = event / followed[step]
    weight_if_alive = 1 / followed[distinct.searchsorted(times, "right")].clip(1e-12)
    weights = np.where(alive, weight_if_alive, weight_if_failed[:, None])
    errors = (weights * np.square(alive - curves)).mean(0)
    return float(trapezoid(errors, times) / np.ptp(times))
