"""The scores of one fitted model, beside baselines, as plain data."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hgmf.evaluation.intervals import LEVEL
from hgmf.evaluation.text import as_text, recall_table, with_interval


@dataclass(repr=False)
class Assessment:
    """What :func:`assess` returns. Print it for a summary. If nothing could be scored, the frames are empty.

    Attributes:
        task: ``"multiclass"``, ``"multilabel"``, ``"regression"`` or ``"survival"``.
        metrics: The names of the task's metrics, the main one first.
        scored_on: ``"test"`` or ``"out-of-fold"``.
        notes: Sentences that name the protocol.
        verdicts: Sentences that say whether each lead is real, and which class is mostly missed.
        scores: A row for each ``method`` and ``group`` of samples, ``by`` ``"overall"``, ``"count"`` and
            ``"pattern"``. The overall rows have each metric's interval, as ``<metric>_low`` and ``_high``.
        gains: The model's ``gain`` ``over`` each baseline in each ``metric``, from ``low`` to ``high``.
        by_class: The ``samples``, ``recall``, ``precision`` and ``auprc`` of each ``method`` and ``class``.
        rows: The positions of the scored samples in the data.
        beliefs: Their probabilities or outputs, by id, from a fit that never had their labels.
        predictions: The same with their decisions and labels, as in ``predictions.csv``.
    """

    task: str
    metrics: tuple[str, ...]
    scored_on: str
    notes: list[str]
    verdicts: list[str] = field(default_factory=list)
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    gains: pd.DataFrame = field(default_factory=pd.DataFrame)
    by_class: pd.DataFrame = field(default_factory=pd.DataFrame)
    rows: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=int))
    beliefs: pd.DataFrame = field(default_factory=pd.DataFrame)
    predictions: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def headline(self) -> str:
        """The task's main metric."""
        return self.metrics[0]

    def tables(self) -> dict[str, pd.DataFrame]:
        """All metrics overall, recall by class, and the main metric by number of modalities, by title."""
        if self.scores.empty:
            return {}
        overall = self.scores[self.scores["by"] == "overall"].set_index("method")
        shown = {
            name: with_interval(overall[name], overall[f"{name}_low"], overall[f"{name}_high"])
            for name in self.metrics
        }
        title = f"Scores on {self.scored_on} samples (transductive), with {LEVEL:.0%} intervals"
        tables = {title: pd.DataFrame(shown, overall.index.tolist()).T.rename_axis("metric")}
        tables |= recall_table(self.by_class)
        counts = self.scores[self.scores["by"] == "count"].astype({"group": int})
        wide = counts.pivot(index=["group", "samples"], columns="method", values=self.headline)
        wide = wide[overall.index].rename_axis(index=["modalities", "samples"], columns=None)
        return tables | {f"{self.headline} by number of modalities present": wide.reset_index("samples")}

    def __repr__(self) -> str:
        tables = {title: table.reset_index() for title, table in self.tables().items()}
        return as_text(self.notes, tables, self.verdicts)
