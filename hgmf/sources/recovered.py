"""Kernel ridge regression on samples whose absent modalities are recovered."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn

from hgmf.recovery.features import PrincipalAxes
from hgmf.recovery.imputer import Imputer, budget, training_rows
from hgmf.sources.batches import Batches
from hgmf.sources.kernel.ridge import KernelRidge
from hgmf.sources.kernel.solver import Inputs, RidgeSolver, stacked
from hgmf.sources.kernel.whitening import Whitening
from hgmf.sources.source import Context, Output, Source, SourceFit, Term, Training

RANK = 64
LANDMARKS = 1024


class RecoveredSource(Source):
    """Completes each sample's embeddings by an :class:`~hgmf.recovery.imputer.Imputer`, and regresses on all.

    Samples that share no modality can then be compared. Recovery reads no label, so it is fitted once.

    Args:
        context: What it is built from.
        gamma, linear, joint_axes: See :class:`~hgmf.recovery.imputer.Imputer`.
    """

    kind = "recovered"

    def __init__(
        self, context: Context, gamma: float = 0.5, linear: float = 0.3, joint_axes: int = 192
    ) -> None:
        super().__init__(context)
        count = len(context.preprocessing.names)
        self.options = {"gamma": gamma, "linear": linear, "joint_axes": joint_axes}
        self.axes = nn.ModuleList(PrincipalAxes() for _ in range(count))
        self.imputer = Imputer(count, gamma, linear, joint_axes)
        self.metric, self.ridge = Whitening(), KernelRidge()

    def config(self) -> dict[str, Any]:
        return self.options

    @classmethod
    def wanted(cls, context: Context, samples: Batches, num_labels: int) -> bool:
        settings, paired = context.settings, bool((samples.present.sum(1) > 1).any())
        return bool(settings.recovery) and settings.encoder == "auto" and paired

    def fit(self, training: Training) -> SourceFit:
        samples, episodes, priors = training.samples, training.episodes, self.context.priors
        rows = training_rows(samples.present)
        values, present = self.read(samples, rows), samples.cells(rows)[0]
        rank, landmarks = budget(len(values), RANK)
        scores = [
            cast(PrincipalAxes, axes).fit(x[has], rank) for axes, x, has in zip(self.axes, values, present.T)
        ]
        self.imputer.fit(scores, scores, present, episodes.group[rows], landmarks)

        chunks = torch.arange(len(samples)).split(self.batch_rows)
        completed = torch.cat([self._complete(self.read(samples, r), samples.cells(r)[0]) for r in chunks])
        self.metric.fit(completed[episodes.pool], self.context.task.num_classes if priors.whitening else 0)
        known = samples.present.any(1).nonzero()[:, 0].to(completed.device)
        inputs = Inputs(self.metric(completed[known]).__getitem__, known)
        solver = RidgeSolver(inputs, episodes, priors, LANDMARKS)
        self.ridge = solver.ridge
        # It stands for as many of the kernel source's terms as a sample usually has.
        term = Term(-1, float(samples.present.sum() / len(samples)))
        return SourceFit([term], stacked([solver]), partial(stacked, [solver]), share=0.2)

    def forward(self, values: Sequence[Tensor], present: Tensor) -> Output:
        evidence = self.ridge(self.metric(self._complete(values, present))) * present.any(1)[:, None, None]
        return Output(evidence[:, :, None], evidence[:, 0])

    def _complete(self, values: Sequence[Tensor], present: Tensor) -> Tensor:
        """Every modality's principal scores side by side, as observed or else as expected."""
        scores = [axes(x[has]) for axes, x, has in zip(self.axes, values, present.T)]
        parts = []
        for own, expected, has in zip(scores, self.imputer(scores, present, ~present), present.T):
            part = own.new_zeros(len(present), own.shape[1])
            part[has], part[~has] = own, expected.mean
            parts.append(part)
        return torch.cat(parts, 1)
