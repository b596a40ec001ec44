"""The metrics and tables of regression."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from hgmf.tasks.heads.numbers import NumberHead
from hgmf.tasks.labels import Labels
from hgmf.tasks.scoring.charts import Chart, Residuals
from hgmf.tasks.scoring.scorer import Scorer, mean_ratio, quantile_bins

SENTIMENT_RANGE = 3
FAR_OFF = 2
CHARTED_OUTPUTS = 4


class RegressionScorer(Scorer):
    """The truth and the forecast have a column per output, and each metric is the mean over those."""

    title = "regression"
    metric_names: ClassVar[tuple[str, ...]] = ("mae", "rmse", "correlation")
    errors = ("mae", "rmse")
    meanings = {
        "mae": "the mean size of the error, in the label's units",
        "rmse": "the root of the mean squared error, in which large errors count more",
        "correlation": "how closely predictions follow the labels; 0 is chance and 1 is best",
    }
    miss = f"the error is over {FAR_OFF} times the root of the mean squared error"
    head = NumberHead

    def with_sentiment(self) -> Scorer:
        return SentimentScorer(self.names)

    def strata(self, y: Labels) -> np.ndarray:
        return quantile_bins(self.truth(y)[:, 0])

    def metrics(self, truth: np.ndarray, forecast: np.ndarray) -> dict[str, float]:
        covariance = ((truth - truth.mean(0)) * (forecast - forecast.mean(0))).mean(0)
        varies = (np.ptp(truth, axis=0) > 0) & (np.ptp(forecast, axis=0) > 0)
        return {
            "mae": float(np.abs(forecast - truth).mean()),
            "rmse": float(np.sqrt(np.square(forecast - truth).mean(0)).mean()),
            "correlation": mean_ratio(covariance, truth.std(0) * forecast.std(0) * varies),
        }

    def misses(self, truth: np.ndarray, forecast: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        errors = np.abs(forecast - truth)
        size = (errors / np.sqrt(np.square(errors).mean(0)).clip(1e-30)).max(1)
        return size, size > FAR_OFF

    def charts(self, truth: np.ndarray, forecast: np.ndarray) -> list[Chart]:
        caption = "A residual is the label less the prediction. A bend or a fan shows where the model errs."
        return [
            Residuals(
                "Residuals" + f" of {name} (output {c + 1} of {len(self.names)})" * (len(self.names) > 1),
                caption,
                prediction=forecast[:, c],
                residual=truth[:, c] - forecast[:, c],
            )
            for c, name in enumerate(self.names[:CHARTED_OUTPUTS])
        ]

    def table(self, forecast: np.ndarray, y: Labels | None = None) -> pd.DataFrame:
        table = self._columns("prediction", forecast)
        return table if y is None else table.join(self._columns("label", np.asarray(y)))

    def uncertainty(
        self, task: Any, beliefs: np.ndarray, coverage: float, counts: np.ndarray
    ) -> pd.DataFrame:
        ends = task.intervals(beliefs, coverage, counts)
        return self._columns("lower", ends[..., 0]).join(self._columns("upper", ends[..., 1]))

    def _columns(self, title: str, values: np.ndarray) -> pd.DataFrame:
        names = [title] if len(self.names) == 1 else [f"{title}_{name}" for name in self.names]
        return pd.DataFrame(values.reshape(len(values), -1), columns=names)


class SentimentScorer(RegressionScorer):
    """Adds the accuracy of the sign, where the target has one, and of the rounded output."""

    metric_names = (*RegressionScorer.metric_names, "acc2", "acc7")
    shares = ("acc2", "acc7")

    def metrics(self, truth: np.ndarray, forecast: np.ndarray) -> dict[str, float]:
        polar = truth != 0
        steps = [part.clip(-SENTIMENT_RANGE, SENTIMENT_RANGE).round() for part in (truth, forecast)]
        return super().metrics(truth, forecast) | {
            "acc2": mean_ratio((polar & ((truth > 0) == (forecast > 0))).sum(0), polar.sum(0)),
            "acc7": float(np.mean(steps[0] == steps[1])),
        }
