"""Ridge regression on selected columns."""

from collections.abc import Sequence

import torch
from torch import Tensor

from hgmf.sources.batches import Batches
from hgmf.sources.column_source import ColumnSource, strongest
from hgmf.sources.relevance import relevance
from hgmf.sources.source import Context, Output, SourceFit, Term, Training
from hgmf.sources.sparse.solver import LinearSolver

MAX_COLUMNS = 256
MIN_LABELS = 20
FEW_CLASSES = 8
WIDE_COLUMNS = 1000
MAX_SHAPED_SAMPLES = 10_000


class SparseSource(ColumnSource):
    """Selects columns inside each episode, scales each by its :func:`relevance`, and fits ridge regressions.

    There is one regression per modality and one on all the selected columns. In a wide modality, the selected
    columns also lead the search for neighbours.

    Attributes:
        coefficients: ``[columns + modalities, 2, terms, channels]``.
        offset: Subtracted from each term, ``[2, terms, channels]``.
        term_modality: The modality of each term, or -1.
        stretch: What each column is multiplied by in the search space; zero if it is not there.
    """

    kind = "sparse"
    coefficients: Tensor
    offset: Tensor
    term_modality: Tensor
    stretch: Tensor

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.register_fitted("coefficients", "offset", "term_modality", "stretch")

    @classmethod
    def wanted(cls, context: Context, samples: Batches, num_labels: int) -> bool:
        asked = context.settings.encoder == "auto" and max(context.priors.sparse_shares) > 0
        if not asked or num_labels < MIN_LABELS:
            return False
        widths = [x.values.shape[1] for x in cls.readable(samples).values()]
        return bool(widths) and (context.task.num_classes <= FEW_CLASSES or max(widths) >= WIDE_COLUMNS)

    def fit(self, training: Training) -> SourceFit:
        samples, episodes, priors = training.samples, training.episodes, self.context.priors
        readable, present = self.readable(samples), samples.present.to(samples.device)
        signals = {m: relevance(x, samples.present[:, m], episodes) for m, x in readable.items()}
        self.columns, signal = (part.to(samples.device) for part in strongest(signals, MAX_COLUMNS))
        x = self._joined(self.read(samples, torch.arange(len(samples))), present)
        self.term_modality = self.columns.new_tensor([*readable, -1] if len(readable) > 1 else [*readable])

        variance = signal**priors.selection
        typical = variance.mean(1, keepdim=True).nan_to_num(1)  # There may be no column with any signal.
        flags = typical.expand(-1, present.shape[1])
        solvers = []
        for m in self.term_modality.tolist():
            own = torch.cat(
                [variance * (self.columns[0] == m), 0 * flags] if m >= 0 else [variance, flags], 1
            )
            solvers.append(
                LinearSolver(
                    x,
                    own,
                    present[:, m] if m >= 0 else present.any(1),
                    episodes,
                    (priors.sparse_penalty,) * 2,
                )
            )

        def evidence(beliefs: Tensor | None = None) -> Tensor:
            result = torch.stack([solver.solve(beliefs) for solver in solvers], 2)
            self.coefficients = torch.stack([solver.coefficients for solver in solvers], 2)
            self.offset = torch.stack([solver.offset for solver in solvers], 1)
            return result

        stretch = self._stretch(samples, signal)
        self.stretch = stretch[-1]
        coordinates = [self._coordinates(x, own) for own in stretch] if stretch.any() else None
        terms = [Term(m, 0.5 if m < 0 or len(solvers) > 1 else 1.0) for m in self.term_modality.tolist()]
        many_columns = sum(x.values.shape[1] for x in readable.values()) > episodes.labelled.sum()
        share = priors.sparse_shares[bool(many_columns and self.context.task.num_classes <= FEW_CLASSES)]
        return SourceFit(terms, evidence(), evidence, share=share, coordinates=coordinates)

    def forward(self, values: Sequence[Tensor], present: Tensor) -> Output:
        evidence = (
            torch.einsum("nd,drtc->nrtc", self._joined(values, present), self.coefficients) - self.offset
        )
        has = torch.cat([present, present.any(1, keepdim=True)], 1)[:, self.term_modality]
        evidence = evidence * has[:, None, :, None]
        return Output(evidence, evidence[:, 0].sum(1))

    def coordinates(self, samples: Batches) -> dict[int, Tensor]:
        if not self.stretch.any():
            return {}
        values = self.read(samples, torch.arange(len(samples)))
        return self._coordinates(self._joined(values, samples.present.to(samples.device)), self.stretch)

    def _stretch(self, samples: Batches, signal: Tensor) -> Tensor:
        """Each episode's ``stretch``, which gives the selected columns most of a wide modality's variance."""
        stretch, names = torch.zeros_like(signal), samples.preprocessing.names
        for m, x in self.readable(samples).items() if len(samples) <= MAX_SHAPED_SAMPLES else ():
            if x.values.shape[1] >= WIDE_COLUMNS and self.context.settings.num_layers:
                own = signal * (self.columns[0] == m)
                total = self.context.priors.selected_distance * float(
                    samples.embedded[names[m]].take().var(0).sum()
                )
                stretch += (total * own / own.sum(1, keepdim=True).clamp(min=1e-12)).sqrt()
        return stretch

    def _coordinates(self, x: Tensor, stretch: Tensor) -> dict[int, Tensor]:
        used = stretch > 0
        stretched, modality = x[:, : len(used)][:, used] * stretch[used], self.columns[0, used]
        return {m: stretched[:, modality == m] for m in modality.unique().tolist()}
