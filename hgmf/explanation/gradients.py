"""Integrated gradients of a prediction with respect to what the encoder reads."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from hgmf.explanation.cases import Cases
from hgmf.explanation.focus import Focus
from hgmf.nn.encoders.column_shapes import side_by_side
from hgmf.nn.encoders.encoder import Encoder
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
        chords = _straightened(cases.model.encoder, values, present)
        # cuDNN has no backward pass for a recurrent network in evaluation mode.
        with chords, torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
            for m in wanted:
                values[m] = _scaled(values[m], share).requires_grad_()
            value = focus(cases.alone(encoder(values, present), present), some).sum()
            parts.append(torch.autograd.grad(value, [values[m] for m in wanted], materialize_grads=True))
    return [
        torch.cat(part).unflatten(0, (steps, -1)).mean(0).nan_to_num().cpu().numpy() for part in zip(*parts)
    ]


def _straightened(encoder: Encoder, values: list[Tensor], present: Tensor) -> AbstractContextManager:
    """Replaces each learnt column curve by its chord from zero to the value given, until the context ends.

    The curves are steps over ranks and have no gradient. A chord has the same ends, so none of the
    prediction goes unaccounted for, however narrow the step.
    """
    if not isinstance(encoder, KernelEncoder) or not encoder.shapes.fitted:
        return nullcontext()
    shapes, parts = encoder.shapes, [x[has] for x, has in zip(values, present.T)]
    columns, _, channels = shapes.curves.shape
    width, end = columns * channels, side_by_side(parts, present)
    low, high = (shapes(x, present)[:, :width] for x in ([torch.zeros_like(x) for x in parts], parts))

    def chord(_: nn.Module, inputs: tuple, output: Tensor) -> Tensor:
        along = side_by_side(*inputs) / end.masked_fill(end == 0, 1)
        return torch.cat([low + (high - low) * along.repeat_interleave(channels, 1), output[:, width:]], 1)

    return shapes.register_forward_hook(chord)


def _scaled(x: Tensor, share: Tensor) -> Tensor:
    return x * share.to(x).view(-1, *[1] * (x.dim() - 1))
