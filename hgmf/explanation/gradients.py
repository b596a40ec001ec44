"""Integrated gradients of a prediction with respect to what the encoder reads."""

import numpy as np
import torch
from torch import Tensor

from hgmf.explanation.cases import Cases
from hgmf.explanation.focus import Focus
from hgmf.nn.encoders.kernel_encoder import KernelEncoder


def mean_gradients(cases: Cases, focus: Focus, wanted: list[int], steps: int) -> list[np.ndarray]:
    """The gradient of the focus, without neighbours, averaged on the line from zero to each case.

    Inputs are standardised, so zero is the average sample, or for counts an empty one.

    Args:
        cases: The samples.
        focus: What to account for.
        wanted: The modalities that move along the line. The others stay as they are.
        steps: The number of points on the line.

    Returns:
        For each wanted modality, an array of the shape of its input.
    """
    encoder = cases.model.encoder
    if isinstance(encoder, KernelEncoder):  # It works in place, which autograd cannot follow.
        encoder = torch.func.functionalize(encoder)  # type: ignore[assignment]
    rows = torch.arange(len(cases)).repeat(steps)
    shares = (torch.arange(steps).repeat_interleave(len(cases)) + 0.5) / steps
    parts = []
    for some, share in zip(rows.split(cases.batch_rows), shares.split(cases.batch_rows)):
        values, present = cases.inputs(some), cases.present[some]
        # cuDNN has no backward pass for a recurrent network in evaluation mode.
        with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
            for m in wanted:
                values[m] = _scaled(values[m], share).requires_grad_()
            value = focus(cases.alone(encoder(values, present), present), some).sum()
            parts.append(torch.autograd.grad(value, [values[m] for m in wanted], materialize_grads=True))
    return [
        torch.cat(part).unflatten(0, (steps, -1)).mean(0).nan_to_num().cpu().numpy() for part in zip(*parts)
    ]


def _scaled(x: Tensor, share: Tensor) -> Tensor:
    return x * share.to(x).view(-1, *[1] * (x.dim() - 1))
