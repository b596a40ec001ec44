"""The stem for vectors that starts from what the unlabelled data show."""

import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Tokens
from hgmf.nn.fitted_buffers import FittedBuffers
from hgmf.nn.stems.padding import masked, unpad

POWER_STEPS = 3


class PrincipalStem(FittedBuffers):
    r"""A vector's leading principal components, plus a learnt correction that starts at zero.

    .. math:: z = (x - \mu) P, \quad h = z_{1:c} + \mathrm{MLP}(z)

    Before training this is the best linear autoencoder of width :math:`c`, which needs no labels. A few
    labels then cannot reduce the token to a guess at the class, of which self-training could make no use.

    Args:
        channels: The width :math:`c` of the token.
        components: The number of components that the perceptron reads, if that is more.
        dropout: The dropout rate.
        lr_scale: The factor on the learning rate of the correction's last layer.

    Attributes:
        centre: :math:`\mu`.
        projection: :math:`P`, ``[in_channels, components]``, zero beyond the rank of the data.
    """

    centre: Tensor
    projection: Tensor

    def __init__(
        self, channels: int, components: int = 0, dropout: float = 0.0, lr_scale: float = 1.0
    ) -> None:
        super().__init__("centre", "projection")
        self.channels, self.components = channels, max(channels, components)
        hidden = max(channels, components // 2)
        last = nn.Linear(hidden, channels, bias=False)
        vars(nn.init.zeros_(last.weight))["lr_scale"] = lr_scale
        self.correction = nn.Sequential(
            nn.Linear(self.components, hidden), nn.GELU(), nn.Dropout(dropout), last
        )

    @torch.no_grad()
    def fit(self, x: Tensor) -> None:
        """Finds the components of ``[rows, in_channels]``, and scales tokens to a mean square of 1."""
        self.centre, width = x.mean(0), self.components
        x = x - self.centre
        _, singular, axes = torch.svd_lowrank(x, min(width, *x.shape), POWER_STEPS)
        variance = singular[: self.channels].square().sum() / (len(x) * self.channels)
        self.projection = (
            nn.functional.pad(axes, (0, width - axes.shape[1])) / variance.clamp(min=1e-12).sqrt()
        )

    def forward(self, x: Tensor) -> Tokens:
        x, mask = unpad(x)
        z = (x - self.centre) @ self.projection
        return masked(z[..., : self.channels] + self.correction(z), mask)
