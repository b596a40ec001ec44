"""Each modality's contribution to a prediction, as a Shapley value."""

from itertools import permutations
from math import factorial

import numpy as np
import torch

from hgmf.explanation.cases import Cases
from hgmf.explanation.focus import Focus


def modality_shares(
    cases: Cases, focus: Focus, start: np.ndarray, end: np.ndarray, exact_up_to: int, pairs: int
) -> np.ndarray:
    """Averages what each modality adds to the focus, over the orders in which they could be revealed.

    A modality is hidden the way the model was trained to lack one, so no value is made up.

    Args:
        cases: The samples.
        focus: What to account for.
        start: Its value when nothing is known, ``[cases]``.
        end: Its value when all is, with and without neighbours, ``[2, cases]``.
        exact_up_to: A sample with at most this many modalities takes every order.
        pairs: Any other takes this many random orders, and their reverses.

    Returns:
        ``[2, cases, modalities]``, zero where absent. It sums to ``end - start`` over the modalities.
    """
    present, rng = cases.present.cpu().numpy(), np.random.default_rng(0)
    orders = [_orders(np.flatnonzero(has), exact_up_to, pairs, rng) for has in present]
    subsets, places = zip(*(_subsets(order, present.shape[1]) for order in orders))
    sizes = [len(masks) for masks in subsets]
    rows = torch.arange(len(cases)).repeat_interleave(torch.tensor(sizes))
    device, keep = cases.present.device, torch.from_numpy(np.concatenate(subsets))
    values = focus(cases.variants(rows.to(device), keep.to(device)), rows).numpy()

    shares = np.zeros((2, *present.shape))
    for case, known in enumerate(np.split(values, np.cumsum(sizes)[:-1], axis=1)):
        path = known[:, places[case]]
        path[..., -1] = end[:, case, None]
        for part, steps in zip(shares, np.diff(path, prepend=start[case])):
            np.add.at(part[case], orders[case], steps / len(steps))
    return shares


def _orders(modalities: np.ndarray, exact_up_to: int, pairs: int, rng: np.random.Generator) -> np.ndarray:
    if len(modalities) <= exact_up_to or factorial(len(modalities)) <= 2 * pairs:
        return np.array(list(permutations(modalities)))
    drawn = rng.permuted(np.tile(modalities, (pairs, 1)), axis=1)
    return np.vstack([drawn, drawn[:, ::-1]])


def _subsets(orders: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct sets of modalities along some orders, and which of them each step of each reaches."""
    reached = np.logical_or.accumulate(orders[..., None] == np.arange(width), axis=1)
    masks, places = np.unique(reached.reshape(-1, width), axis=0, return_inverse=True)
    return masks, places.reshape(orders.shape)
