"""What the tasks share whose scores estimate a number."""

import numpy as np
from torch import Tensor

from hgmf.tasks.task import Task


class Continuous(Task):
    """Targets have about unit variance, and sources minimise the squared error."""

    continuous = True
    sharpness = 1.0
    term_spread = 0.7  # Estimates of one number overlap more than votes for a class do.

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        return (scores - target).square().mean(-1)

    def belief(self, scores: Tensor) -> Tensor:
        return scores

    def link(self, belief: Tensor) -> Tensor:
        return belief

    def vote(self, departure: Tensor, mean: Tensor) -> Tensor:
        return self.vote_share * departure

    def decisions(self, beliefs: np.ndarray) -> np.ndarray:
        return beliefs[:, 0] if self.channels == 1 else beliefs
