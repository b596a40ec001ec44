"""Integrated gradients of a prediction with respect to what the sources read."""

import numpy as np
import torch
from torch import Tensor

from hgmf.core import Nodes
from hgmf.explanation.cases import Cases
from hgmf.explanation.focus import Focus


def mean_gradients(cases: Cases, focus: Focus, wanted: list[int], steps: int) -> list[list[np.ndarray]]:
    """The gradient of the focus, without neighbours, averaged on the line from zero to each case.

    Inputs are standardised, so zero is the average sample, or for counts an empty one.

    Args:
        cases: The samples.
        focus: What to account for.
        wanted: The modalities that move along the line. The others stay as they are.
        steps: The number of points on the line.

    Returns:
        For each source and each wanted modality, an array of the shape of its input.
    """
    sources, rows = cases.model.sources, torch.arange(len(cases)).repeat(steps)
    shares = (torch.arange(steps).repeat_interleave(len(cases)) + 0.5) / steps
    parts = []
    for some, share in zip(rows.split(cases.model.batch_rows), shares.split(cases.model.batch_rows)):
        values, present = cases.inputs(some), cases.present[some]
        functions = [source.differentiable(own, present) for source, own in zip(sources, values)]
        # cuDNN has no backward pass for a recurrent network in evaluation mode.
        with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
            for own in values:
                for m in wanted:
                    own[m] = _scaled(own[m], share).requires_grad_()
            outputs = [function(own, present) for function, own in zip(functions, values)]
            value = focus(cases.alone(Nodes.of(outputs, present, cases.trust_of(some))), some).sum()
            leaves = [own[m] for own in values for m in wanted]
            parts.append(torch.autograd.grad(value, leaves, materialize_grads=True))
    means = [
        torch.cat(part).unflatten(0, (steps, -1)).mean(0).nan_to_num().cpu().numpy() for part in zip(*parts)
    ]
    return [means[start : start + len(wanted)] for start in range(0, len(means), len(wanted))]


def _scaled(x: Tensor, share: Tensor) -> Tensor:
    return x * share.to(x).view(-1, *[1] * (x.dim() - 1))
