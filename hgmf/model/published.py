"""HGMF as published: encoder, graph layers and head, trained together on the whole graph."""

import torch
from torch import Tensor

from hgmf.core import PublishedCore, Transduction
from hgmf.model.model import Model
from hgmf.nn.encoders.encoder import Encoder
from hgmf.nn.encoders.modular_encoder import ModularEncoder
from hgmf.nn.encoders.outer_product_fusion import OuterProductFusion
from hgmf.nn.stems.principal_stem import PrincipalStem
from hgmf.sources import Batches, Context, NeuralSource, Training
from hgmf.sources.neural.objective import MIN_VALIDATION_ROWS, EncoderObjective
from hgmf.sources.neural.stage_context import StageContext
from hgmf.training.objective import Objective
from hgmf.training.trainer import Trainer
from hypergraph.hypernode_graph import HypernodeGraph

MAX_MODALITIES = 4
MAX_SAMPLES = 10_000
TOKEN_CHANNELS = 16
STEPS_PER_EPOCH = 3


class OuterProductSource(NeuralSource):
    """A network per modality, followed by :class:`OuterProductFusion`."""

    kind = "outer_product"

    @classmethod
    def wanted(cls, context: Context, samples: Batches, num_labels: int) -> bool:
        size, count = samples.present.shape
        if count > MAX_MODALITIES or size > MAX_SAMPLES:
            raise ValueError(
                f"HGMF as published grows exponentially, and takes at most {MAX_MODALITIES} modalities"
                f" and {MAX_SAMPLES:,} samples, not {count} and {size:,}: use encoder='factor'"
            )
        return True

    def _principal_stem(self) -> PrincipalStem:
        settings = self.context.settings
        return PrincipalStem(TOKEN_CHANNELS, 2 * settings.hidden_channels, settings.dropout)

    def _build(self, context: StageContext) -> Encoder:
        stems = context.new_stems(TOKEN_CHANNELS)
        fusion = OuterProductFusion(len(stems), TOKEN_CHANNELS, context.channels, context.task.channels)
        return ModularEncoder(stems, {"fusion": fusion}, context.channels * len(fusion.subsets))


class PublishedModel(Model):
    """The model of Chen and Zhang (KDD 2020). With no graph, its encoder is under the default core."""

    kind = "published"
    linked = False
    source_kinds = {OuterProductSource.kind: OuterProductSource}
    graph_shape = {"blocks": "all", "connect": "clique"}
    grounds = False

    @property
    def reads(self) -> set[str]:
        return super().reads - {"modality_dropout", "end_to_end_epochs", "qmf", "dicmor", "grounding"} | {
            "published"
        }

    def _fit_reliability(self, samples: Batches, groups: Tensor | None, trainer: Trainer) -> Batches:
        return samples

    def _fit_parts(self, training: Training) -> Transduction:
        settings, trainer = self.context.settings, training.trainer
        if not settings.num_layers:
            return super()._fit_parts(training)
        self.graph = self._graph(training)
        trainer.reseed("model")
        source = self.parts[0] = OuterProductSource(self.context)
        source.prepare(training)
        encoder = source.objective(training, -1)
        options = (settings.method_options or {}).get("published", {})
        self.core = core = PublishedCore(self.context, **options).to(trainer.device)
        objective = PublishedObjective(encoder, core, self.graph)
        trainer.run("model", objective, source.schedule)
        scores, embedding = objective.transduce()
        held_out = scores.masked_fill((encoder.episodes.fold < 0)[:, None], torch.nan)
        return Transduction(torch.stack([*[held_out] * training.episodes.count, scores]), embedding)


class PublishedObjective(Objective):
    """The task's loss on the labelled nodes. An epoch is a few full-batch steps."""

    def __init__(self, encoder: EncoderObjective, core: PublishedCore, graph: HypernodeGraph) -> None:
        super().__init__()
        self.encoder, self.task, self.episodes = encoder.encoder, encoder.task, encoder.episodes
        self.core, self.graph, self.inputs = core, graph, encoder.batch(torch.arange(len(graph.present)))

    def transduce(self) -> tuple[Tensor, Tensor]:
        """Every node's scores and embedding."""
        return self.core.transduce(self.encoder(*self.inputs).features, self.graph)

    def batches(self) -> list[Tensor]:
        return [self.episodes.visible[0]] * STEPS_PER_EPOCH

    def forward(self, rows: Tensor) -> dict[str, Tensor]:
        losses = self.task.loss(self.transduce()[0][rows], self.episodes.target[rows])
        return {"task": (losses * self.episodes.weight[rows]).mean()}

    def validation_loss(self) -> float | None:
        rows = self.episodes.hidden
        return self(rows)["task"].item() if len(rows) >= MIN_VALIDATION_ROWS else None
