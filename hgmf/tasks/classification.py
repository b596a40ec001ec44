"""What the tasks with classes share: prediction sets and decision thresholds."""

from typing import Any

import numpy as np
from torch import Tensor

from hgmf.tasks.calibration import check_share
from hgmf.tasks.task import Task
from hgmf.tasks.thresholds import THRESHOLDS


class Classification(Task):
    """Scores are logits.

    Args:
        goal: What the thresholds should reach, such as ``("sensitivity", 0.9)``.
        positives: The channels that the goal is for.
        thresholds: The probability from which each of those is predicted, once calibrated.
    """

    def __init__(
        self,
        *args: Any,
        goal: tuple[str, float] | None = None,
        positives: list[int] | None = None,
        thresholds: np.ndarray | None = None,
        **config: Any,
    ) -> None:
        super().__init__(*args, **config)
        self.goal, self.positives, self.thresholds = goal, positives or [], thresholds

    def config(self) -> dict[str, Any]:
        return super().config() | {name: getattr(self, name) for name in ("goal", "positives", "thresholds")}

    def aim(self, measure: str, wanted: float, label: Any) -> None:
        """Sets the goal for the class ``label``, or else for those that count as positive by default."""
        check_share(wanted, measure)
        names = self.names.tolist()
        if label is not None and label not in names:
            raise ValueError(f"pos_label is {label!r}, which is not one of the classes {names[:20]}")
        self.goal = measure, wanted
        self.positives = self._default_positives() if label is None else [names.index(label)]

    def calibrate(self, scores: Tensor, *labels: np.ndarray) -> None:
        super().calibrate(scores, *labels)
        if self.goal is not None:
            if not self.calibrated().outcome[:, self.positives].any(0).all():
                raise ValueError(f"a threshold for {self.goal[0]} needs labels of the positive class")
            (measure, wanted), names = self.goal, self.names.tolist()
            found = [THRESHOLDS[measure](self.calibrated(), c, wanted, names[c]) for c in self.positives]
            self.thresholds = np.array(found)

    def sets(self, beliefs: np.ndarray, coverage: float = 0.9, counts: Any = None) -> np.ndarray:
        """Booleans like ``beliefs``. Each class is in the sets of that share of its members.

        Args:
            beliefs: Decoded beliefs.
            coverage: The share.
            counts: Each sample's number of modalities, for coverage to hold at each number too.
        """
        check_share(coverage, "coverage")
        kept, vouched = self.calibrated().sets(beliefs, coverage, counts)
        return kept | self._likely(beliefs, np.where(vouched, 0, coverage)[:, None])

    def _default_positives(self) -> list[int]:
        raise NotImplementedError

    def _likely(self, beliefs: np.ndarray, coverage: np.ndarray) -> np.ndarray:
        """The sets that reach each row's coverage if the probabilities are right; at 0, the favourites."""
        raise NotImplementedError
