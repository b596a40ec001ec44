"""Kernel ridge regressions on a network's features."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Encoding
from hgmf.sources.kernel.informative import informative_presence
from hgmf.sources.kernel.ridge import KernelRidge
from hgmf.sources.kernel.solver import Inputs, RidgeSolver
from hgmf.sources.kernel.source import LINEAR_SHARES
from hgmf.sources.kernel.whitening import Whitening
from hgmf.sources.source import Context
from hgmf.training.episodes import Episodes


class Heads(nn.ModuleList):
    """A whitened kernel ridge regression on each modality's own features, and a last one on the fused ones.

    Args:
        count: Their number: 1 for an encoder that gives only fused features.
    """

    def __init__(self, count: int = 0) -> None:
        super().__init__(nn.Sequential(Whitening(), KernelRidge()) for _ in range(count))

    def fit(
        self, encoding: Encoding, present: Tensor, episodes: Episodes, context: Context, landmarks: int
    ) -> list[RidgeSolver]:
        """Adds the regressions, and returns their solvers, which have yet to see the labels."""
        priors, task = context.priors, context.task
        cells, metrics, whitened = _cells(encoding, present), [], []
        for x, has in cells:
            metrics.append(Whitening())
            pool = has & episodes.pool
            metrics[-1].fit(x[pool if pool.any() else has], task.num_classes if priors.whitening else 0)
            whitened.append(metrics[-1](x[has]))
        informative = informative_presence(whitened[:-1], present).tolist() if len(cells) > 1 else []
        shares, solvers = LINEAR_SHARES if task.continuous else LINEAR_SHARES[:1], []
        for metric, x, (_, has), kept in zip(metrics, whitened, cells, [*informative, 0.0]):
            inputs = Inputs(x.__getitem__, has.nonzero()[:, 0])
            solvers.append(RidgeSolver(inputs, episodes, priors, landmarks, shares, kept))
            self.append(nn.Sequential(metric, solvers[-1].ridge))
        return solvers

    def forward(self, encoding: Encoding, present: Tensor) -> list[Tensor]:
        """Each one's evidence, ``[rows, 2, channels]``, zero where its modality is absent."""
        blank = encoding.scores.new_zeros(len(present), 2, encoding.scores.shape[1])
        return [
            blank.index_put((has,), head(x[has])) for head, (x, has) in zip(self, _cells(encoding, present))
        ]


def _cells(encoding: Encoding, present: Tensor) -> Sequence[tuple[Tensor, Tensor]]:
    """What each regression reads, and the rows that have it."""
    own = () if encoding.by_modality is None else zip(encoding.by_modality.unbind(1), present.T)
    return [*own, (encoding.features, torch.ones_like(present[:, 0]))]
