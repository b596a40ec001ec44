"""How much each column says about the target, by empirical Bayes."""

import numpy as np
import torch
from torch import Tensor

from hgmf.nn.subsample import subsample
from hgmf.sources.batches import spread
from hgmf.training.episodes import Episodes
from hypergraph.samples.modality import Modality

MAX_ROWS = 20_000
CHUNK_CELLS = 1 << 22
SIGNALS = (0.0, 0.5, 1.5, 4.0, 12.0, 40.0, 120.0, 400.0, 2000.0)  # a column's signal, against chance
EM_STEPS = 25


def relevance(modality: Modality, present: Tensor, episodes: Episodes) -> Tensor:
    """Each column's expected signal, ``[episodes, columns]``, from the labels that each episode sees.

    A column's test statistic is chi-squared by chance, times 1 + s if it has a signal s. How common each s
    is comes from all the columns together. So ten markers stand out among 20,000 genes, a signal that all
    columns share leaves them equal, and nothing needs tuning.

    Args:
        modality: Standardised columns.
        present: The rows that may be read, on the CPU.
        episodes: The labels.
    """
    rows = subsample((present & episodes.labelled.cpu()).nonzero()[:, 0], MAX_ROWS)
    weight = (episodes.visible[:, rows] * episodes.weight[rows]).cpu()  # [episodes, rows]
    weight /= weight.sum(1, keepdim=True).clamp(min=1e-12)
    targets = [_whitened(episodes.target[rows].cpu(), own) for own in weight]
    sizes = [len(episodes.group[rows].cpu()[own > 0].unique()) for own in weight]

    explained, width = [], modality.values.shape[1]
    for columns in np.array_split(np.arange(width), 1 + len(rows) * width // CHUNK_CELLS):
        x = spread(modality, rows, columns)
        variance = weight @ x.square() - (weight @ x).square()
        covariance = torch.stack(
            [((own[:, None] * y).T @ x).square().sum(0) for own, y in zip(weight, targets)]
        )
        explained.append(torch.where(variance > 1e-6, covariance / variance, 0))
    statistics = -torch.log1p(-torch.cat(explained, 1).clamp(max=0.999))
    return torch.stack(
        [
            _expected_signal(max(size - 1 - y.shape[1] / 2, 0) * statistic, y.shape[1])
            for statistic, size, y in zip(statistics, sizes, targets)
        ]
    )


def _whitened(target: Tensor, weight: Tensor) -> Tensor:
    """The target on its principal axes, each of variance 1 under weights that sum to 1."""
    centred = target - weight @ target
    variance, axes = torch.linalg.eigh((weight[:, None] * centred).T @ centred)
    varies = variance > 1e-5 * variance[-1].clamp(min=1e-6)
    return centred @ (axes[:, varies] / variance[varies].sqrt())


def _expected_signal(statistic: Tensor, degrees: int) -> Tensor:
    signals = torch.tensor(SIGNALS)
    likelihood = (-statistic[:, None] / (2 + 2 * signals) - degrees / 2 * signals.log1p()).softmax(1)
    shares = torch.ones_like(signals)
    for _ in range(EM_STEPS):
        posterior = likelihood * shares
        posterior /= posterior.sum(1, keepdim=True)
        shares = posterior.sum(0) + 0.1
    return (posterior @ signals) * (statistic > 0)
