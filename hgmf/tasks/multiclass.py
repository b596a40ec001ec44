"""One class per sample."""

import math
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.utils.class_weight import compute_class_weight
from torch import Tensor

from hgmf.data.limits import MAX_CLASSES, MAX_EVIDENCE, check_limit
from hgmf.tasks.classification import Classification
from hgmf.tasks.labels import log_weights, need_labels, refuse, where
from hgmf.tasks.scoring.classes import MulticlassScorer


class Multiclass(Classification):
    """Targets are one-hot, and scores are logits."""

    kind = "multiclass"
    scorer = MulticlassScorer
    exclusive = True

    @classmethod
    def code(cls, y: pd.Series, class_weight: Any = None) -> tuple[Self, Tensor]:
        """Returns the task and the outcome."""
        known = y.notna().to_numpy()
        names, codes = _classes(y, known)
        check_limit(len(y) * len(names), MAX_EVIDENCE, "samples x classes")  # Before they are allocated.
        if isinstance(class_weight, str) and class_weight == "balanced":
            weights = compute_class_weight("balanced", classes=np.arange(len(names)), y=codes)
            class_weight = dict(zip(names.tolist(), weights))
        outcome = torch.zeros(len(y), len(names), dtype=torch.float32)
        outcome[~known], outcome[np.flatnonzero(known), codes] = torch.nan, 1
        return cls(len(names), names, log_weights(class_weight, names)), outcome

    def partition(self, target: Tensor) -> None:
        """Does nothing: the classes are given."""

    def membership(self, target: Tensor) -> Tensor:
        return target

    def sharpness_for(self, evidence: Tensor) -> float:
        """At least enough that the favourite stands out, however many classes share the rest."""
        lead = float(evidence.amax(1).mean()) if len(evidence) else 1.0
        return max(self.sharpness, 0.8 * math.log(self.channels) / max(lead, 0.01))

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        return -(scores.log_softmax(-1) * target).sum(-1)

    def belief(self, scores: Tensor) -> Tensor:
        return scores.softmax(-1)

    def link(self, belief: Tensor) -> Tensor:
        return belief.clamp(min=1e-6).log()

    def decisions(self, beliefs: np.ndarray) -> np.ndarray:
        if self.thresholds is not None:
            beliefs, reached = beliefs.copy(), beliefs[:, self.positives] >= self.thresholds
            beliefs[:, self.positives] = np.where(reached, np.inf, -np.inf)
        return self.names[beliefs.argmax(1)]

    def answer(self, belief: np.ndarray, channel: int) -> Any:
        return self.decisions(belief[None]).tolist()[0]

    def _exact_link(self, belief: Tensor) -> Tensor:
        return belief.clamp(min=1e-30).log()

    def _default_positives(self) -> list[int]:
        if self.channels > 2:
            raise ValueError("with more than two classes, say which one the threshold is for: set pos_label")
        return [1]

    def _likely(self, beliefs: np.ndarray, coverage: np.ndarray) -> np.ndarray:
        ranked = -np.sort(-beliefs, 1)
        last = (ranked.cumsum(1)[:, :-1] < coverage).sum(1, keepdims=True)
        return beliefs >= np.take_along_axis(ranked, last, 1)


def _classes(y: pd.Series, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and the class of each labelled row. Whole numbers become integers."""
    need_labels(known)
    codes, distinct = pd.factorize(y[known])
    found = distinct.tolist()
    blank = np.array([isinstance(value, str) and value.strip().lower() in ("", "nan") for value in found])
    refuse(y[known], blank[codes], "y is the text '' or 'nan'; mark unlabelled samples with None")
    if len({isinstance(value, str) for value in found}) > 1:
        raise ValueError("y mixes text and numbers: mark unlabelled samples with None or NaN")
    names = np.array(found)
    if names.dtype.kind == "f":
        refuse(y[known], (~np.isfinite(names))[codes], "y is infinite")
        refuse(
            y[known], (names % 1 != 0)[codes], "y is not a class; for continuous targets use HGMFRegressor"
        )
        names = names.astype(np.int64)
    if len(names) < 2:
        raise ValueError(f"y has one class, {found[0]!r} ({where(y, known)} on): classification needs two")
    check_limit(len(names), MAX_CLASSES, "classes in y")
    order = names.argsort()
    return names[order], order.argsort()[codes]
