"""Tuning a layer on the labels that the episodes hide."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

import torch
from torch import Tensor

from hgmf.core.attention import Messages, RelationAttention
from hgmf.core.core import TrainingGraph
from hgmf.core.posterior import LayerPosterior
from hgmf.training.objective import Objective, Schedule

# Many weights scale the scores together, so the last steps must be small.
SCHEDULE = Schedule(max_epochs=6, patience=6, lr=0.3, betas=(0.7, 0.95), anneal=2)
MIN_STEPS_PER_EPOCH = 4


class LayerBatch(NamedTuple):
    """Some labelled nodes, each as the episode that hides its label sees it.

    Attributes:
        rows: The nodes.
        evidence: Their weighed evidence.
        votes: The votes by the prior attention, or the messages for learnt attention; ``None`` without graph.
        support: See :class:`Neighbourhood`.
    """

    rows: Tensor
    evidence: Tensor
    votes: Tensor | list[Messages] | None
    support: Tensor | None


class LayerObjective(Objective):
    """The negative log posterior of each set of a layer's weights.

    The last set learns from every hidden label. Any other belongs to an episode, and learns from the other
    episodes' hidden labels alone. So no label tunes the weights that give its own held-out score.
    """

    def __init__(
        self,
        posterior: LayerPosterior,
        training: TrainingGraph,
        data: Sequence[LayerBatch],
        attention: RelationAttention | None = None,
    ) -> None:
        super().__init__()
        self.posterior, self.attention, self.inputs, self.data = posterior, attention, training, data
        episodes, sets = training.episodes, len(posterior.penalty())
        self.label_weight = (episodes.visible * episodes.weight)[-sets:]
        # Rows of one group tell little more than one of them does.
        rows = torch.cat([batch.rows for batch in data])
        independent = len(episodes.group[rows].unique()) / len(rows)
        self.size = (independent * episodes.visible[-sets:, rows].sum(1)).clamp(min=1)

    def batches(self) -> list[LayerBatch]:
        return list(islice(cycle(self.data), max(MIN_STEPS_PER_EPOCH, len(self.data))))

    def scores(self, batch: LayerBatch) -> Tensor:
        """By each set of weights, ``[sets, rows, channels]``."""
        task, episodes, weights, votes = self.inputs.task, self.inputs.episodes, self.posterior(), batch.votes
        scores = weights.own(batch.evidence, self.inputs.present[batch.rows]) + task.link(episodes.mean)
        if self.attention is not None:
            votes = task.vote(self.attention(votes)[0], episodes.mean)
        if isinstance(votes, Tensor) and batch.support is not None:
            scores = scores + weights.graph(votes, batch.support)
        return scores

    def forward(self, batch: LayerBatch) -> dict[str, Tensor]:
        task, episodes, scores = self.inputs.task, self.inputs.episodes, self.scores(batch)
        penalty = self.posterior.penalty()
        if self.attention is not None:
            penalty = penalty + self._attention_penalty(self.attention)
        surprise = task.surprise(scores, episodes.outcome[batch.rows], self._weight(batch))
        return {"task": surprise.mean(), "prior": (penalty / self.size).mean()}

    @torch.no_grad()
    def search_scale(self) -> None:
        """Moves each set's common scale to its optimum, by a coarse and then a fine grid.

        Where noise is low, a regression's optimum is so sharp that gradient steps overshoot it, and stall.
        """
        task, episodes, batch, spread = (
            self.inputs.task,
            self.inputs.episodes,
            self.data[0],
            self.inputs.priors.scale_spread,
        )
        z, centre, weight = self.posterior.z["scale"], task.link(episodes.mean), self._weight(batch)
        for reach in (2.0, 0.1):
            departures, moves = self.scores(batch) - centre, torch.linspace(-reach, reach, 41).to(z)
            scaled = (centre + departures * (spread * move).exp() for move in moves)
            costs = torch.stack(
                [task.surprise(scores, episodes.outcome[batch.rows], weight) for scores in scaled]
            )
            z += moves[(costs + (z.T + moves[:, None]).square() / (2 * self.size)).argmin(0), None]

    def _weight(self, batch: LayerBatch) -> Tensor:
        weight = self.label_weight[:, batch.rows]
        return weight / weight.sum(1, keepdim=True).clamp(min=1e-12)

    def _attention_penalty(self, attention: RelationAttention) -> Tensor:
        priors = self.inputs.priors
        terms = [
            parameter.square().sum()
            / (priors.edge_spread if "lin_edge" in name else priors.attention_spread) ** 2
            for name, parameter in attention.named_parameters()
        ]
        return torch.stack(terms).sum() / 2
