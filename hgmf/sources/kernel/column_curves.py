"""The joint space of the kernel source in format 1 files that learnt a curve for each column."""

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers


class ColumnCurves(FittedBuffers):
    """Maps a row to its values on those curves, its own values, and which modalities it has.

    Attributes:
        quantiles: ``[columns, quantiles]``.
        curves: The value at each half rank, ``[columns, 2 * quantiles + 1, channels]``.
        scale: Multiplies each output column.
    """

    quantiles: Tensor
    curves: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__("quantiles", "curves", "scale")

    def forward(self, x: Tensor, present: Tensor, widths: list[int]) -> Tensor:
        """Takes the modalities side by side. A curve is steps, so its gradient is its chord's from 0."""
        fixed = x.detach()
        start, end = self._look_up(torch.zeros_like(fixed)), self._look_up(fixed)
        slope = (end - start) / fixed.masked_fill(fixed == 0, 1)[..., None]
        known = present.repeat_interleave(torch.tensor(widths, device=x.device), 1)
        shaped = (end + slope * (x - fixed)[..., None]) * known[..., None]
        return torch.cat([shaped.flatten(1), x, present], 1) * self.scale

    def _look_up(self, x: Tensor) -> Tensor:
        x = x.T.contiguous()
        ranks = torch.searchsorted(self.quantiles, x) + torch.searchsorted(self.quantiles, x, right=True)
        return self.curves[torch.arange(len(self.curves), device=x.device), ranks.T]
