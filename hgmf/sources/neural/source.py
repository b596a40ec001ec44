"""Networks as a source."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoder import Encoder
from hgmf.nn.encoders.encoding import Encoding
from hgmf.nn.stems.principal_stem import PrincipalStem
from hgmf.nn.subsample import subsample
from hgmf.settings import NEURAL_SETTINGS
from hgmf.sources.batches import Batches, spread
from hgmf.sources.kernel.solver import stacked
from hgmf.sources.neural import grounding
from hgmf.sources.neural.encoders import build_encoder, stage_methods, stem_inputs
from hgmf.sources.neural.heads import Heads
from hgmf.sources.neural.objective import EncoderObjective, EndToEndObjective, with_validation
from hgmf.sources.neural.stage_context import StageContext
from hgmf.sources.source import Context, Output, Source, SourceFit, Term, Training
from hgmf.training.objective import Schedule
from hypergraph.samples.modality import Modality

LANDMARKS, FOLD_LANDMARKS = 1024, 384
MAX_STEM_ROWS = 4096
STEM_LR_SCALE = 0.1
Join = Callable[[tuple[Tensor, ...]], Tensor]
# The prior weights of the encoders' own scores and of the head on their fused features: beside a head per
# modality, of weight 1, and without those.
JOINT_WEIGHTS, LONE_WEIGHTS = (0.02, 0.3), (0.1, 1.0)


class NeuralSource(Source):
    """An encoder for each fold, trained without that fold's labels. New samples go through all of them.

    Its terms are the encoders' own scores, and :class:`Heads` on their features, which are refitted to the
    model's beliefs as the kernel source is.

    Args:
        context: What it is built from.
        num_rows: The number of training samples.
        memories: For each encoder, what its stages need in order to be built again.
        num_heads: The number of those heads.
        inputs: See :func:`stem_inputs`.

    Attributes:
        centre: The scores of the mean target.
        sharpness: What scores are divided by, to make them evidence.
    """

    kind = "neural"
    max_folds = 3
    centre: Tensor
    sharpness: Tensor

    def __init__(
        self,
        context: Context,
        num_rows: int = 0,
        memories: Sequence[dict[str, Any]] = (),
        num_heads: int = 0,
        inputs: Sequence[str] = (),
    ) -> None:
        super().__init__(context)
        self.register_fitted("centre", "sharpness")
        self.num_rows, self.memories = num_rows, list(memories)
        self.inputs = list(inputs or stem_inputs(context.settings, context.preprocessing))
        # Each encoder starts from a copy of these. In a list, they are not saved.
        self._stems = [None if read == "own" else self._principal_stem() for read in self.inputs]
        self.encoders = nn.ModuleList(self._build(self._stage_context(memory=memory)) for memory in memories)
        self.heads = Heads(num_heads)
        self.reads = (*NEURAL_SETTINGS, *stage_methods(context.settings))
        self.reads += ("end_to_end_epochs",) if context.settings.num_layers else ()
        parts = zip(context.preprocessing.kinds, self.inputs)
        self.batch_rows = 1024 if all(k in ("vector", "table") or read != "own" for k, read in parts) else 128

    def config(self) -> dict[str, Any]:
        config = {"num_rows": self.num_rows, "memories": self.memories, "num_heads": len(self.heads)}
        return config | {"inputs": self.inputs}

    @classmethod
    def wanted(cls, context: Context, samples: Batches, num_labels: int) -> bool:
        settings = context.settings
        needed = context.preprocessing.trainable  # The methods join a network, but never call for one.
        return needed if settings.encoder == "auto" else settings.encoder != "kernel"

    def fit(self, training: Training) -> SourceFit:
        episodes, present = training.episodes, training.samples.present.to(training.trainer.device)
        self.prepare(training)
        encodings = [self._train(training, fold) for fold in range(episodes.count)]
        joined = _joined(encodings)

        # The fit of a fold reads its own encoder alone, and the last episode all of them.
        features = joined.features.new_zeros(episodes.count + 1, *joined.features.shape)
        features[-1], solvers = joined.features, []
        for e, encoding in enumerate(encodings):
            width = encoding.features.shape[1]
            features[e, :, e * width : (e + 1) * width] = encoding.features
            solvers.append(Heads().fit(encoding, present, episodes.only(e), self.context, FOLD_LANDMARKS))
        solvers.append(self.heads.fit(joined, present, episodes.only(-1), self.context, LANDMARKS))
        own = self._evidence(torch.stack([encoding.scores for encoding in (*encodings, joined)]))[:, :, None]

        def evidence(beliefs: Tensor | None = None) -> Tensor:
            heads = [stacked(s, None if beliefs is None else beliefs[e, None]) for e, s in enumerate(solvers)]
            return torch.cat([own, torch.cat(heads)], 2)

        scores, fused = JOINT_WEIGHTS if len(self.heads) > 1 else LONE_WEIGHTS
        terms = [Term(-1, scores), *(Term(m, 1.0) for m in range(len(self.heads) - 1)), Term(-1, fused)]
        return SourceFit(terms, evidence(), evidence, features, joined.reliability)

    def prepare(self, training: Training) -> None:
        """Fits what the encoders start from, which needs no labels."""
        samples = training.samples
        self.num_rows = len(samples)
        for m, stem in enumerate(self._stems):
            if stem is not None:
                rows = subsample(samples.present[:, m].nonzero()[:, 0], MAX_STEM_ROWS)
                stem.fit(self._read(samples, rows, m))

    def read(self, samples: Batches, rows: Tensor) -> list[Tensor]:
        return [self._read(samples, rows, m).to(samples.device) for m in range(len(self.inputs))]

    def recall(self, nodes: Tensor, embedded: Sequence[Tensor]) -> list[Tensor] | None:
        return list(embedded) if set(self.inputs) == {"embedding"} else None

    def forward(self, values: Sequence[Tensor], present: Tensor) -> Output:
        encoding = _joined([encoder(values, present) for encoder in self.encoders])
        own = self._evidence(encoding.scores)[:, None].expand(-1, 2, -1)
        evidence = torch.stack([own, *self.heads(encoding, present)], 2)
        return Output(evidence, encoding.features, encoding.reliability)

    def to_columns(
        self, m: int, x: np.ndarray, gradient: np.ndarray, given: Modality | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        part = self.context.preprocessing.parts[m]
        if self.inputs[m] == "embedding" or not len(part.origins):
            return super().to_columns(m, x, gradient, given)
        return part.origins if part.kind == "table" else np.arange(x.shape[-1]), x, gradient

    def stage(self, name: str) -> Any:
        """The first encoder's stage of that name, or ``None``."""
        return dict(getattr(self.encoders[0], "stages", {})).get(name)

    def describe(self, samples: Batches, rows: Tensor, belief: Tensor) -> list[str]:
        """A sentence for each of some rows, by the first encoder's grounding stage."""
        features = self.encoders[0](self.read(samples, rows), samples.cells(rows)[0]).features
        return grounding.describe(self.stage("grounding"), self.memories[0], features, belief)

    def objective(self, training: Training, episode: int) -> EncoderObjective:
        """Adds an untrained encoder, and returns its objective on the labels of an episode by itself."""
        settings, task, mean = self.context.settings, self.context.task, training.episodes.mean
        self.centre, self.sharpness = task.link(mean), mean.new_tensor(task.sharpness)
        episodes = with_validation(training.episodes, episode, task, settings.validation_fraction)
        taught = episodes.visible[0].cpu()
        context = self._stage_context(
            first=not self.encoders,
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

    def _read(self, samples: Batches, rows: Tensor, m: int) -> Tensor:
        if self.inputs[m] == "embedding":
            return spread(samples.embedded[self.context.preprocessing.names[m]], rows)
        return samples.inputs.modality(m, rows.numpy())

    def _train(self, training: Training, fold: int) -> Encoding:
        """Trains and calibrates the encoder of a fold, and returns its encoding of every sample."""
        phase = f"encoder {fold}" if fold else "encoder"
        training.trainer.reseed(phase)
        objective = self.objective(training, fold)
        training.trainer.run(phase, objective, self.schedule)
        if training.graph_layer is not None:
            layer = training.graph_layer(objective.episodes, objective.encoder.out_channels)
            schedule = replace(self.schedule, max_epochs=self.context.settings.end_to_end_epochs, anneal=1)
            joint = EndToEndObjective(objective, layer.to(training.trainer.device))
            training.trainer.run(f"{phase}, end to end", joint, schedule)
        chunks = torch.arange(self.num_rows).split(self.batch_rows)
        objective.encoder.calibrate(lambda: map(objective.encode, chunks))
        return _merged(
            [objective.encode(rows)[0]._replace(context=None) for rows in chunks], torch.cat, torch.cat
        )

    def _evidence(self, scores: Tensor) -> Tensor:
        return (scores - self.centre) / self.sharpness

    def _principal_stem(self) -> PrincipalStem:
        settings = self.context.settings
        return PrincipalStem(
            settings.hidden_channels, 2 * settings.hidden_channels, settings.dropout, STEM_LR_SCALE
        )

    def _build(self, context: StageContext) -> Encoder:
        return build_encoder(self.context.settings, context)

    def _stage_context(self, **known: Any) -> StageContext:
        settings, preprocessing, task = self.context.settings, self.context.preprocessing, self.context.task
        blank = StageContext(preprocessing, task, settings.hidden_channels, settings.dropout, self.num_rows)
        return replace(blank, stems=self._stems, **known)


def _joined(encodings: Sequence[Encoding]) -> Encoding:
    """Several encoders' features side by side, with their mean scores and reliabilities."""
    return _merged(encodings, partial(torch.cat, dim=-1), lambda parts: torch.stack(parts).mean(0))


def _merged(encodings: Sequence[Encoding], join_features: Join, join_others: Join) -> Encoding:
    features, scores, reliability, _, by_modality = zip(*encodings)
    return Encoding(
        join_features(features),
        join_others(scores),
        None if reliability[0] is None else join_others(reliability),
        by_modality=None if by_modality[0] is None else join_features(by_modality),
    )
