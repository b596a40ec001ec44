"""Ridge regression on principal components, with a penalty for each band of them."""

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers

PENALTIES = torch.logspace(-2.5, 3, 12)
TRIED_PER_BAND = 8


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
        whole, every = _Path(x, y), torch.arange(y.shape[1], device=y.device)
        folds = [] if fold is None or len(fold.unique()) < 2 else [fold == k for k in fold.unique()]
        paths = [_Path(x[~rows], y[~rows]) for rows in folds]

        def held_out(columns: Tensor, penalties: Tensor) -> Tensor:
            if not folds:
                return whole.left_out(columns, penalties)
            result = y.new_zeros(len(y), len(columns))
            for rows, path in zip(folds, paths):
                result[rows] = path.predict(x[rows], columns, penalties)
            return result

        band, candidates = bands(y), PENALTIES.to(x)
        tried = every[_spaced(band)]
        columns, penalties = tried.repeat(len(candidates)), candidates.repeat_interleave(len(tried))
        errors = (held_out(columns, penalties) - y[:, columns]).square().sum(0).view(len(candidates), -1)
        best = band @ candidates[(errors @ band[tried]).argmin(0)]
        self.weight = whole.axes @ whole.coefficients(every, best)
        self.bias = whole.mean - whole.centre @ self.weight
        return held_out(every, best)

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.bias


def _spaced(band: Tensor) -> Tensor:
    """A mask of a few evenly spaced columns of each band, which choose the penalty for all of it."""
    stride = (band @ band.sum(0) / TRIED_PER_BAND).ceil()
    return torch.arange(len(band), device=band.device) % stride == 0


class _Path:
    """Ridge regressions to any columns of ``y``, each with its own penalty, from one eigendecomposition."""

    def __init__(self, x: Tensor, y: Tensor) -> None:
        self.centre, self.mean, self.y = x.mean(0), y.mean(0), y
        centred = x - self.centre
        power, axes = torch.linalg.eigh((centred.T @ centred).double())
        self.power, self.axes = power.clamp(min=0).to(x), axes.to(x)
        self.rotated = centred @ self.axes
        self.moments = self.rotated.T @ (y - self.mean)

    def coefficients(self, columns: Tensor, penalties: Tensor) -> Tensor:
        return self.moments[:, columns] / (self.power[:, None] + penalties)

    def predict(self, x: Tensor, columns: Tensor, penalties: Tensor) -> Tensor:
        return (x - self.centre) @ self.axes @ self.coefficients(columns, penalties) + self.mean[columns]

    def left_out(self, columns: Tensor, penalties: Tensor) -> Tensor:
        distinct, which = penalties.unique(return_inverse=True)
        leverage = self.rotated.square() @ (1 / (self.power[:, None] + distinct)) + 1 / len(self.y)
        y = self.y[:, columns]
        residual = y - self.mean[columns] - self.rotated @ self.coefficients(columns, penalties)
        return y - residual / (1 - leverage[:, which]).clamp(min=1e-3)
