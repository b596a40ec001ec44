"""The embedder and generator of ``describe``, for a model in which no network holds them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from hgmf.nn.encoders.encoding import Draft, Supervision
from hgmf.nn.grounding.sentences import END
from hgmf.nn.grounding.text_grounding import FINISH_LR, SENTENCES, TextGrounding
from hgmf.nn.subsample import subsample
from hgmf.part import Part
from hgmf.sources.batches import Batches, spread
from hgmf.sources.neural import grounding
from hgmf.sources.neural.encoders import build_grounding
from hgmf.sources.neural.stage_context import StageContext
from hgmf.sources.source import Context, Training
from hgmf.training.objective import Objective, Schedule

STEPS_PER_EPOCH = 10
MAX_ROWS = 4096


class Describer(Part):
    """A :class:`~hgmf.nn.TextGrounding` on the modalities' fixed embeddings. It changes no prediction.

    Args:
        context: What it is built from.
        memory: What its stage needs in order to be built again; ``None`` before it is fitted.

    Attributes:
        scale: Multiplies the embeddings side by side, to a mean squared norm of 1.
    """

    kind = "describer"
    stage: TextGrounding
    scale: Tensor

    def __init__(self, context: Context, memory: dict[str, Any] | None = None) -> None:
        super().__init__("scale")
        self.context, self.memory = context, memory or {}
        if memory:
            self.stage = build_grounding(context.settings, self._stage_context())

    def config(self) -> dict[str, Any]:
        return {"memory": self.memory}

    def fit(self, training: Training) -> None:
        """Trains on the labelled samples that have text."""
        episodes, lines = training.episodes, training.text or []
        has_text = torch.tensor([bool(line and line.strip()) for line in lines])
        rows = subsample((episodes.labelled.cpu() & has_text).nonzero()[:, 0], MAX_ROWS)
        context = replace(
            self._stage_context(), target=episodes.target[rows], text=[lines[row] for row in rows.tolist()]
        )
        self.stage = build_grounding(self.context.settings, context).to(training.trainer.device)
        x = _side_by_side(training.samples, rows)
        self.scale = x.square().sum(1).mean().clamp(min=1e-12).rsqrt()
        side = {name: values.to(x.device) for name, values in context.side.items()}
        objective = DescriberObjective(self.stage, x * self.scale, episodes.target[rows], side)
        epochs = -(-self.stage.finish_steps // STEPS_PER_EPOCH) if self.stage.explain_weight else 0
        training.trainer.run("describer", objective, Schedule(epochs, epochs, FINISH_LR, anneal=True))

    def forward(self, samples: Batches, rows: Tensor, belief: Tensor) -> list[str]:
        """A sentence for each of some rows, given what the model believes of them."""
        return grounding.describe(self.stage, self.memory, _side_by_side(samples, rows) * self.scale, belief)

    def _stage_context(self) -> StageContext:
        preprocessing = self.context.preprocessing
        width = sum(part.fitted["embedding_width"] for part in preprocessing.parts)
        return StageContext(preprocessing, self.context.task, width, 0.0, 0, memory=self.memory)


class DescriberObjective(Objective):
    """The stage's losses on fixed features, all of whose rows have a label and text."""

    def __init__(self, stage: TextGrounding, x: Tensor, target: Tensor, side: dict[str, Tensor]) -> None:
        super().__init__()
        self.stage, self.x, self.target, self.side = stage, x, target, side

    def batches(self) -> Iterator[Tensor]:
        for _ in range(STEPS_PER_EPOCH):
            yield torch.randperm(len(self.x))[: self.stage.generator_rows]

    def forward(self, rows: Tensor) -> dict[str, Tensor]:
        side = {name: values[rows] for name, values in self.side.items()}
        labelled = side[SENTENCES][:, 0] != END
        draft = Draft([], labelled[:, None], [], features=self.x[rows])
        return self.stage.losses(draft, Supervision(rows, labelled, self.target[rows], side))


def _side_by_side(samples: Batches, rows: Tensor) -> Tensor:
    return torch.cat([spread(modality, rows) for modality in samples.embedded.values()], 1).to(samples.device)
