"""The raw outcome of a fit."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from hgmf.model.pool import Pool
from hgmf.training.episodes import Episodes


class Fit(NamedTuple):
    """What a model says of the samples that it was fitted on, on the CPU.

    Attributes:
        scores: Every sample's scores, with all labels in view.
        held_out: The scores of labelled samples while their own labels were hidden; NaN elsewhere.
        embedding: See :class:`Transduction`.
        episodes: The labels, as the fit saw them.
        pool: Which unlabelled samples it learnt from.
    """

    scores: Tensor
    held_out: Tensor
    embedding: Tensor
    episodes: Episodes
    pool: Pool

    def without(self, provisional: Tensor | None) -> "Fit":
        """The fit with some rows unlabelled, and scored as they were while their labels were hidden."""
        if provisional is None:
            return self
        guessed, episodes = provisional[:, None], self.episodes
        return self._replace(
            scores=torch.where(guessed, self.held_out, self.scores),
            held_out=self.held_out.masked_fill(guessed, torch.nan),
            episodes=replace(
                episodes,
                weight=episodes.weight * ~provisional,
                fold=episodes.fold.masked_fill(provisional, -1),
            ),
        )
