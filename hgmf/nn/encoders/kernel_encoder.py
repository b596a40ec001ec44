"""The default encoder: kernel ridge regression per modality, fitted in closed form."""

from collections.abc import Callable, Iterator, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from hgmf.nn.encoders.column_shapes import ColumnShapes, side_by_side
from hgmf.nn.encoders.encoder import Encoder
from hgmf.nn.encoders.encoding import Encoding
from hgmf.nn.encoders.informative import informative_presence
from hgmf.nn.encoders.kernel_ridge import KernelRidge, RidgeSolver
from hgmf.nn.encoders.whitening import Whitening
from hgmf.nn.episodes import Episodes
from hgmf.nn.task import Regression, Task

MIN_LANDMARKS, MAX_LANDMARKS = 256, 1024
LANDMARKS_IN_ALL = 5120
PRESENCE_WEIGHT = 2.0


class KernelEncoder(Encoder):
    """One kernel ridge regression per modality, and one on all of them side by side.

    Each is fitted twice: to the labels, and to what the whole model believes of every row, which lets
    one modality teach another on unlabelled rows. ``Encoding.evidence`` holds these two groups. Modalities
    are compared after :class:`Whitening`, and side by side after :class:`ColumnShapes` where that applies.

    Args:
        num_modalities: The number of modalities. Each is a float tensor ``[rows, channels]``.
        task: What is predicted.

    Attributes:
        informative: See :func:`informative_presence`.
    """

    informative: Tensor

    def __init__(self, num_modalities: int, task: Task) -> None:
        super().__init__()
        self.task = task
        self.out_channels = 2 * task.channels
        self.metrics = nn.ModuleList(Whitening() for _ in range(num_modalities))
        self.shapes = ColumnShapes()
        self.register_buffer("informative", torch.zeros(num_modalities))
        self.ridges = nn.ModuleList(
            KernelRidge(isinstance(task, Regression)) for _ in range(num_modalities + 1)
        )

    def forward(self, values: Sequence[Tensor], present: Tensor) -> Encoding:
        evidence = values[0].new_zeros(len(present), 2, len(self.ridges), self.task.channels)
        sources = self._sources([x[has] for x, has in zip(values, present.T)], present)
        for source, (ridge, (inputs, rows)) in enumerate(zip(self.ridges, sources)):
            evidence[rows, :, source] = ridge(inputs(slice(None)))
        total = evidence.sum(2)
        return Encoding(total.flatten(1), self.task.sharpness * total[:, 0], evidence=evidence)

    def solve(
        self, values: Sequence[Tensor], present: Tensor, episodes: Episodes
    ) -> Callable[[Tensor | None], Tensor]:
        """Fits to the labels in every episode.

        Args:
            values: For each modality, the rows that have it.
            present: ``[N, modalities]``.
            episodes: The labels.

        Returns:
            A function that refits the second group to centred beliefs ``[episodes, N, channels]``, if it is
            given any, and returns the evidence ``[episodes, N, 2, sources, channels]``. No entry depends on
            a label that its episode hides, or on its own row's belief.
        """
        for metric, x in zip(self.metrics, values):
            cast(Whitening, metric).fit(x, self.task.num_classes)
        self.informative = informative_presence(self._whitened(values), present)
        self.shapes.fit(values, present, episodes)
        budget = max(MIN_LANDMARKS, min(MAX_LANDMARKS, LANDMARKS_IN_ALL // len(self.ridges)))
        informative, solvers = [*self.informative.tolist(), 0.0], []
        for ridge, kept, (inputs, rows) in zip(self.ridges, informative, self._sources(values, present)):
            width, learnt = inputs(rows[:0]).shape[1], self.shapes.fitted and ridge is self.ridges[-1]
            landmarks = MAX_LANDMARKS if learnt else min(budget, 64 + 48 * width)
            solvers.append(RidgeSolver(cast(KernelRidge, ridge), inputs, rows, episodes, landmarks, kept))
        evidence = values[0].new_zeros(episodes.count + 1, len(present), 2, len(solvers), self.task.channels)
        for source, solver in enumerate(solvers):
            evidence[:, solver.rows, 0, source] = solver.from_labels().transpose(0, 1)

        def refit(beliefs: Tensor | None) -> Tensor:
            if beliefs is not None:
                for source, solver in enumerate(solvers):
                    evidence[:, solver.rows, 1, source] = solver.from_beliefs(beliefs).transpose(0, 1)
            return evidence

        return refit

    def _whitened(self, values: Sequence[Tensor]) -> list[Tensor]:
        return [metric(x) for metric, x in zip(self.metrics, values)]

    def _sources(
        self, values: Sequence[Tensor], present: Tensor
    ) -> Iterator[tuple[Callable[[Tensor | slice], Tensor], Tensor]]:
        """Yields, for each regression, a function from positions to its inputs, and the rows that it has."""
        whitened = self._whitened(values)
        for x, has in zip(whitened, present.T):
            yield x.__getitem__, has.nonzero()[:, 0]
        places = present.cumsum(0) - 1

        def joint(rows: Tensor | slice) -> Tensor:
            has, source = present[rows], values if self.shapes.fitted else whitened
            parts = [x[place[known]] for x, place, known in zip(source, places[rows].T, has.T)]
            if self.shapes.fitted:
                return self.shapes(parts, has)
            flags = has * self.informative * PRESENCE_WEIGHT / self.informative.sum().clamp(min=1).sqrt()
            return torch.cat([side_by_side(parts, has) / has.sum(1, keepdim=True).float().sqrt(), flags], 1)

        yield joint, torch.arange(len(present), device=present.device)
