"""Cox's proportional hazards model, with a ridge penalty and Breslow's treatment of ties."""

from typing import Self

import numpy as np
from scipy.optimize import minimize

PENALTIES = (30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.01)
FOLDS = 3


class RiskSets:
    """Who is still followed at each time, for the partial likelihood and the baseline hazard.

    Attributes:
        times: The distinct times, in order.
        step: The position of each sample's time among them.
    """

    def __init__(self, time: np.ndarray, event: np.ndarray) -> None:
        self.times, self.step = np.unique(time, return_inverse=True)
        self.event = event
        self.failures = np.bincount(self.step, event)

    def cumulative_hazard(self, log_hazard: np.ndarray) -> np.ndarray:
        """Breslow's estimate at each of ``times``, for a sample whose log hazard is 0."""
        return np.cumsum(self.failures * np.exp(-self._log_at_risk(log_hazard)))

    def loss(self, log_hazard: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log partial likelihood, and its gradient, which is minus the martingale residuals."""
        log_hazard = log_hazard - log_hazard.max()
        loss = self.failures @ self._log_at_risk(log_hazard) - self.event @ log_hazard
        return loss, np.exp(log_hazard) * self.cumulative_hazard(log_hazard)[self.step] - self.event

    def _log_at_risk(self, log_hazard: np.ndarray) -> np.ndarray:
        leaving = np.bincount(self.step, np.exp(log_hazard))
        return np.log(leaving[::-1].cumsum()[::-1].clip(1e-200))


class RidgeCox:
    """Minimises the negative log partial likelihood plus ``penalty / 2`` times the squared weights.

    Args:
        penalties: Those to choose from, the strongest first, by the cross-validated partial likelihood.
        seed: The seed of the folds.
    """

    def __init__(self, penalties: tuple[float, ...] = PENALTIES, seed: int = 0) -> None:
        self.penalties, self.seed = penalties, seed

    def fit(self, x: np.ndarray, time: np.ndarray, event: np.ndarray) -> Self:
        """Fits to features of shape ``[samples, columns]``."""
        x, whole = x.astype(float), RiskSets(time, event)
        fold = np.random.default_rng(self.seed).permutation(len(x)) % FOLDS
        losses = np.zeros(len(self.penalties))
        for kept in (fold != hidden for hidden in np.unique(fold)):
            part, rows, weights = RiskSets(time[kept], event[kept]), x[kept], np.zeros(x.shape[1])
            for number, penalty in enumerate(self.penalties):
                weights = _solve(rows, part, penalty, weights)
                # What the hidden samples add to the loss stays defined however few events they have.
                losses[number] += whole.loss(x @ weights)[0] - part.loss(rows @ weights)[0]
        self.coef_ = _solve(x, whole, self.penalties[losses.argmin()], np.zeros(x.shape[1]))
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The log hazard of each sample."""
        return x @ self.coef_


def _solve(x: np.ndarray, sets: RiskSets, penalty: float, start: np.ndarray) -> np.ndarray:
    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = sets.loss(x @ weights)
        return loss + penalty * weights @ weights / 2, gradient @ x + penalty * weights

    return minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x
