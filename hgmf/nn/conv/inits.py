"""Initialisation. PyG's own is not used, since importing PyG loads pandas wherever that is installed."""

from torch import Tensor, nn


def glorot(*parameters: Tensor | None) -> None:
    """Fills each stack of matrices, whose last two axes are the matrix, with Glorot's uniform draw."""
    for parameter in parameters:
        if parameter is not None:
            bound = (6 / sum(parameter.shape[-2:])) ** 0.5
            nn.init.uniform_(parameter, -bound, bound)
