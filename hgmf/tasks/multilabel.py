"""Any number of labels per sample."""

from typing import Any, Self

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from hgmf.tasks.classification import Classification
from hgmf.tasks.labels import log_weights, numbers, refuse
from hgmf.tasks.scoring.classes import MultilabelScorer


class Multilabel(Classification):
    """Targets are 0 or 1, and scores are logits."""

    kind = "multilabel"
    scorer = MultilabelScorer

    @classmethod
    def code(cls, y: pd.DataFrame, class_weight: Any = None) -> tuple[Self, Tensor]:
        """Returns the task and the outcome."""
        values = numbers(y, "a two-dimensional y is multi-label, so its values must be 0 or 1")
        refuse(y, ~np.isin(values, (0, 1)) & ~np.isnan(values), "multi-label values must be 0 or 1")
        names, share = np.array(y.columns.tolist()), np.nanmean(values, 0).clip(1e-6, 1 - 1e-6)
        if isinstance(class_weight, str) and class_weight == "balanced":
            class_weight = dict(zip(names.tolist(), (1 - share) / share))
        return cls(len(names), names, log_weights(class_weight, names)), torch.tensor(values).float()

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(scores, target.expand_as(scores), reduction="none").mean(-1)

    def belief(self, scores: Tensor) -> Tensor:
        return scores.sigmoid()

    def link(self, belief: Tensor) -> Tensor:
        return belief.logit(1e-6)

    def decisions(self, beliefs: np.ndarray) -> np.ndarray:
        chosen = beliefs > 0.5
        if self.thresholds is not None:
            chosen[:, self.positives] = beliefs[:, self.positives] >= self.thresholds
        return chosen.astype(int)

    def answer(self, belief: np.ndarray, channel: int) -> Any:
        return self.names[self.decisions(belief[None])[0] == 1].tolist()

    def _exact_link(self, belief: Tensor) -> Tensor:
        return belief.logit(1e-15)

    def _default_positives(self) -> list[int]:
        return list(range(self.channels))

    def _likely(self, beliefs: np.ndarray, coverage: np.ndarray) -> np.ndarray:
        return beliefs > np.minimum(1 - coverage, 0.5)
