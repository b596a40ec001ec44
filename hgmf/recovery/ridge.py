"""Ridge regression on principal components, with a penalty for each band of them."""

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers

PENALTIES = torch.logspace(-2.5, 3, 12)


def bands(scores: Tensor) -> Tensor:
    """Which octave each column is in, one-hot: the first component, the next two, the next four, and so on.

    Example:
        >>> bands(torch.zeros(1, 5)).argmax(1).tolist()
        [0, 1, 1, 2, 2]
    """
    octave = torch.arange(1, scores.shape[-1] + 1).log2().long()
    return torch.nn.functional.one_hot(octave).to(scores)


class BandRidge(FittedBuffers):
    """Leading components are often predictable where lesser ones are noise, so each band has its penalty."""

    weight: Tensor
    bias: Tensor

    def __init__(self) -> None:
        super().__init__("weight", "bias")

    def fit(self, x: Tensor, y: Tensor, fold: Tensor | None) -> Tensor:
        """Picks the penalties of least held-out error, and returns the held-out predictions.

        Args:
            x: ``[rows, features]``.
            y: ``[rows, components]``.
            fold: Rows that must be held out together share a number. ``None`` leaves out one at a time.
        """
        path, penalties = _Path(x, y), PENALTIES.to(x)
        if fold is None or len(fold.unique()) < 2:
            held_out = torch.stack([path.left_out(penalty) for penalty in penalties])
        else:
            held_out = y.new_zeros(len(penalties), *y.shape)
            for k in fold.unique():
                rest = _Path(x[fold != k], y[fold != k])
                held_out[:, fold == k] = rest.predict(x[fold == k], penalties)
        band = bands(y)
        best = ((held_out - y).square().sum(1) @ band @ band.T).argmin(0)
        self.weight = path.axes @ (path.moments / (path.power[:, None] + penalties[best]))
        self.bias = path.mean - path.centre @ self.weight
        return held_out.gather(0, best.expand(1, *y.shape))[0]

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.bias


class _Path:
    """The ridge regressions for every penalty, from one eigendecomposition."""

    def __init__(self, x: Tensor, y: Tensor) -> None:
        self.centre, self.mean, self.y = x.mean(0), y.mean(0), y
        centred = x - self.centre
        power, axes = torch.linalg.eigh((centred.T @ centred).double())
        self.power, self.axes = power.clamp(min=0).to(x), axes.to(x)
        self.rotated = centred @ self.axes
        self.moments = self.rotated.T @ (y - self.mean)

    def predict(self, x: Tensor, penalties: Tensor) -> Tensor:
        gain = 1 / (self.power + penalties[:, None, None])
        return ((x - self.centre) @ self.axes * gain) @ self.moments + self.mean

    def left_out(self, penalty: Tensor) -> Tensor:
        smoother = self.rotated / (self.power + penalty)
        leverage = (smoother * self.rotated).sum(1, keepdim=True) + 1 / len(self.y)
        residual = self.y - self.mean - smoother @ self.moments
        return self.y - residual / (1 - leverage).clamp(min=1e-3)
