"""Fine-tuning a pretrained model."""

from typing import Self

import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Tokens
from hgmf.nn.stems.vector_stem import VectorStem

LR_SCALE = 0.02


class BackboneStem(nn.Module):
    """A pretrained backbone, trained at a small share of the learning rate, and a perceptron.

    The backbone stays in evaluation mode, so that small batches do not spoil its batch statistics.

    Args:
        backbone: Returns :class:`Tokens`, of which the first sums up the row.
        mean: The mean of the frozen backbone's summaries, ``[width]``.
        scale: The factor that standardises them.
        channels: The width of the output.
        dropout: The perceptron's dropout rate.
        tokens: Whether to keep every token, rather than the summary alone.
    """

    mean: Tensor
    scale: Tensor

    def __init__(
        self, backbone: nn.Module, mean: Tensor, scale: Tensor, channels: int, dropout: float, tokens: bool
    ) -> None:
        super().__init__()
        self.backbone = backbone.requires_grad_().eval()
        self.head = VectorStem(len(mean), channels, dropout)
        self.length = None if tokens else 1
        self.register_buffer("mean", mean)
        self.register_buffer("scale", scale)
        for parameter in backbone.parameters():
            vars(parameter)["lr_scale"] = LR_SCALE

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.backbone.eval()
        return self

    def forward(self, x: Tensor) -> Tokens:
        if not len(x):
            return self.head(self.mean.new_zeros(0, len(self.mean)))
        states, mask = (part[:, : self.length] for part in self.backbone(x))
        return self.head(((states - self.mean) * self.scale).masked_fill(~mask[..., None], torch.nan))
