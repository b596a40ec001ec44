"""One or several numbers per sample."""

from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hgmf.tasks.calibration import check_share
from hgmf.tasks.continuous import Continuous
from hgmf.tasks.labels import Labels, numbers
from hgmf.tasks.scoring.numbers import RegressionScorer

MIN_VARIANCE = 1e-3


class Regression(Continuous):
    """Targets are standardised, and the loss is the squared error."""

    kind = "regression"
    scorer = RegressionScorer
    units = "units of the target"

    @classmethod
    def code(cls, y: Labels) -> tuple[Self, Tensor]:
        """Returns the task and the outcome."""
        frame = pd.DataFrame(y)
        values = numbers(frame, "regression needs numbers in y; for classes use HGMFClassifier")
        shift, scale = np.nanmean(values, 0), np.nanstd(values, 0)
        scale[scale == 0] = 1
        task = cls(len(shift), np.array(frame.columns.tolist()), shift, scale)
        return task, torch.tensor((values - shift) / scale).float()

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
        centre = self.scores_of(beliefs).numpy()
        return np.stack([self.decode(torch.tensor(centre + side * reach)) for side in (-1, 1)], -1)
