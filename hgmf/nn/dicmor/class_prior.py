"""The latent distribution that all modalities share."""

import math

import torch
from torch import Tensor, nn

MAX_LOG_SCALE = 3.0


class ClassPrior(nn.Module):
    r"""One diagonal Gaussian per class, shared by modalities and time steps.

    The latents of one sample scatter round a common point:

    .. math:: s \sim N(\mu_c, \tau_c^2), \qquad z^m \sim N(s, \sigma^2)

    Each modality on its own is thus :math:`N(\mu_c, \tau_c^2 + \sigma^2)`. Independent latents would
    align the modalities class by class only; the common point also aligns them within a class.

    Args:
        num_classes: The number of Gaussians.
        channels: The width of the latents.
    """

    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.mean = nn.Parameter(torch.zeros(num_classes, channels))
        self.log_spread = nn.Parameter(torch.zeros(num_classes, channels))
        self.log_scatter = nn.Parameter(torch.zeros(channels))

    def forward(self, z: Tensor, present: Tensor) -> Tensor:
        """The joint log-density of each row's present latents under each class, ``[rows, classes]``.

        Args:
            z: ``[modalities, rows, steps, channels]``.
            present: ``[modalities, rows]``, boolean.
        """
        steps, channels = z.shape[2:]
        absent = ~present[..., None, None]
        count = present.sum(0).clamp(min=1).to(z)[:, None]
        centre = z.masked_fill(absent, 0).sum(0) / count[..., None]
        scatter = _variance(self.log_scatter)
        deviation = (z - centre).masked_fill(absent, 0).square().sum((0, 2))
        within = deviation / scatter + steps * ((count - 1) * scatter.log() + count.log())
        variance = _variance(self.log_spread) + scatter / count[..., None]
        level = centre.mean(1, keepdim=True)
        error = (centre - level).square().sum(1, keepdim=True) + steps * (level - self.mean).square()
        between = (error / variance + steps * variance.log()).sum(-1)
        constant = count * steps * channels * math.log(2 * math.pi)
        return -0.5 * (within.sum(-1, keepdim=True) + between + constant)


def _variance(log_scale: Tensor) -> Tensor:
    return (2 * MAX_LOG_SCALE * (log_scale / MAX_LOG_SCALE).tanh()).exp()
