"""Randomised trees as a source."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hgmf.nn.subsample import subsample
from hgmf.sources.batches import Batches
from hgmf.sources.column_source import ColumnSource, strongest
from hgmf.sources.relevance import relevance
from hgmf.sources.source import Context, Output, SourceFit, Term, Training
from hgmf.sources.trees.forest import Forest
from hgmf.sources.trees.growing import grow_trees
from hgmf.training.episodes import Episodes

MAX_COLUMNS = 128
MIN_LABELS = 40
MIN_LACKING = 5  # labels without a modality, for the trees to have learnt what its absence means
FEW_CLASSES = 8
MANY_LABELS = 400  # per class
SEARCH_LABELS = 2500
MAX_SELF_TRAINING_ROWS = 20_000
CHUNK_ROWS = 32_768
TERM = Term(-1, 1.5)  # Means over leaves are flatter than a regression's estimates.


class TreeSource(ColumnSource):
    """A forest for each fold, grown without its labels on the columns of most :func:`relevance`.

    The last episode, and so a new sample, uses all the folds' trees. Trees only say which samples belong
    together: a leaf's value is the mean of the labels, or of the beliefs, that fall in it.

    Attributes:
        leaves: Those values, ``[leaves, 2, channels]``.
        reliance: The share of the evidence that is lost with each modality. Where no label lacks one, its
            splits send all the samples that do to the same leaves, whose bias self-training would spread.
    """

    kind = "trees"
    leaves: Tensor
    reliance: Tensor

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.register_fitted("leaves", "reliance")
        self.forest = Forest()

    @classmethod
    def wanted(cls, context: Context, samples: Batches, num_labels: int) -> bool:
        asked = context.settings.encoder == "auto" and context.priors.tree_share > 0
        if not asked or num_labels < MIN_LABELS or not (readable := cls.readable(samples)):
            return False
        classes = context.task.num_classes  # Trees spend their splits on a few classes and columns at a time.
        narrow = sum(x.values.shape[1] for x in readable.values()) <= MAX_COLUMNS
        return classes <= FEW_CLASSES or (narrow and num_labels >= MANY_LABELS * classes)

    def fit(self, training: Training) -> SourceFit:
        samples, episodes = training.samples, training.episodes
        signals = {
            m: relevance(x, samples.present[:, m], episodes) for m, x in self.readable(samples).items()
        }
        columns, signal = strongest(signals, MAX_COLUMNS)
        self.columns = columns.to(samples.device)
        present = samples.present.to(samples.device)
        x = self._joined(self.read(samples, torch.arange(len(samples))), present)
        picked = F.pad(signal > 0, (0, samples.present.shape[1]), value=True)
        self.forest.keep(
            [tree for e in range(episodes.count) for tree in self._grow(x, picked[e], episodes, e)]
        )
        self.forest.to(samples.device)
        self.reliance = self._split_shares() * ((~present[episodes.labelled]).sum(0) < MIN_LACKING)
        kept = self._kept(present)
        self.leaves = x.new_zeros(self.forest.num_leaves, 2, episodes.target.shape[1])
        leaves = torch.cat([self.forest(part) for part in x.split(CHUNK_ROWS)])
        leaves_of = [*leaves.tensor_split(episodes.count, 1), leaves]
        taught = subsample(episodes.pool.nonzero()[:, 0], MAX_SELF_TRAINING_ROWS)

        def from_labels(e: int) -> Tensor:
            rows = episodes.visible[e].nonzero()[:, 0]
            target, weight = episodes.target[rows] - episodes.means[e], episodes.weight[rows, None]
            totals = self._totals(leaves_of[e][rows], torch.cat([target * weight, weight], 1))
            self.leaves[:, 0] = totals[:, :-1] / totals[:, -1:].clamp(min=1e-12)
            return F.embedding_bag(leaves_of[e], self.leaves[:, 0], mode="mean")

        def from_beliefs(e: int, beliefs: Tensor) -> Tensor:
            own = leaves_of[e][taught]
            totals = self._totals(own, F.pad(beliefs[taught], (0, 1), value=1))
            sums, counts = totals[:, :-1], totals[:, -1:]
            self.leaves[:, 1] = sums / counts.clamp(min=1)
            result = F.embedding_bag(leaves_of[e], self.leaves[:, 1], mode="mean")
            others = F.embedding_bag(
                own, F.pad(sums, (0, 1), value=1) / (counts - 1).clamp(min=1), mode="mean"
            )
            result[taught] = others[:, :-1] - others[:, -1:] * beliefs[taught]
            return result

        def refit(beliefs: Tensor) -> Tensor:
            return torch.stack([from_beliefs(e, own) * kept for e, own in enumerate(beliefs)])[:, :, None]

        evidence = torch.stack([from_labels(e) * kept for e in range(episodes.count + 1)])[:, :, None]
        return SourceFit([TERM], evidence, refit, share=self.context.priors.tree_share)

    def forward(self, values: Sequence[Tensor], present: Tensor) -> Output:
        return self._output(self._mean(self._joined(values, present)), present)

    def differentiable(self, values: Sequence[Tensor], present: Tensor) -> Callable[..., Output]:
        """Trees are steps. This is the line with the same rise along each column, from zero to ``values``."""
        end = self._joined(values, present)

        def line(inputs: Sequence[Tensor], present: Tensor) -> Output:
            moving = self._joined([x * (not x.requires_grad) for x in inputs], present).detach()
            jumps = self.forest.jumps(end, moving, self.leaves.flatten(1)) / len(self.forest.roots)
            along = (self._joined(inputs, present) - moving) / (end - moving).masked_fill(end == moving, 1)
            return self._output(self._mean(moving) + torch.einsum("nd,ndc->nc", along, jumps), present)

        return line

    def _mean(self, x: Tensor) -> Tensor:
        return F.embedding_bag(self.forest(x), self.leaves.flatten(1), mode="mean")

    def _output(self, mean: Tensor, present: Tensor) -> Output:
        evidence = (mean * self._kept(present)).unflatten(1, (2, 1, -1))
        return Output(evidence, evidence[:, 0, 0])

    def _kept(self, present: Tensor) -> Tensor:
        """The share of each row's evidence that counts, ``[rows, 1]``."""
        return 1 - (~present).to(self.reliance) @ self.reliance[:, None]

    def _split_shares(self) -> Tensor:
        """The share of the splits that read each modality, or whether it is present."""
        count = len(self.context.preprocessing.names)
        modality = torch.cat([self.columns[0], torch.arange(count).to(self.columns)])
        return modality[self.forest.feature].bincount(minlength=count) / max(len(self.forest.feature), 1)

    def _totals(self, leaves: Tensor, values: Tensor) -> Tensor:
        """Sums ``[rows, width]`` in each leaf of ``[rows, trees]``."""
        ordered, order = leaves.flatten().sort()
        offsets = torch.searchsorted(ordered, torch.arange(self.forest.num_leaves).to(ordered))
        return F.embedding_bag(order // leaves.shape[1], values, offsets, mode="sum")

    def _grow(self, x: Tensor, picked: Tensor, episodes: Episodes, e: int) -> list[tuple[Any, np.ndarray]]:
        """One fold's trees, each with the columns that it reads. All folds have equally many."""
        rows, columns = episodes.visible[e].nonzero()[:, 0], picked.nonzero()[:, 0].numpy()
        rows = rows if len(rows) else episodes.hidden[:1]  # All labels are one group: a tree of one leaf.
        target, weight = (part[rows].cpu().double().numpy() for part in (episodes.target, episodes.weight))
        if target.shape[1] == 2 and self.context.task.exclusive:
            target = target[:, 1:]
        search = bool(episodes.labelled.sum() >= SEARCH_LABELS)
        count, priors = self.context.priors.trees // episodes.count, self.context.priors
        trees = grow_trees(x[rows].cpu().numpy()[:, columns], target, weight, count, search, priors)
        return [(tree, columns) for tree in trees]
