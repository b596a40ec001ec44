"""The space in which features and sentences meet."""

import torch
from torch import Tensor, nn


class JointEmbedder(nn.Module):
    r"""Projects features :math:`x` and sentence vectors :math:`v` into one space (Min et al., ECCV 2022).

    .. math::
        g = W_x x + b_x, \quad t = W_v v + b_v, \quad d = \operatorname{mean}((g - t)^2)

    Neither side is detached or normalised, so :math:`d` alone is least when both are constant. Train
    ``head(g)`` on the task to prevent that.

    Args:
        in_channels: The width of the features.
        text_channels: The width of the sentence vectors.
        out_channels: The number of classes or outputs.
        channels: The width of the joint space.
    """

    def __init__(self, in_channels: int, text_channels: int, out_channels: int, channels: int = 128) -> None:
        super().__init__()
        self.feature_projection = nn.Linear(in_channels, channels)
        self.text_projection = nn.Linear(text_channels, channels)
        self.head = nn.Linear(channels, out_channels)

    def forward(self, features: Tensor) -> Tensor:
        """From ``[rows, in_channels]`` to :math:`g`, ``[rows, channels]``."""
        return self.feature_projection(features)

    @torch.no_grad()
    def anchor(self, vectors: Tensor) -> None:
        """Fixes :math:`t` to the principal components of some sentence vectors, with a mean square of 1.

        A trained projection can put a few sentences anywhere. This one keeps their relative distances.
        """
        mean = vectors.mean(0)
        axes = torch.linalg.svd(vectors - mean, full_matrices=False).Vh[: self.text_projection.out_features]
        weight, bias = self.text_projection.weight, self.text_projection.bias
        weight.zero_()[: len(axes)] = axes
        spread = ((vectors - mean) @ weight.T).square().mean().sqrt()
        if spread > 0:
            weight /= spread
        bias.copy_(-weight @ mean)
        self.text_projection.requires_grad_(False)

    def distance(self, embedded: Tensor, vectors: Tensor) -> Tensor:
        """The scalar :math:`d`, averaged over rows and channels, between :math:`g` and sentence vectors."""
        return (embedded - self.text_projection(vectors)).square().mean()
