"""The scores of one fitted model, beside baselines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import in_split, is_labelled
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.evaluation.baseline import Baseline
from hgmf.evaluation.choices import BASELINES, PROTOCOLS
from hgmf.evaluation.metrics import HEADLINE, score_groups
from hgmf.evaluation.problem import labels_for
from hgmf.evaluation.text import as_text
from hgmf.tasks import Labels

BASELINE_FOLDS = 5
_HELD_OUT = (
    "Each was scored with its own label hidden. But training used these same samples to tune the graph"
    " layers' few weights and to stop, so the scores lean high: hgmf evaluate gives independent ones."
)
_BASELINE_FOLDS = "The baselines are cross-validated on the same samples, in folds of their own."
_GROUPS = "Samples of one group were not kept together, which may flatter every score."


@dataclass
class Assessment:
    """What :func:`assess` returns. Print it for a summary.

    Attributes:
        task: ``"multiclass"``, ``"multilabel"`` or ``"regression"``.
        scored_on: ``"test"`` or ``"held-out"``.
        notes: Sentences that name the protocol, and say how far the scores can be trusted.
        scores: A row for each method and group of samples; empty if no sample could be scored.
    """

    task: str
    scored_on: str
    notes: list[str]
    scores: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        """All metrics overall, and the task's main one by number of modalities, each under its title."""
        if self.scores.empty:
            return {}
        metric, by = HEADLINE[self.task], self.scores["by"]
        overall = self.scores[by == "overall"].drop(columns=["by", "group"]).set_index("method")
        counts = self.scores[by == "count"].astype({"group": int}).rename(columns={"group": "modalities"})
        wide = counts.pivot(index=["modalities", "samples"], columns="method", values=metric)[overall.index]
        return {
            f"Scores on {self.scored_on} samples (transductive)": overall,
            f"{metric} by number of modalities present": wide.rename_axis(columns=None).reset_index(
                "samples"
            ),
        }

    def __str__(self) -> str:
        return as_text(self.notes, {title: table.reset_index() for title, table in self.tables().items()})


def assess(
    model: HGMFEstimator, data: MultimodalData, baselines: Sequence[str] = BASELINES[:1]
) -> Assessment:
    """Scores a model on the data that it was fitted on with ``model.fit(data)``.

    If the data's test split has labels, those are scored, and otherwise the model's ``held_out_``.

    Args:
        model: The fitted model.
        data: That data, labels and all.
        baselines: Names of :class:`Baseline` models, which get the same samples and labels.
    """
    if len(data) != len(model.results_.beliefs):
        raise ValueError(
            f"the model was fitted on {len(model.results_.beliefs)} samples, not these {len(data)}"
        )
    task, y = labels_for(model, data)
    known = is_labelled(y)
    scored = known & in_split(data, "test")
    notes = [f"Protocol: transductive; {PROTOCOLS['transductive']}."]
    if scored.any():
        scored_on, beliefs, folds = "test", model.results_.beliefs, 1
    else:
        scored_on, beliefs = "held-out", model.results_.held_out
        scored = ~np.isnan(beliefs).any(1)
        folds = 1 if 2 * scored.sum() <= known.sum() else BASELINE_FOLDS
        notes += [f"There are no test labels, so these are held-out training samples. {_HELD_OUT}"]
        notes += [_BASELINE_FOLDS] * (bool(baselines) and folds > 1) + [_GROUPS] * ("group" in data.meta)
    if not scored.any():
        return Assessment(
            task, scored_on, ["No labelled sample was held out, so there are no scores."], pd.DataFrame()
        )

    methods = {"hgmf": pd.DataFrame(beliefs[scored], columns=model.task_.names)}
    for name in baselines:
        baseline = Baseline(name, task, model.modalities, model.seed_)
        methods[f"{name} baseline"] = _out_of_fold(baseline, data, y, np.flatnonzero(scored), folds)
    present = pd.DataFrame(data.present[scored], columns=data.names)
    records = [
        {"method": method} | record
        for method, predicted in methods.items()
        for record in score_groups(task, y[scored], predicted, present)
    ]
    return Assessment(task, scored_on, notes, pd.DataFrame(records))


def _out_of_fold(
    baseline: Baseline, data: MultimodalData, y: Labels, rows: np.ndarray, folds: int
) -> pd.DataFrame:
    """Predicts ``rows``, a fold at a time, with that fold's labels hidden."""
    dealt = np.random.default_rng(baseline.random_state).permutation(rows)
    if baseline.task == "multiclass":
        dealt = dealt[y.iloc[dealt].factorize(sort=True)[0].argsort(kind="stable")]
    parts = []
    for fold in (dealt[start::folds] for start in range(min(folds, len(rows)))):
        hidden = pd.Series(np.isin(np.arange(len(y)), fold), index=y.index)
        parts.append(baseline.fit(data, y.mask(hidden, axis=0)).predict_beliefs(data[fold]).set_axis(fold))
    return pd.concat(parts).fillna(0).loc[rows]
