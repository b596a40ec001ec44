"""Fitting a ridge regression in every episode, each on its own columns."""

import torch
from torch import Tensor

from hgmf.nn.subsample import subsample
from hgmf.training.episodes import Episodes

MAX_ROWS = 50_000
MAX_SELF_TRAINING_ROWS = 20_000


class LinearSolver:
    """Bayesian linear regression with a prior variance for each column, in each episode.

    Args:
        x: ``[N, columns]``.
        variance: The columns' relative prior variances, ``[episodes, columns]``; zero leaves a column out.
        has: The rows that it predicts. The others get zero.
        episodes: The labels.
        penalties: The ridge penalties for labels and for beliefs, on columns whose prior variances sum to 1.
        centred: Whether predictions average zero over the pool, rather than over the rows fitted to.

    Attributes:
        coefficients: The last episode's, ``[columns, 2, channels]``: for labels and for beliefs.
        offset: What is subtracted from its predictions, ``[2, channels]``.
    """

    def __init__(
        self,
        x: Tensor,
        variance: Tensor,
        has: Tensor,
        episodes: Episodes,
        penalties: tuple[float, float],
        centred: bool = True,
    ) -> None:
        self.used, self.has, self.episodes, self.penalties = variance.any(0), has, episodes, penalties
        pool = has & episodes.pool if (has & episodes.pool).any() else has
        self.taught = subsample(pool.nonzero()[:, 0], MAX_SELF_TRAINING_ROWS)
        x = x[:, self.used]
        self.centred, self.centre = centred, x[self.taught].mean(0)
        self.x = (x - self.centre).mul_(has[:, None])
        variance = variance[:, self.used]
        self.scale = (variance / variance.sum(1, keepdim=True).clamp(min=1e-12)).sqrt()
        self.coefficients = x.new_zeros(len(self.used), 2, episodes.target.shape[1])
        self.offset = torch.zeros_like(self.coefficients[0])
        self.self_training: tuple[Tensor, Tensor] | None = None

    def solve(self, beliefs: Tensor | None) -> Tensor:
        """Regresses on the visible labels, or on centred beliefs. Returns ``[episodes, N, channels]``."""
        weights = self._from_labels() if beliefs is None else self._from_beliefs(beliefs)
        function = int(beliefs is not None)
        self.coefficients[self.used, function] = weights[-1]
        result = self.x @ weights
        if beliefs is not None and self.self_training is not None:  # Leaves each row's own belief out.
            leverage, rows = self.self_training[1], self.taught
            result[:, rows] = (result[:, rows] - leverage * beliefs[:, rows]) / (1 - leverage)
        level = torch.zeros_like(result[:, :1]) if self.centred else self._level(result, beliefs)
        self.offset[function] = self.centre @ weights[-1] - level[-1, 0]
        return result + level * self.has[:, None]

    def _level(self, result: Tensor, beliefs: Tensor | None) -> Tensor:
        """Each episode's intercept, ``[episodes, 1, channels]``."""
        if beliefs is not None:
            return beliefs[:, self.taught].mean(1, keepdim=True)
        weight = (self.episodes.visible * self.episodes.weight * self.has)[:, None]
        return -(weight @ result) / weight.sum(2, keepdim=True).clamp(min=1e-12)

    def _from_labels(self) -> Tensor:
        episodes, grams, moments = self.episodes, [], []
        rows = subsample((self.has & episodes.labelled).nonzero()[:, 0], MAX_ROWS)
        for e in range(episodes.count + 1):
            seen = rows[episodes.visible[e, rows]]
            x, weight = self.x[seen], episodes.weight[seen, None]
            weighted = (x - (weight * x).sum(0) / weight.sum().clamp(min=1e-12)) * weight
            grams.append(weighted.T @ x)
            moments.append(weighted.T @ (episodes.target[seen] - episodes.means[e]))
        return self._inverse(torch.stack(grams), self.penalties[0]) @ torch.stack(moments)

    def _from_beliefs(self, beliefs: Tensor) -> Tensor:
        x = self.x[self.taught]
        if self.self_training is None:
            inverse = self._inverse(x.T @ x, self.penalties[1])
            self.self_training = (
                inverse,
                torch.stack([((x @ own) * x).sum(1, keepdim=True) for own in inverse]),
            )
        return self.self_training[0] @ (x.T @ beliefs[:, self.taught])

    def _inverse(self, gram: Tensor, penalty: float) -> Tensor:
        """Of the gram matrix plus each episode's prior precision, ``[episodes, columns, columns]``."""
        outer = self.scale[:, :, None] * self.scale[:, None]
        scaled = gram * outer
        scaled.diagonal(dim1=1, dim2=2).add_(
            max(penalty, 1e-5 * float(scaled.diagonal(dim1=1, dim2=2).sum(1).max()))
        )
        return torch.cholesky_inverse(torch.linalg.cholesky(scaled)) * outer
