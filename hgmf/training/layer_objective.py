"""Training one layer of the evidence core."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

from torch import Tensor

from hgmf.nn.core.evidence_layer import EvidenceLayer
from hgmf.nn.core.neighbourhood import Neighbourhood
from hgmf.nn.episodes import Episodes
from hgmf.nn.task import Task
from hgmf.training.objective import Objective

MIN_STEPS_PER_EPOCH = 4


class LayerBatch(NamedTuple):
    """Some scored nodes, each as the episode that hides its label sees it: a layer's inputs, and targets."""

    evidence: Tensor
    present: Tensor
    neighbours: Neighbourhood | None
    states: Tensor | None
    target: Tensor


class LayerObjective(Objective):
    """The negative log posterior of a layer, given the labels that the episodes hide."""

    def __init__(
        self, layer: EvidenceLayer, task: Task, episodes: Episodes, data: Sequence[LayerBatch]
    ) -> None:
        super().__init__()
        self.layer, self.task, self.data = layer, task, data
        self.size, self.intercept = len(episodes.scored), task.link(episodes.mean)

    def batches(self) -> list[LayerBatch]:
        return list(islice(cycle(self.data), max(MIN_STEPS_PER_EPOCH, len(self.data))))

    def forward(self, batch: LayerBatch) -> dict[str, Tensor]:
        loss = self.task.surprise(self.layer(*batch[:-1]).scores + self.intercept, batch.target)
        return {"task": loss, "prior": self.layer.penalty() / self.size}
