"""One or several numbers per sample."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hgmf.tasks.calibration import check_share
from hgmf.tasks.continuous import Continuous
from hgmf.tasks.labels import Labels, name_of, numbers
from hgmf.tasks.scoring.numbers import RegressionScorer
from hgmf.tasks.target_shape import Inputs, best_bias, is_skewed, log_offset, strays

MIN_VARIANCE = 1e-3
MAX_NAMED = 5
REACH = 2.0  # The factor by which predictions of a skewed target may pass the range of its labels.


class Regression(Continuous):
    """Targets are standardised, a skewed one on a log scale if that predicts it better.

    Args:
        offset: For each output, the c of its scale log(y + c), or NaN.
        bias: What is added to a predicted log.
        limits: The least and the greatest prediction of each output, ``[2, outputs]``.
    """

    kind = "regression"
    scorer = RegressionScorer

    def __init__(
        self,
        *args: Any,
        offset: np.ndarray | None = None,
        bias: np.ndarray | None = None,
        limits: np.ndarray | None = None,
        **config: Any,
    ) -> None:
        super().__init__(*args, **config)
        self.offset = np.full(self.channels, np.nan) if offset is None else offset
        self.bias = np.zeros(self.channels) if bias is None else bias
        self.limits = np.outer([-np.inf, np.inf], np.ones(self.channels)) if limits is None else limits

    def config(self) -> dict[str, Any]:
        return super().config() | {name: getattr(self, name) for name in ("offset", "bias", "limits")}

    @property
    def logged(self) -> np.ndarray:
        """Whether each output is learnt on a log scale."""
        return ~np.isnan(self.offset)

    @property
    def units(self) -> str:
        if self.logged.all():
            return "log of the target"
        return "units of the target" + (", or log of a skewed one" if self.logged.any() else "")

    @classmethod
    def code(cls, y: Labels) -> tuple[Self, Tensor]:
        """Returns the task and the outcome."""
        names = np.array(pd.DataFrame(y).columns.tolist())
        task = cls(len(names), names)
        return task, task._standardise(_values(y))

    def adapt(self, y: Labels, outcome: Tensor, inputs: Inputs) -> tuple[Tensor, list[str]]:
        """Takes stray values as unknown, and chooses the scale of each skewed output."""
        values, notes = _values(y), []
        rows = np.flatnonzero(~np.isnan(values[:, 0]))

        def labelled(among: np.ndarray, positions: np.ndarray) -> np.ndarray:
            return inputs(among[positions])

        for c, column in enumerate(values[rows].T):
            title = "y" if y.ndim == 1 else f"y[{y.columns.tolist()[c]!r}]"
            stray = strays(column, partial(labelled, rows))
            usual, values[rows[stray]] = column[~stray], np.nan
            if stray.any():
                found = [f"{value:g} ({name_of(y, row)})" for value, row in zip(column[stray], rows[stray])]
                notes.append(
                    f"{title} holds {', '.join(found[:MAX_NAMED])}{', ...' * (len(found) > MAX_NAMED)}, far"
                    f" from its other values ({usual.min():g} to {usual.max():g}) and unexplained by the"
                    " features: such a sample is taken as unlabelled"
                )
                warnings.warn(notes[-1], stacklevel=3)
            if is_skewed(usual):
                self.offset[c], self.limits[0, c] = (
                    log_offset(usual, partial(labelled, rows[~stray])),
                    usual.min() / REACH,
                )
            if self.logged[c]:
                self.limits[1, c] = usual.max() * REACH
                notes.append(f"{title} is skewed, and is learnt as log(y + {self.offset[c]:.3g})")
        return self._standardise(values), notes

    def calibrate(self, scores: Tensor, *labels: np.ndarray) -> None:
        for c in np.flatnonzero(self.logged) if len(scores) else ():
            true, predicted = (
                part[:, c] * self.scale[c] + self.shift[c] for part in (labels[0], scores.numpy())
            )
            self.bias[c] = best_bias(np.exp(true), predicted)
        super().calibrate(scores, *labels)

    def decode(self, scores: Tensor) -> np.ndarray:
        return self._in_units(super().decode(scores) + self.bias).clip(*self.limits)

    def scores_of(self, beliefs: np.ndarray) -> Tensor:
        return super().scores_of(self._on_scale(beliefs) - self.bias)

    def surprise(self, scores: Tensor, outcome: Tensor, weight: Tensor) -> Tensor:
        """That of Gaussian noise with the variance of the errors."""
        return (super().surprise(scores, outcome, weight) + MIN_VARIANCE).log() / 2

    def intervals(self, beliefs: np.ndarray, coverage: float = 0.9, counts: Any = None) -> np.ndarray:
        """The lower and upper ends, ``[samples, outputs, 2]``, that hold that share of the labels.

        Args:
            beliefs: Decoded beliefs.
            coverage: The share.
            counts: Each sample's number of modalities, for coverage to hold at each number too.
        """
        check_share(coverage, "coverage")
        held_out = self.calibrated()
        errors = abs(held_out.outcome - self.scores_of(held_out.beliefs).numpy())
        own_band, band = held_out.bands(counts, len(beliefs), coverage)
        reach = np.zeros(beliefs.shape)
        for b in np.unique(band):
            # With fewer modalities than any label had, a sample is taken to err as the mean label does.
            rows = np.flatnonzero((own_band == b) | (b < 0))
            columns = (errors if b >= 0 else np.maximum(errors, abs(held_out.outcome)))[rows].T
            reach[band == b] = [held_out.bound(column, rows, coverage) for column in columns]
        centre = self._on_scale(beliefs) - self.bias
        ends = [self._in_units(centre + side * reach * self.scale) for side in (-1, 1)]
        return np.stack(ends, -1).clip(np.minimum(self.limits[0], 0)[:, None])

    def _standardise(self, values: np.ndarray) -> Tensor:
        values = self._on_scale(values)
        self.shift, self.scale = np.nanmean(values, 0), np.nanstd(values, 0)
        self.scale[self.scale == 0] = 1
        return torch.tensor((values - self.shift) / self.scale).float()

    def _on_scale(self, values: np.ndarray) -> np.ndarray:
        return np.log(values + self.offset, out=values.astype(float), where=self.logged)

    def _in_units(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.where(self.logged, np.exp(values) - self.offset, values)


def _values(y: Labels) -> np.ndarray:
    return numbers(pd.DataFrame(y), "regression needs numbers in y; for classes use HGMFClassifier").copy()
