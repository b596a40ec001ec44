"""Right-censored times to an event."""

import math
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hgmf.tasks.continuous import Continuous
from hgmf.tasks.labels import need_labels, refuse
from hgmf.tasks.scoring.survival import SurvivalScorer

LOG_ZERO = -1e4
MAX_BELIEF = 3.0
SLOPE_SPREAD = 0.3  # The prior deviation of the log of the factor that calibrates the risks.


class Survival(Continuous):
    """Proportional hazards: a decoded score is the log of the hazard against an average sample's.

    The outcome is a sample's *stage*, the number of event times that it lived to, and whether it had the
    event. Sources regress on normal scores of the times, and the core is tuned on Cox's partial likelihood.

    Args:
        times: The distinct times of the observed events, in order.
    """

    kind = "survival"
    scorer = SurvivalScorer

    def __init__(self, *args: Any, times: np.ndarray | None = None, **config: Any) -> None:
        super().__init__(*args, **config)
        self.times = np.zeros(0) if times is None else times

    def config(self) -> dict[str, Any]:
        return super().config() | {"times": self.times}

    @property
    def units(self) -> str:
        return "log hazard"

    @classmethod
    def code(cls, y: pd.DataFrame) -> tuple[Self, Tensor]:
        """Returns the task and the outcome, for the columns ``time`` and ``event``."""
        time, event = y["time"].to_numpy(), y["event"].to_numpy()
        known = ~np.isnan(time)
        need_labels(known)
        refuse(y, np.isinf(time), "the time is infinite: give the end of follow-up, and 0 as the event")
        times = np.unique(time[event == 1])
        if not len(times):
            raise ValueError("every labelled sample is censored: survival needs at least one observed event")
        stage = np.where(known, times.searchsorted(time, "right"), np.nan)
        # To first order, a score of unit variance rises with the log hazard by the root of the event rate.
        scale = np.array([event[known].mean() ** -0.5])
        task = cls(1, np.array(["risk"]), scale=scale, times=times)
        return task, torch.tensor(np.column_stack([stage, event])).float()

    def response(self, outcome: Tensor) -> Tensor:
        """The normal quantile of an event's place among all, or its mean over a censored sample's future."""
        stage, event = outcome[:, 0].long(), outcome[:, 1].double()
        surviving = self._cumulative_hazard(stage, event, torch.ones_like(event)).neg().exp()
        after, before = surviving[stage], surviving[(stage - 1).clamp(min=0)]
        observed = torch.special.ndtri((before + after) / 2)
        censored = -(-torch.special.ndtri(after).square() / 2).exp() / (math.sqrt(2 * math.pi) * after)
        score = torch.where(event > 0, observed, censored)
        return ((score - score.mean()) / score.std(correction=0).clamp(min=1e-6))[:, None].float()

    def belief(self, scores: Tensor) -> Tensor:
        """Bounded, since risks that order the times perfectly grow, and self-training would compound that."""
        return scores.clamp(-MAX_BELIEF, MAX_BELIEF)

    def decode(self, scores: Tensor) -> np.ndarray:
        return scores.double().numpy() * self.scale

    def calibrate(self, scores: Tensor, *labels: np.ndarray) -> None:
        """Also rescales the risks, so that they are log hazard ratios among the held-out samples."""
        outcome, weight, group = (torch.tensor(part) for part in labels[:3])
        if len(scores):
            logs = SLOPE_SPREAD * torch.linspace(-3, 3, 61)
            weight = len(group.unique()) * weight[None] / weight.sum()
            surprise = self.surprise(logs.exp()[:, None, None] * scores, outcome, weight)
            self.scale = self.scale * math.exp(logs[(surprise + (logs / SLOPE_SPREAD) ** 2 / 2).argmin()])
        super().calibrate(scores, *labels)

    def surprise(self, scores: Tensor, outcome: Tensor, weight: Tensor) -> Tensor:
        """By Cox's partial likelihood, with Breslow's rule for ties."""
        stage, event = outcome[:, 0].long(), outcome[:, 1]
        risk = float(self.scale[0]) * scores[..., 0]
        latest_first, order = (-stage).sort()
        log_hazard = (risk + weight.log()).masked_fill(weight == 0, LOG_ZERO)
        last_tied = torch.searchsorted(latest_first, -stage, right=True) - 1
        log_at_risk = log_hazard[..., order].logcumsumexp(-1)[..., last_tied]
        return (weight * event * (log_at_risk - risk)).sum(-1)

    def survival(self, beliefs: np.ndarray, times: Any) -> np.ndarray:
        """The probability of being free of the event after each time, ``[samples, times]``.

        The baseline hazard is Breslow's, under the risks that samples got while they were held out.
        """
        times = np.atleast_1d(np.asarray(times, dtype=float))
        if times.ndim != 1 or not (times >= 0).all():
            raise ValueError("times must be a list of numbers from 0 up")
        held_out = self.calibrated()
        stage, event = torch.tensor(held_out.outcome).double().T
        weight, risk = torch.tensor(held_out.weight).double(), torch.tensor(held_out.beliefs[:, 0])
        baseline = self._cumulative_hazard(stage.long(), weight * event, weight * risk.exp()).numpy()
        return np.exp(-np.exp(beliefs) * baseline[self.times.searchsorted(times, "right")])

    def _cumulative_hazard(self, stage: Tensor, events: Tensor, hazard: Tensor) -> Tensor:
        """At each stage, the sum so far of the events over the hazard at risk."""
        steps = self._by_stage(stage, events) / self._at_risk(stage, hazard).clamp(min=1e-30)
        return steps.cumsum(0)

    def _at_risk(self, stage: Tensor, hazard: Tensor) -> Tensor:
        """For each stage, the sum of the hazards of the samples that reach it."""
        return self._by_stage(stage, hazard).flip(-1).cumsum(-1).flip(-1)

    def _by_stage(self, stage: Tensor, values: Tensor) -> Tensor:
        return values.new_zeros(*values.shape[:-1], len(self.times) + 1).index_add(-1, stage, values)
