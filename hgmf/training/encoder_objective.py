"""Training a neural encoder on its own predictions."""

import math
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor

from hgmf.batches import Batches
from hgmf.nn.encoders.encoder import Encoder
from hgmf.nn.encoders.encoding import Encoding, Supervision
from hgmf.nn.episodes import Episodes
from hgmf.nn.task import Task
from hgmf.training.objective import Objective
from hgmf.training.ranks import rank, world_size

MAX_BATCHES = 200
MIN_VALIDATION_ROWS = 8


class EncoderObjective(Objective):
    """The task's loss and the encoder's own, on the labels that the first episode sees.

    Args:
        encoder: What is trained.
        task: What is predicted.
        data: The samples.
        episodes: The labels. The rows that are hidden serve for validation.
        side: See :class:`Supervision`.
        batch_size: The labelled rows in a batch, over all ranks; ``None`` chooses by their number.
    """

    sharded = True

    def __init__(
        self,
        encoder: Encoder,
        task: Task,
        data: Batches,
        episodes: Episodes,
        side: Mapping[str, Tensor],
        batch_size: int | None,
    ) -> None:
        super().__init__()
        self.encoder, self.task, self.data, self.episodes, self.side = encoder, task, data, episodes, side
        self.visible = episodes.visible[0].cpu()
        self.rows, self.validation = self.visible.nonzero()[:, 0], episodes.scored.cpu()
        self.unlabelled = (~episodes.labelled).nonzero()[:, 0].cpu()
        self.batch_size = batch_size or min(max(32, round(2 * math.sqrt(len(self.rows)))), 512)

    def batches(self) -> Iterator[Tensor]:
        """Equal batches of labelled rows, with as many unlabelled ones if the encoder learns from those."""
        rows = self.rows[torch.randperm(len(self.rows))[: MAX_BATCHES * self.batch_size]]
        batches = list(rows.tensor_split(math.ceil(len(rows) / self.batch_size)))
        if self.encoder.uses_unlabelled and len(self.unlabelled):
            batches = [torch.cat([batch, _draw(self.unlabelled, len(batch))]) for batch in batches]
        for batch in batches:
            yield batch[rank() % len(batch) :: world_size()]

    def forward(self, rows: Tensor) -> dict[str, Tensor]:
        encoding, supervision = self.encode(rows)
        losses = self.task.loss(encoding.scores, supervision.target)[supervision.labelled]
        return {"task": losses.sum() / max(len(losses), 1)} | self.encoder.losses(encoding, supervision)

    def encode(self, rows: Tensor) -> tuple[Encoding, Supervision]:
        """Encodes some rows, and says what training may know of them."""
        device = self.data.device
        labelled = self.visible[rows].to(device)
        side = {name: values[rows].to(device) for name, values in self.side.items()}
        supervision = Supervision(
            rows.to(device), labelled, self.episodes.target[rows] * labelled[:, None], side
        )
        return self.encoder(*self.data[rows]), supervision

    def after_step(self, epoch: int) -> None:
        def loss() -> Tensor:
            result = self._losses(_draw(self.validation, self.batch_size), self.encoder.eval()).mean()
            self.encoder.train()
            return result

        if len(self.validation):
            self.encoder.validation_step(loss, epoch)

    def validation_loss(self) -> float | None:
        if len(self.validation) < MIN_VALIDATION_ROWS:
            return None
        parts = [self._losses(rows, self.encoder) for rows in self.validation.split(self.data.size)]
        return torch.cat(parts).mean().item()

    def _losses(self, rows: Tensor, encoder: Encoder) -> Tensor:
        return self.task.loss(encoder(*self.data[rows]).scores, self.episodes.target[rows])


def _draw(rows: Tensor, count: int) -> Tensor:
    return rows[torch.randint(len(rows), (count,)).unique()]
