"""Invertible flows, one per modality."""

import torch
from torch import Tensor, nn

from hgmf.nn.grouped_linear import GroupedLinear


class CouplingFlow(nn.Module):
    r"""For each modality, an invertible 1x1 convolution followed by affine couplings.

    A coupling splits the channels into :math:`(a, b)` and returns :math:`(b', a)`, so that the halves
    take turns:

    .. math:: (r, t) = \mathrm{net}(a), \qquad b' = (b + t) \odot \exp(\tanh r)

    Scales start at 1 and are bounded, which keeps the inverse well conditioned.

    Args:
        num_modalities: The number of flows.
        channels: The width of the input, odd or even.
        couplings: The number of couplings.
        condition_channels: The width of a condition, which each coupling's network reads beside :math:`a`.

    Shapes:
        Inputs, conditions and latents are ``[modalities, rows, steps, channels]``.
    """

    def __init__(
        self, num_modalities: int, channels: int, couplings: int = 2, condition_channels: int = 0
    ) -> None:
        super().__init__()
        if channels < 2:
            raise ValueError(f"a coupling flow needs at least 2 channels, not {channels}")
        self.kept, self.moved = channels // 2, channels - channels // 2
        self.mix = GroupedLinear(num_modalities, channels, channels)
        self.mix.weight.data.copy_(torch.eye(channels))
        self.nets = nn.ModuleList(
            nn.Sequential(
                GroupedLinear(num_modalities, self.kept + condition_channels, channels),
                nn.ReLU(),
                GroupedLinear(num_modalities, channels, 2 * self.moved, gain=0),
            )
            for _ in range(couplings)
        )

    def forward(self, x: Tensor, condition: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Returns the latents and the log-determinant of the Jacobian, ``[modalities, rows]``."""
        x = self.mix(x)
        logdet = (torch.linalg.slogdet(self.mix.weight).logabsdet * x.shape[2])[:, None].expand(x.shape[:2])
        for net in self.nets:
            a, b = x.split([self.kept, self.moved], -1)
            raw, shift = net(_beside(a, condition)).chunk(2, -1)
            log_scale = raw.tanh()
            x = torch.cat([(b + shift) * log_scale.exp(), a], -1)
            logdet = logdet + log_scale.sum((2, 3))
        return x, logdet

    def inverse(self, z: Tensor, condition: Tensor | None = None) -> Tensor:
        """Maps latents back to each modality's features."""
        for net in reversed(self.nets):
            b, a = z.split([self.moved, self.kept], -1)
            raw, shift = net(_beside(a, condition)).chunk(2, -1)
            z = torch.cat([a, b / raw.tanh().exp() - shift], -1)
        return ((z.flatten(1, 2) - self.mix.bias) @ torch.linalg.inv(self.mix.weight)).view_as(z)


def _beside(a: Tensor, condition: Tensor | None) -> Tensor:
    return a if condition is None else torch.cat([a, condition], -1)
