"""Node features as MBGAT reads them."""

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers
from hgmf.nn.subsample import subsample
from hgmf.training.episodes import Episodes

MAX_ROWS = 4096
PENALTY = 1.0


class FeatureMap(FittedBuffers):
    """Standardises the sources' features, and projects them on the channels for passing to neighbours.

    Attributes:
        centre: The mean of each feature.
        scale: Multiplies it, to a mean squared norm of 1 over all of them.
        projection: A ridge regression from standardised features to the target, ``[width, channels]``.
    """

    centre: Tensor
    scale: Tensor
    projection: Tensor

    def __init__(self) -> None:
        super().__init__("centre", "scale", "projection")

    def fit(self, features: Tensor, episodes: Episodes, episode: int) -> None:
        """Fits on ``[N, width]`` and the labels that one episode sees."""
        pool = features[subsample(episodes.pool.nonzero()[:, 0], MAX_ROWS)]
        self.centre, deviation = pool.mean(0), pool.std(0, correction=0)
        varies = deviation > 1e-6
        self.scale = varies / (deviation.clamp(min=1e-6) * varies.sum().clamp(min=1).sqrt())
        rows = subsample(episodes.visible[episode].nonzero()[:, 0], MAX_ROWS)
        x, target = self(features[rows]), episodes.target[rows] - episodes.means[episode]
        gram = x.T @ x + PENALTY * torch.eye(x.shape[1], device=x.device)
        self.projection = torch.linalg.solve(gram, x.T @ target)

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.centre) * self.scale
