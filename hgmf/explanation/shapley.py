"""Each modality's contribution to a prediction, as a Shapley value."""

from itertools import permutations
from math import factorial
from typing import NamedTuple

import numpy as np
import torch

from hgmf.explanation.cases import Cases
from hgmf.explanation.focus import Focus
from hgmf.explanation.presence import Presence

LINKS = "(links)"


class Shares(NamedTuple):
    """Parts of some predictions, each ``[cases, modalities + 1]``. The last column is the user's links.

    Attributes:
        own: What the sample's own values add.
        neighbours: What the neighbours found through those values add.
        presence: What it adds that the modality was measured, or that it was not.
    """

    own: np.ndarray
    neighbours: np.ndarray
    presence: np.ndarray


def modality_shares(
    cases: Cases, focus: Focus, presence: Presence, end: np.ndarray, exact_up_to: int, pairs: int
) -> Shares:
    """Averages what each modality adds to the focus, over the orders in which they could be revealed.

    A modality is hidden the way the model was trained to lack one, so no value is made up. That changes the
    sample's pattern too, so values are credited only with what they add to the usual score of each pattern.

    Args:
        cases: The samples.
        focus: What to account for.
        presence: The usual scores.
        end: The focus when all is known, with and without neighbours, ``[2, cases]``.
        exact_up_to: A sample with at most this many modalities takes every order.
        pairs: Any other takes this many random orders, and their reverses.
    """
    present, rng = cases.present.cpu().numpy(), np.random.default_rng(0)
    orders = [_orders(np.flatnonzero(has), exact_up_to, pairs, rng) for has in present]
    subsets, places = zip(*(_subsets(order, present.shape[1]) for order in orders))
    sizes = [len(masks) for masks in subsets]
    rows, keep = np.repeat(np.arange(len(cases)), sizes), np.concatenate(subsets)

    graph, device = cases.model.graph, cases.present.device
    run = keep.any(1) | bool(graph is not None and graph.links)
    scores = cases.variants(*(torch.from_numpy(part[run]).to(device) for part in (rows, keep)))
    values = np.zeros((2, len(keep)))
    usual = presence.scores_hiding(present[rows[run]], keep[run])
    values[:, run] = (focus(scores, rows[run]) - focus(usual, rows[run])).numpy()
    end = end - focus(presence.scores(present)).numpy()

    shares = np.zeros((2, len(cases), present.shape[1] + 1))
    for case, known in enumerate(np.split(values, np.cumsum(sizes)[:-1], axis=1)):
        path = known[:, places[case]]
        # What a fit said of a sample differs a little from running it again. Its modalities share the gap.
        along = np.linspace(0, 1, path.shape[2]) if present[case].any() else 1
        path += (end[:, case, None, None] - path[..., -1:]) * along
        links_first = np.pad(orders[case], [(0, 0), (1, 0)], constant_values=-1)
        for part, steps in zip(shares, np.diff(path, prepend=0)):
            np.add.at(part[case], links_first, steps / len(steps))
    whole, own = shares
    return Shares(own, whole - own, np.pad(presence.shares(present, focus), [(0, 0), (0, 1)]))


def _orders(modalities: np.ndarray, exact_up_to: int, pairs: int, rng: np.random.Generator) -> np.ndarray:
    if len(modalities) <= exact_up_to or factorial(len(modalities)) <= 2 * pairs:
        return np.array(list(permutations(modalities)), dtype=int)
    drawn = rng.permuted(np.tile(modalities, (pairs, 1)), axis=1)
    return np.vstack([drawn, drawn[:, ::-1]])


def _subsets(orders: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct sets of modalities along some orders, from the empty one, and which each step reaches."""
    revealed = np.pad(orders[..., None] == np.arange(width), [(0, 0), (1, 0), (0, 0)])
    reached = np.logical_or.accumulate(revealed, axis=1)
    masks, places = np.unique(reached.reshape(-1, width), axis=0, return_inverse=True)
    return masks, places.reshape(reached.shape[:2])
