"""Training HGMF as published: encoder, graph layers and head together, on the whole graph."""

import torch
from torch import Tensor
from torch_geometric.data import Data

from hgmf.batches import Batches
from hgmf.nn.core.published_core import PublishedCore
from hgmf.nn.encoders.encoder import Encoder
from hgmf.nn.episodes import Episodes
from hgmf.nn.task import Task
from hgmf.training.encoder_objective import MIN_VALIDATION_ROWS
from hgmf.training.objective import Objective

STEPS_PER_EPOCH = 3


class PublishedObjective(Objective):
    """The task's loss on the labelled nodes. An epoch is a few full-batch steps."""

    def __init__(
        self,
        encoder: Encoder,
        core: PublishedCore,
        task: Task,
        data: Batches,
        graph: Data,
        episodes: Episodes,
    ) -> None:
        super().__init__()
        self.encoder, self.core, self.task, self.graph, self.episodes = encoder, core, task, graph, episodes
        self.inputs = data[torch.arange(len(data))]

    def scores(self) -> Tensor:
        """Every node's scores."""
        return self.core.transduce(self.encoder(*self.inputs).features, self.graph)

    def batches(self) -> list[Tensor]:
        return [self.episodes.visible[0]] * STEPS_PER_EPOCH

    def forward(self, rows: Tensor) -> dict[str, Tensor]:
        return {"task": self.task.loss(self.scores()[rows], self.episodes.target[rows]).mean()}

    def validation_loss(self) -> float | None:
        rows = self.episodes.scored
        return self(rows)["task"].item() if len(rows) >= MIN_VALIDATION_ROWS else None
