"""Training a neural encoder on its own predictions."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoder import Encoder
from hgmf.nn.encoders.encoding import Encoding, Supervision
from hgmf.tasks import Task
from hgmf.training.episodes import Episodes
from hgmf.training.folds import deal
from hgmf.training.objective import Objective
from hgmf.training.ranks import rank, world_size

MAX_BATCHES = 200
MIN_VALIDATION_ROWS = 8
MAX_GRAPH_ROWS = 32  # of a batch. All their neighbours are encoded too.


class EncoderObjective(Objective):
    """The task's loss and the encoder's own, on the labels that the first episode sees.

    Args:
        encoder: What is trained.
        task: What is predicted.
        batch: From rows to what the encoder reads of them, and their modalities.
        episodes: The labels. The rows that are hidden serve for validation.
        side: See :class:`Supervision`.
        batch_size: The labelled rows in a batch, over all ranks; ``None`` chooses by their number.
        chunk_rows: The rows to encode at a time in validation.
    """

    sharded = True

    def __init__(
        self,
        encoder: Encoder,
        task: Task,
        batch: Callable[[Tensor], tuple[list[Tensor], Tensor]],
        episodes: Episodes,
        side: Mapping[str, Tensor],
        batch_size: int | None,
        chunk_rows: int,
    ) -> None:
        super().__init__()
        self.encoder, self.task, self.batch, self.episodes, self.side = encoder, task, batch, episodes, side
        self.chunk_rows = chunk_rows
        self.visible = episodes.visible[0].cpu()
        self.rows, self.validation = self.visible.nonzero()[:, 0], episodes.hidden.cpu()
        self.unlabelled = (episodes.pool & ~episodes.labelled).nonzero()[:, 0].cpu()
        self.batch_size = batch_size or min(max(32, round(4 * math.sqrt(len(self.rows)))), 512)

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
        losses = self.task.loss(encoding.scores, supervision.target) * self.episodes.weight[rows]
        losses = losses[supervision.labelled]
        return {"task": losses.sum() / max(len(losses), 1)} | self.encoder.losses(encoding, supervision)

    def encode(self, rows: Tensor) -> tuple[Encoding, Supervision]:
        """Encodes some rows, and says what training may know of them."""
        device = self.episodes.fold.device
        labelled = self.visible[rows].to(device)
        side = {name: values[rows].to(device) for name, values in self.side.items()}
        supervision = Supervision(
            rows.to(device), labelled, self.episodes.target[rows] * labelled[:, None], side
        )
        return self.encoder(*self.batch(rows)), supervision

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
        parts = [self._losses(rows, self.encoder) for rows in self.validation.split(self.chunk_rows)]
        return torch.cat(parts).mean().item()

    def _losses(self, rows: Tensor, encoder: Encoder) -> Tensor:
        return self.task.loss(encoder(*self.batch(rows)).scores, self.episodes.target[rows])


class EndToEndObjective(Objective):
    """An encoder's objective, plus the task's loss on what a graph layer makes of its features."""

    sharded = True

    def __init__(self, alone: EncoderObjective, layer: nn.Module) -> None:
        super().__init__()
        self.alone, self.layer = alone, layer

    def batches(self) -> Iterator[Tensor]:
        return self.alone.batches()

    def forward(self, rows: Tensor) -> dict[str, Tensor]:
        alone, episodes = self.alone, self.alone.episodes
        few = rows[alone.visible[rows]][:MAX_GRAPH_ROWS]
        scores = self.layer(few, lambda nodes: alone.encoder(*alone.batch(nodes)).features)
        losses = alone.task.loss(scores, episodes.target[few]) * episodes.weight[few]
        return alone(rows) | {"graph": losses.sum() / max(len(few), 1)}

    def validation_loss(self) -> float | None:
        return self.alone.validation_loss()


def with_validation(episodes: Episodes, episode: int, task: Task, share: float) -> Episodes:
    """One episode by itself, whose only fold is the labels to stop training by.

    Those are the user's validation rows, if there are any and the episode sees them. Otherwise they are
    about a share of its labels, whole groups at a time.
    """
    given = episodes.count > 1 and episodes.fold[episodes.tuning].unique().tolist() == [0]
    episodes = episodes.only(episode)
    chosen = episodes.tuning.nonzero()[:, 0]
    if not (given and len(chosen)):
        rows = (episodes.labelled if given else episodes.tuning).nonzero()[:, 0]
        strata = task.membership(episodes.target[rows]).argmax(1)
        dealt = deal(strata.cpu(), episodes.group[rows].cpu(), max(2, round(1 / share)) if share else 1)
        chosen = rows[(dealt == 1).to(rows.device)]
    stops = torch.isin(episodes.group, episodes.group[chosen]) & episodes.labelled
    return replace(episodes, fold=stops.long() - 1)


def _draw(rows: Tensor, count: int) -> Tensor:
    return rows[torch.randint(len(rows), (count,)).unique()]
