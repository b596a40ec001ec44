"""Finding the members of classes that have a description and no label."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hgmf.data.multimodal_data import MultimodalData
from hgmf.preprocessing import Preprocessing
from hgmf.preprocessing.preprocessor import Samples
from hypergraph.build import build_graph
from hypergraph.samples.modality import Modality

TEMPERATURE = 0.05  # of the softmax over cosines
ROUNDS = 4
SPREAD_STEPS, SPREAD_SHARE = 10, 0.8
MOST_SHARE = 0.9  # of a class's likely members, that get a provisional label


def match_descriptions(
    preprocessing: Preprocessing, data: MultimodalData, descriptions: Sequence[str | None]
) -> Tensor:
    """How well each sample fits each class, ``[samples, classes]``, by its texts alone. No label is read.

    Args:
        preprocessing: That of the modalities of ``data``.
        data: The samples' text modalities.
        descriptions: Each class's, or ``None``.

    Returns:
        The mean over a sample's texts of their probabilities; zero where it has no text.
    """
    total = torch.zeros(len(data), len(descriptions))
    for m, modality in enumerate(preprocessing.embed(data).values()):
        x = F.normalize(torch.from_numpy(modality.take()))
        total[modality.present] += _match(x, embed_descriptions(preprocessing, m, descriptions))
    return total / total.sum(1, keepdim=True).clamp(min=1e-12)


def surest_members(fit: Tensor, count: int, labelled: np.ndarray) -> np.ndarray:
    """One of the first ``count`` classes for the surest unlabelled samples, and -1 for the rest.

    A class gets about the share of its likely members that the other classes have labelled, so that the
    labels keep the classes' proportions. It gets at least one while any sample is free.
    """
    free = torch.from_numpy(~labelled) & (fit.sum(1) > 0)
    sizes = fit.argmax(1)[free].bincount(minlength=fit.shape[1])[:count]
    share = labelled.sum() / max(len(fit) - int(sizes.sum()), 1) if labelled.any() else MOST_SHARE
    lead = fit - fit.topk(min(2, fit.shape[1])).values.mean(1, keepdim=True)  # positive for the best alone
    classes = np.full(len(fit), -1)
    for size, c in sorted(zip(sizes.tolist(), range(count))):
        taken = min(max(1, round(size * min(share, MOST_SHARE))), int(free.sum()))
        rows = lead[:, c].masked_fill(~free, -torch.inf).topk(taken).indices
        classes[rows.numpy()], free[rows] = c, False
    return classes


def embed_descriptions(preprocessing: Preprocessing, m: int, descriptions: Sequence[str | None]) -> Tensor:
    """Each description as modality ``m`` would embed it, at unit length; zero where there is none."""
    part, given = preprocessing.parts[m], [text for text in descriptions if text]
    found = part.embed(Samples(part.name, Modality("text", given, np.arange(len(given))), None))
    vectors = torch.zeros(len(descriptions), found.shape[1])
    vectors[[bool(text) for text in descriptions]] = F.normalize(torch.from_numpy(found))
    return vectors


def _match(x: Tensor, descriptions: Tensor) -> Tensor:
    """Alternates between smoothing the nearest prototypes over the k-NN graph, and moving the prototypes.

    Classes without a description are taken to be of average size, and get the texts that fit worst.
    """
    ends = build_graph({"text": x.numpy()}, scale=False).edge_index
    ends = torch.cat([ends, ends.flip(0), torch.arange(len(x)).expand(2, -1)], 1)
    step = torch.sparse_coo_tensor(ends, 1 / ends[0].bincount()[ends[0]], check_invariants=False).coalesce()
    prototypes, described = descriptions, descriptions.any(1)
    for _ in range(ROUNDS):
        cosines = x @ prototypes.T
        level = cosines[:, described].amax(1).quantile(1 - described.float().mean())
        near = (torch.where(described, cosines, level) / TEMPERATURE).softmax(1)
        near = F.normalize(near / near.mean(0), p=1)  # Some descriptions are close to everything.
        beliefs = near
        for _ in range(SPREAD_STEPS):
            beliefs = near.lerp(step @ beliefs, SPREAD_SHARE)
        prototypes = F.normalize(F.normalize(beliefs.T @ x) + descriptions)
    return beliefs
