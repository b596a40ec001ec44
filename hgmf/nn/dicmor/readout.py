"""From recovered features back to a modality's values."""

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers

PENALTIES = torch.logspace(-3, 4, 15, dtype=torch.float64)
MIN_HELD_OUT = 20
MAX_DONORS = 1024
NEIGHBOURS = 12


class Readout(FittedBuffers):
    """A ridge regression for the expected value, and a local Gaussian round it for draws.

    A draw adds a random combination of the leave-one-out residuals of the training rows whose
    expected values are nearest. It so has their covariance, between columns and over time.

    Attributes:
        mean: The mean value, whose shape is that of one row's result.
    """

    centre: Tensor
    weight: Tensor
    mean: Tensor
    metric: Tensor
    donors: Tensor
    residuals: Tensor

    def __init__(self) -> None:
        super().__init__("centre", "weight", "mean", "metric", "donors", "residuals")

    def fit(self, features: Tensor, values: Tensor, held_out: Tensor) -> None:
        """Fits in closed form.

        Args:
            features: ``[rows, channels]``, recovered without sight of ``values``.
            values: ``[rows, ...]``.
            held_out: ``[rows]``, the rows whose labels the encoder never saw. They choose the penalty,
                because the features of the others know their class too well.
        """
        x, y = features.double(), values.flatten(1).double()
        centre, mean = x.mean(0), y.mean(0)
        x, y = x - centre, y - mean
        u, singular, vh = torch.linalg.svd(x, full_matrices=False)
        power, projected = singular.square(), u.T @ y

        def residuals(penalty: Tensor, rows: Tensor | slice) -> Tensor:
            smoother = u[rows] * power / (power + penalty)
            leverage = (smoother * u[rows]).sum(1, keepdim=True) + 1 / len(x)
            return (y[rows] - smoother @ projected) / (1 - leverage).clamp(min=1e-6)

        judges = held_out if held_out.sum() >= MIN_HELD_OUT else slice(None)
        penalties = PENALTIES * power.mean().clamp(min=1e-12)
        best = min(penalties, key=lambda penalty: float(residuals(penalty, judges).square().mean()))
        weight = vh.T @ (projected * (singular / (power + best))[:, None])
        metric = torch.linalg.qr(weight.T).R.T  # keeps distances between expected values, in fewer columns
        before = self.mean
        self.centre, self.weight, self.mean, self.metric = centre, weight, mean.view(values.shape[1:]), metric
        self.donors, self.residuals = x[:MAX_DONORS] @ metric, residuals(best, slice(MAX_DONORS))
        self.to(before)

    def forward(self, features: Tensor, generator: torch.Generator | None = None) -> Tensor:
        """The expected values of some rows or, given a CPU ``generator``, one draw for each."""
        x = features - self.centre
        out = x @ self.weight
        if generator is not None:
            k = min(NEIGHBOURS, len(self.donors))
            nearest = torch.cdist(x @ self.metric, self.donors).topk(k, largest=False).indices
            noise = torch.randn(nearest.shape, generator=generator).to(x) / k**0.5
            out = out + x.new_zeros(len(x), len(self.donors)).scatter(1, nearest, noise) @ self.residuals
        return self.mean + out.unflatten(1, self.mean.shape)
