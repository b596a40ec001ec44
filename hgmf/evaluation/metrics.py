"""A task's metrics, overall and by the modalities that samples have."""

from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.multimodal_data import MultimodalData
from hgmf.tasks import TASKS
from hgmf.tasks.scoring.scorer import Scorer, joined_names


def score(task: str, y: Any, beliefs: Any, sentiment: bool = False) -> dict[str, float]:
    """Computes every metric of a task. One that these samples leave undefined is NaN.

    Args:
        task: ``"multiclass"``, ``"multilabel"``, ``"regression"`` or ``"survival"``.
        y: The true labels, none missing.
        beliefs: Probabilities or outputs, a row per sample. For ``"multiclass"``, a frame whose columns are
            the classes; a true class that it lacks has probability 0. For ``"survival"``, the risk, then
            any survival probabilities in columns named by their times.
        sentiment: Whether to add Acc-2 and Acc-7 to a regression's metrics.

    Example:
        >>> beliefs = pd.DataFrame({"cat": [0.9, 0.6], "dog": [0.1, 0.4]})
        >>> score("multiclass", ["cat", "dog"], beliefs)["accuracy"]
        0.5
    """
    if not 0 < len(y) == len(beliefs):
        raise ValueError(f"cannot score {len(beliefs)} predictions against {len(y)} labels")
    if pd.isna(np.asarray(y)).any():
        raise ValueError("cannot score unlabelled samples: leave them out")
    y, beliefs = pd.DataFrame(y).squeeze(axis=1), pd.DataFrame(beliefs)
    scorer = scorer_type(task).of(y, beliefs.columns)
    scorer = scorer.with_sentiment() if sentiment else scorer
    return scorer.metrics(scorer.truth(y), scorer.forecast(beliefs))


def scorer_type(task: str) -> type[Scorer]:
    """The scorer of the task with this name."""
    if task not in TASKS:
        raise ValueError(f"task must be one of {tuple(TASKS)}, not {task!r}")
    return TASKS[task].scorer


def score_groups(
    scorer: Scorer, truth: np.ndarray, forecast: np.ndarray, data: MultimodalData
) -> list[dict[str, Any]]:
    """Scores all the samples together, then by their number of modalities, then by their pattern.

    Returns:
        For each group: ``by`` (``"overall"``, ``"count"`` or ``"pattern"``), ``group``, ``samples`` and the
        metrics.
    """
    groupings = {"overall": ["all"] * len(data), "count": data.present.sum(1), "pattern": patterns(data)}
    return [
        {"by": by, "group": str(group), "samples": len(rows)} | scorer.metrics(truth[rows], forecast[rows])
        for by, keys in groupings.items()
        for group, rows in pd.Series(range(len(data))).groupby(np.asarray(keys)).indices.items()
    ]


def patterns(data: MultimodalData) -> np.ndarray:
    """Each sample's modalities, with ``|`` between them."""
    return joined_names(data.present, data.names)
