"""Kernel ridge regression per modality, fitted in closed form."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn

from hgmf.nn.subsample import subsample
from hgmf.sources.batches import Batches
from hgmf.sources.kernel.column_curves import MAX_ROWS, ColumnCurves
from hgmf.sources.kernel.informative import informative_presence
from hgmf.sources.kernel.ridge import KernelRidge
from hgmf.sources.kernel.solver import Inputs, RidgeSolver, stacked
from hgmf.sources.kernel.whitening import Whitening
from hgmf.sources.source import Context, Output, Source, SourceFit, Term, Training
from hgmf.training.episodes import Episodes

MIN_LANDMARKS, MAX_LANDMARKS = 256, 1024
LANDMARKS_IN_ALL = 5120
LINEAR_SHARES = (0.0, 0.8, 0.99)


class KernelSource(Source):
    """One kernel ridge regression per modality, after :class:`Whitening`, and one on all side by side.

    Args:
        context: What it is built from.
        presence_weight: The weight, in the joint kernel, of which modalities a sample has.
        curves: Whether the joint kernel reads :class:`ColumnCurves`.

    Attributes:
        informative: See :func:`informative_presence`.
    """

    kind = "kernel"
    informative: Tensor

    def __init__(self, context: Context, presence_weight: float = 2.0, curves: bool = False) -> None:
        super().__init__(context)
        count = len(context.preprocessing.names)
        self.presence_weight = presence_weight
        self.metrics = nn.ModuleList(Whitening() for _ in range(count))
        self.ridges = nn.ModuleList(KernelRidge() for _ in range(count + 1))
        self.curves = ColumnCurves() if curves else None
        self.register_buffer("informative", torch.zeros(count))

    def config(self) -> dict[str, Any]:
        return {"presence_weight": self.presence_weight, "curves": self.curves is not None}

    @classmethod
    def wanted(cls, context: Context, samples: Batches, num_labels: int) -> bool:
        for part in context.preprocessing.parts if context.settings.encoder == "kernel" else ():
            if part.module is not None or part.options.get("finetune"):
                raise ValueError(
                    f"modality {part.name!r} needs gradients, so encoder='kernel' cannot train it"
                )
        return context.settings.encoder in ("auto", "kernel")

    def fit(self, training: Training) -> SourceFit:
        episodes, task, priors = training.episodes, self.context.task, self.context.priors
        values, present = training.samples.compact(), training.samples.present.to(episodes.fold.device)
        for metric, x, has in zip(cast(list[Whitening], self.metrics), values, present.T):
            pool = episodes.pool[has]
            metric.fit(
                x if pool.all() or not pool.any() else x[pool], task.num_classes if priors.whitening else 0
            )
        whitened = [metric(x) for metric, x in zip(self.metrics, values)]
        self.informative = informative_presence(whitened, present)

        budget = max(MIN_LANDMARKS, min(MAX_LANDMARKS, LANDMARKS_IN_ALL // len(self.ridges)))
        shares, solvers = LINEAR_SHARES if task.continuous else LINEAR_SHARES[:1], []
        sizes = int(episodes.labelled.sum()), sum(x.shape[1] for x in values), task.channels
        curved = priors.column_curves and ColumnCurves.suits(*sizes)
        regressions = self._inputs(values, whitened, present)[: -1 if curved else None]
        for inputs, informative in zip(regressions, [*self.informative.tolist(), 0]):
            landmarks = min(budget, 64 + 48 * inputs.at(inputs.rows[:0]).shape[1])
            solvers.append(RidgeSolver(inputs, episodes, priors, landmarks, shares, informative))
        self.ridges = nn.ModuleList(solver.ridge for solver in solvers)
        fixed = [self._fit_curved(values, whitened, present, episodes, shares)] if curved else []

        def evidence(beliefs: Tensor | None = None) -> Tensor:
            refitted = stacked(solvers, beliefs)
            return torch.cat([refitted, *fixed], 2) if fixed else refitted

        # The joint kernel sees whole patterns, so it counts for more the more they tell.
        joint = Term(-1, priors.joint_weight * (1 + float(self.informative.sum())))
        return SourceFit([*(Term(m, 1.0) for m in range(len(values))), joint], evidence(), evidence)

    def _fit_curved(
        self,
        values: list[Tensor],
        whitened: list[Tensor],
        present: Tensor,
        episodes: Episodes,
        shares: Sequence[float],
    ) -> Tensor:
        """The joint term on each episode's own curves. With so many labels, it is not refitted to beliefs."""
        self.curves, places, parts = ColumnCurves(), present.cumsum(0) - 1, []
        for e in range(episodes.count + 1):
            rows = subsample(episodes.visible[e].nonzero()[:, 0], MAX_ROWS)
            x, target = (
                _side_by_side(values, present[rows], places[rows]),
                episodes.target[rows] - episodes.means[e],
            )
            self.curves.fit(x, present[rows], [part.shape[1] for part in values], target)
            inputs = self._inputs(values, whitened, present)[-1]
            solver = RidgeSolver(inputs, episodes.only(e), self.context.priors, MAX_LANDMARKS, shares)
            parts.append(stacked([solver]))
        solver.ridge.coefficients[:, 1], solver.ridge.offset[1] = (
            solver.ridge.coefficients[:, 0],
            solver.ridge.offset[0],
        )
        self.ridges.append(solver.ridge)
        return torch.cat(parts)

    def forward(self, values: Sequence[Tensor], present: Tensor) -> Output:
        values = [x[has] for x, has in zip(values, present.T)]
        whitened = [metric(x) for metric, x in zip(self.metrics, values)]
        evidence = values[0].new_zeros(len(present), 2, len(self.ridges), self.context.task.channels)
        for term, (ridge, inputs) in enumerate(zip(self.ridges, self._inputs(values, whitened, present))):
            evidence[inputs.rows, :, term] = ridge(
                inputs.at(torch.arange(len(inputs.rows), device=present.device))
            )
        return Output(evidence, evidence[:, 0].sum(1))

    def _inputs(self, values: Sequence[Tensor], whitened: Sequence[Tensor], present: Tensor) -> list[Inputs]:
        """What each regression reads, from each modality's present rows."""
        places, rows = present.cumsum(0) - 1, present.any(1).nonzero()[:, 0]
        presence = self.informative * self.presence_weight / self.informative.sum().clamp(min=1).sqrt()

        def joint(positions: Tensor) -> Tensor:
            has, place = present[rows[positions]], places[rows[positions]]
            if self.curves is not None:
                return self.curves(_side_by_side(values, has, place), has, [x.shape[1] for x in values])
            count = has.sum(1, keepdim=True).float()
            return torch.cat([_side_by_side(whitened, has, place) / count.sqrt(), has * presence], 1)

        own = [Inputs(x.__getitem__, has.nonzero()[:, 0]) for x, has in zip(whitened, present.T)]
        return [*own, Inputs(joint, rows)]


def _side_by_side(values: Sequence[Tensor], present: Tensor, places: Tensor) -> Tensor:
    """Joins the rows at ``places`` of each modality into a row per sample, with zeros where absent."""
    joint, start = values[0].new_zeros(len(present), sum(x.shape[1] for x in values)), 0
    for x, has, place in zip(values, present.T, places.T):
        joint[has, start : start + x.shape[1]] = x[place[has]]
        start += x.shape[1]
    return joint
