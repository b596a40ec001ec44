"""A kernel ridge regression on landmarks, as it predicts."""

import math

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers


class KernelRidge(FittedBuffers):
    """Two functions on a Matérn-3/2 kernel: one fitted to the labels, one to the model's beliefs.

    Inputs should have a mean squared norm near 1. :class:`RidgeSolver` makes one.

    Attributes:
        inverse_length: The kernel's inverse length scale.
        linear: The share of a linear kernel that is mixed in, which suits trends.
        landmarks: ``[landmarks, in_channels]``.
        coefficients: ``[landmarks, 2, out_channels]``.
        offset: What is subtracted from each function, ``[2, out_channels]``.
    """

    inverse_length: Tensor
    linear: Tensor
    landmarks: Tensor
    coefficients: Tensor
    offset: Tensor

    def __init__(self) -> None:
        super().__init__("inverse_length", "linear", "landmarks", "coefficients", "offset")

    def forward(self, x: Tensor) -> Tensor:
        """Maps ``[rows, in_channels]`` to ``[rows, 2, out_channels]``."""
        return (self.kernel(x) @ self.coefficients.flatten(1)).unflatten(1, (2, -1)) - self.offset

    def kernel(self, x: Tensor, count: int | None = None) -> Tensor:
        """The similarity of each row to the first ``count`` landmarks: (1 + r) exp(-r)."""
        landmarks = self.landmarks[:count]
        stretch = math.sqrt(3) * float(self.inverse_length)
        squares = torch.addmm(
            landmarks.square().sum(1), x, landmarks.T, beta=stretch**2, alpha=-2 * stretch**2
        )
        r = squares.add_((stretch * x).square().sum(1, keepdim=True)).clamp_(min=1e-12).sqrt_()
        decay = r.neg().exp_()
        kernel = torch.addcmul(decay, decay, r)
        return kernel.lerp(x @ landmarks.T, self.linear) if self.linear else kernel
