"""What the tasks share whose scores estimate a number."""

import numpy as np
from torch import Tensor

from hgmf.tasks.task import Task

MAX_SPREAD = 1.25  # of the evidence, before it is discounted by the number of modalities


class Continuous(Task):
    """Targets have about unit variance, and sources minimise the squared error."""

    continuous = True
    sharpness = 1.0
    term_spread = 0.7  # Estimates of one number overlap more than votes for a class do.

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        return (scores - target).square().mean(-1)

    def sharpness_for(self, evidence: Tensor) -> float:
        """Modalities that repeat each other add up to more than a standardised target varies."""
        spread = float(evidence.square().mean().sqrt()) if len(evidence) else 0.0
        return self.sharpness / max(1.0, spread / MAX_SPREAD)

    def belief(self, scores: Tensor) -> Tensor:
        return scores

    def link(self, belief: Tensor) -> Tensor:
        return belief

    def vote(self, departure: Tensor, mean: Tensor) -> Tensor:
        return self.vote_share * departure

    def decisions(self, beliefs: np.ndarray) -> np.ndarray:
        return beliefs[:, 0] if self.channels == 1 else beliefs
