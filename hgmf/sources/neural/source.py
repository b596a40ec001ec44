"""Networks as a source."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoder import Encoder
from hgmf.nn.encoders.encoding import Encoding
from hgmf.settings import NEURAL_SETTINGS
from hgmf.sources.batches import Batches
from hgmf.sources.kernel.ridge import KernelRidge
from hgmf.sources.kernel.solver import Inputs, RidgeSolver, stacked
from hgmf.sources.kernel.whitening import Whitening
from hgmf.sources.neural import grounding
from hgmf.sources.neural.encoders import build_encoder, stage_methods
from hgmf.sources.neural.objective import EncoderObjective, with_validation
from hgmf.sources.neural.stage_context import StageContext
from hgmf.sources.source import Context, Output, Source, SourceFit, Term, Training
from hgmf.training.episodes import Episodes
from hgmf.training.objective import Schedule
from hypergraph.samples.modality import Modality

LANDMARKS = 1024
TERMS = [Term(-1, 0.5), Term(-1, 0.5)]  # the encoders' own scores, and a kernel ridge on their features


class NeuralSource(Source):
    """An encoder for each fold, trained without that fold's labels. New samples go through all of them.

    Beside the encoders' own scores, a kernel ridge regression reads their whitened features, and is
    refitted to the model's beliefs as the kernel source is.

    Args:
        context: What it is built from.
        num_rows: The number of training samples.
        memories: For each encoder, what its stages need in order to be built again.
        head: Whether there is that regression.

    Attributes:
        centre: The scores of the mean target.
        sharpness: What scores are divided by, to make them evidence.
    """

    kind = "neural"
    max_folds = 3
    centre: Tensor
    sharpness: Tensor

    def __init__(
        self, context: Context, num_rows: int = 0, memories: Sequence[dict[str, Any]] = (), head: bool = True
    ) -> None:
        super().__init__(context)
        self.register_fitted("centre", "sharpness")
        self.num_rows, self.memories = num_rows, list(memories)
        self.encoders = nn.ModuleList(self._build(self._stage_context(memory=memory)) for memory in memories)
        self.head = nn.Sequential(Whitening(), KernelRidge()) if head else None
        self.reads = (*NEURAL_SETTINGS, *stage_methods(context.settings))
        self.batch_rows = 1024 if set(context.preprocessing.kinds) <= {"vector", "table"} else 128

    def config(self) -> dict[str, Any]:
        return {"num_rows": self.num_rows, "memories": self.memories, "head": self.head is not None}

    @classmethod
    def wanted(cls, context: Context, samples: Batches, num_labels: int) -> bool:
        settings = context.settings
        needed = context.preprocessing.trainable  # The methods join a network, but never call for one.
        return needed if settings.encoder == "auto" else settings.encoder != "kernel"

    def fit(self, training: Training) -> SourceFit:
        episodes = training.episodes
        self.num_rows = len(training.samples)
        encodings = [self._train(training, fold) for fold in range(episodes.count)]
        joined = _joined(encodings)

        # The fit of a fold reads its own encoder alone, and the last episode all of them.
        features = joined.features.new_zeros(episodes.count + 1, *joined.features.shape)
        features[-1], solvers = joined.features, []
        for e, encoding in enumerate([*encodings, joined]):
            width = encoding.features.shape[1]
            if e < episodes.count:
                features[e, :, e * width : (e + 1) * width] = encoding.features
            solvers.append(self._fit_head(encoding.features, episodes.only(e)))
        own = self._evidence(torch.stack([encoding.scores for encoding in (*encodings, joined)]))[:, :, None]

        def evidence(beliefs: Tensor | None = None) -> Tensor:
            heads = [
                stacked([s], None if beliefs is None else beliefs[e, None]) for e, s in enumerate(solvers)
            ]
            return torch.cat([own, torch.cat(heads)], 2)

        return SourceFit(TERMS, evidence(), evidence, features, joined.reliability)

    def read(self, samples: Batches, rows: Tensor) -> list[Tensor]:
        return [x.to(samples.device) for x in samples.inputs.batch(rows.numpy())]

    def recall(self, nodes: Tensor, embedded: Sequence[Tensor]) -> None:
        return None

    def forward(self, values: Sequence[Tensor], present: Tensor) -> Output:
        encoding = _joined([encoder(values, present) for encoder in self.encoders])
        terms = [self._evidence(encoding.scores)[:, None].expand(-1, 2, -1)]
        if self.head is not None:
            terms.append(self.head(encoding.features))
        return Output(torch.stack(terms, 2), encoding.features, encoding.reliability)

    def to_columns(
        self, m: int, x: np.ndarray, gradient: np.ndarray, given: Modality | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        part = self.context.preprocessing.parts[m]
        if not len(part.origins):
            return None
        return part.origins if part.kind == "table" else np.arange(x.shape[-1]), x, gradient

    def stage(self, name: str) -> Any:
        """The first encoder's stage of that name, or ``None``."""
        return dict(getattr(self.encoders[0], "stages", {})).get(name)

    def describe(self, samples: Batches, rows: Tensor, belief: Tensor) -> list[str]:
        """A sentence for each of some rows, by the first encoder's grounding stage."""
        features = self.encoders[0](self.read(samples, rows), samples.cells(rows)[0]).features
        return grounding.describe(self.stage("grounding"), self.memories[0], features, belief)

    def objective(self, training: Training, episodes: Episodes) -> EncoderObjective:
        """Adds an untrained encoder, and returns its objective on the labels of an episode by itself."""
        settings, task, mean = self.context.settings, self.context.task, training.episodes.mean
        self.centre, self.sharpness = task.link(mean), mean.new_tensor(task.sharpness)
        episodes = with_validation(episodes, task, settings.validation_fraction)
        taught = episodes.visible[0].cpu()
        context = self._stage_context(
            target=episodes.target.cpu().masked_fill(~taught[:, None], torch.nan),
            text=training.text
            and [line if known else None for line, known in zip(training.text, taught.tolist())],
        )
        encoder = self._build(context).to(training.trainer.device)
        self.encoders.append(encoder)
        self.memories.append(context.memory)
        samples = training.samples

        def batch(rows: Tensor) -> tuple[list[Tensor], Tensor]:
            return self.read(samples, rows), samples.present[rows].to(samples.device)

        sizes = settings.batch_size, self.batch_rows
        return EncoderObjective(encoder, task, batch, episodes, context.side, *sizes)

    @property
    def schedule(self) -> Schedule:
        """How long and how fast the settings say to train."""
        settings = self.context.settings
        return Schedule(settings.max_epochs, settings.patience, settings.lr, settings.weight_decay)

    def _train(self, training: Training, fold: int) -> Encoding:
        """Trains and calibrates the encoder of a fold, and returns its encoding of every sample."""
        phase = f"encoder {fold}" if fold else "encoder"
        training.trainer.reseed(phase)
        objective = self.objective(training, training.episodes.only(fold))
        training.trainer.run(phase, objective, self.schedule)
        chunks = torch.arange(self.num_rows).split(self.batch_rows)
        objective.encoder.calibrate(lambda: map(objective.encode, chunks))
        features, scores, reliability = zip(*(objective.encode(rows)[0][:3] for rows in chunks))
        return Encoding(
            torch.cat(features), torch.cat(scores), None if reliability[0] is None else torch.cat(reliability)
        )

    def _fit_head(self, features: Tensor, episodes: Episodes) -> RidgeSolver:
        priors, metric = self.context.priors, Whitening()
        metric.fit(features[episodes.pool], self.context.task.num_classes if priors.whitening else 0)
        inputs = Inputs(metric(features).__getitem__, torch.arange(len(features), device=features.device))
        solver = RidgeSolver(inputs, episodes, priors, LANDMARKS)
        self.head = nn.Sequential(metric, solver.ridge)
        return solver

    def _evidence(self, scores: Tensor) -> Tensor:
        return (scores - self.centre) / self.sharpness

    def _build(self, context: StageContext) -> Encoder:
        return build_encoder(self.context.settings, context)

    def _stage_context(self, **known: Any) -> StageContext:
        settings, preprocessing, task = self.context.settings, self.context.preprocessing, self.context.task
        blank = StageContext(preprocessing, task, settings.hidden_channels, settings.dropout, self.num_rows)
        return replace(blank, **known)


def _joined(encodings: Sequence[Encoding]) -> Encoding:
    """Several encoders' features side by side, with their mean scores and reliabilities."""
    features, scores, reliability = zip(*(encoding[:3] for encoding in encodings))
    mean = None if reliability[0] is None else torch.stack(cast(tuple[Tensor], reliability)).mean(0)
    return Encoding(torch.cat(features, 1), torch.stack(scores).mean(0), mean)
