"""From recovered features back to a modality's values."""

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers

PENALTIES = torch.logspace(-3, 4, 15).tolist()
MIN_HELD_OUT = 20
MAX_DONORS = 1024


class Readout(FittedBuffers):
    """A ridge regression for the expected value, and local residuals for draws.

    A draw adds the leave-one-out residual of a training row, picked at random among those whose expected
    values are nearest. It so keeps their skew and tails, and their covariance between columns and over
    time. Features are clipped to the range seen in fitting.

    Args:
        neighbours: The number of rows that a draw picks among.

    Attributes:
        mean: The mean value, whose shape is that of one row's result.
    """

    bounds: Tensor
    centre: Tensor
    weight: Tensor
    mean: Tensor
    metric: Tensor
    donors: Tensor
    residuals: Tensor

    def __init__(self, neighbours: int = 12) -> None:
        super().__init__("bounds", "centre", "weight", "mean", "metric", "donors", "residuals")
        self.neighbours = neighbours

    def fit(self, features: Tensor, values: Tensor, held_out: Tensor) -> None:
        """Fits in closed form, on rows in random order.

        Args:
            features: ``[rows, channels]``, recovered without sight of ``values``.
            values: ``[rows, ...]``.
            held_out: ``[rows]``, the rows whose labels the encoder never saw. They choose the penalty,
                because the features of the others know their class too well.
        """
        x, y = features.double(), values.flatten(1).double()
        ridge, before = _Ridge(x, y), self.mean
        penalty = _best_penalty(x, y, held_out)
        weight = ridge.weight(penalty)
        self.centre, self.weight, self.mean = ridge.centre, weight, ridge.mean.view(values.shape[1:])
        self.bounds = torch.stack(x.aminmax(dim=0))
        # The metric keeps distances between expected values, in fewer columns.
        self.metric = torch.linalg.qr(weight.T).R.T
        self.donors = (x[:MAX_DONORS] - ridge.centre) @ self.metric
        self.residuals = ridge.left_out_residuals(penalty)[:MAX_DONORS]
        self.to(before)

    def forward(self, features: Tensor, generator: torch.Generator | None = None) -> Tensor:
        """The expected values of some rows or, given a CPU ``generator``, one draw for each."""
        x = features.clamp(*self.bounds) - self.centre
        out = x @ self.weight
        if generator is not None:
            k = min(self.neighbours, len(self.donors))
            nearest = torch.cdist(x @ self.metric, self.donors).topk(k, largest=False).indices
            pick = torch.randint(k, (len(x), 1), generator=generator).to(x.device)
            out = out + self.residuals[nearest.gather(1, pick)[:, 0]]
        return self.mean + out.unflatten(1, self.mean.shape)


class _Ridge:
    """Ridge regression for any penalty, which is relative to the mean variance of the features."""

    def __init__(self, x: Tensor, y: Tensor) -> None:
        self.centre, self.mean = x.mean(0), y.mean(0)
        self.u, self.singular, self.vh = torch.linalg.svd(x - self.centre, full_matrices=False)
        self.y = y - self.mean
        self.projected = self.u.T @ self.y

    def weight(self, penalty: float) -> Tensor:
        return self.vh.T @ (self.projected * self._gain(penalty)[:, None])

    def left_out_residuals(self, penalty: float) -> Tensor:
        smoother = self.u * self.singular * self._gain(penalty)
        leverage = (smoother * self.u).sum(1, keepdim=True) + 1 / len(self.u)
        return (self.y - smoother @ self.projected) / (1 - leverage).clamp(min=1e-6)

    def _gain(self, penalty: float) -> Tensor:
        power = self.singular.square()
        return self.singular / (power + penalty * power.mean().clamp(min=1e-12))


def _best_penalty(x: Tensor, y: Tensor, held_out: Tensor) -> float:
    """Judges on up to a third of the rows, held-out ones first, with a regression fitted on the rest.

    Of the penalties within one standard error of the best, the strongest wins.
    """
    count = int(held_out.sum())
    count = min(count, len(x) // 3) if count >= MIN_HELD_OUT else len(x) // 3
    if count < 2:
        return PENALTIES[-1]
    judges, rest = (~held_out).byte().argsort(stable=True).tensor_split([count])
    ridge = _Ridge(x[rest], y[rest])
    query, truth = x[judges].clamp(*x[rest].aminmax(dim=0)) - ridge.centre, y[judges] - ridge.mean
    errors = torch.stack([(query @ ridge.weight(penalty) - truth).square().mean(1) for penalty in PENALTIES])
    excess = errors - errors[errors.mean(1).argmin()]
    return PENALTIES[int((excess.mean(1) <= excess.std(1) / count**0.5).nonzero().max())]
