"""Putting one sample's explanation together."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch

from hgmf.data.schema import Schema, name_some
from hgmf.explanation.cases import Cases
from hgmf.explanation.explanation import Explanation
from hgmf.explanation.features import attribute, column_names, given_values, needs_data
from hgmf.explanation.focus import Focus, scores_of, typical_scores
from hgmf.explanation.neighbours import neighbour_table, no_neighbours
from hgmf.explanation.shapley import modality_shares

if TYPE_CHECKING:
    from hgmf.explanation.explainable import Explainable

EXACT_MODALITIES = 6
ORDER_PAIRS = 8
STEPS = 16
MODALITY_COLUMNS = ["contribution", "own", "neighbours"]
FEATURE_COLUMNS = ["modality", "feature", "value", "standardised", "contribution"]


@torch.no_grad()
def account(
    estimator: "Explainable", sample: Any, case: Cases | None, row: int, target: Any, top: int
) -> Explanation:
    """Explains one sample.

    Args:
        estimator: The fitted estimator.
        sample: What to call the sample.
        case: The sample; ``None`` if nothing is known of it but its row.
        row: Its row among the samples given to ``fit``, or -1 if it is not one of them.
        target: The class, label or output to explain, if not the default.
        top: The number of features to list.
    """
    task, stored = estimator.task_, estimator.results_.beliefs
    scores = torch.zeros(2, 1, len(task.names), dtype=torch.float64)  # with and without neighbours
    if case is not None:
        encoding = case.encoding()
        scores[0], scores[1] = (
            case.scores(encoding, case.edges),
            case.alone(encoding),
        )
    if row >= 0:  # What is explained is the prediction that `fit` made.
        scores += scores_of(task, stored[[row]]) - scores[0]
    beliefs = pd.DataFrame(task.decode(scores[:, 0]).T, task.names, ["with_graph", "without_graph"])
    belief = beliefs["with_graph"]
    focus = Focus.on(task, belief.to_numpy()[None], target)
    channel = focus.channels[0]
    start, end = focus(typical_scores(task, stored)).numpy(), focus(scores).numpy()
    if row >= 0 and not np.isnan(estimator.results_.held_out[row]).any():
        beliefs["held_out"] = estimator.results_.held_out[row]

    modalities = pd.DataFrame(columns=MODALITY_COLUMNS, index=pd.Index([], name="modality"), dtype=float)
    features = pd.DataFrame(columns=FEATURE_COLUMNS)
    if case is not None and case.values is not None and case.present.any():
        modalities = _modalities(case, focus, start, end)
        features = _features(case, focus, estimator.schema_, top)
    labels = belief.index.tolist()
    predictions = {
        "multiclass": labels[belief.argmax()],
        "multilabel": belief.index[belief > 0.5].tolist(),
        "regression": float(belief.iloc[channel]),
    }
    return Explanation(
        sample,
        task.kind,
        predictions[task.kind],
        labels[channel],
        beliefs,
        baseline=start.item(),
        score=end[0].item(),
        graph_shift=(end[0] - end[1]).item(),
        modalities=modalities,
        features=features.set_index(["modality", "feature"]),
        neighbours=no_neighbours()
        if case is None
        else neighbour_table(case, encoding, task, stored, channel),
        notes=_notes(case, row, row >= 0 and estimator.results_.labelled[row], beliefs.iloc[channel]),
    )


def _modalities(case: Cases, focus: Focus, start: np.ndarray, end: np.ndarray) -> pd.DataFrame:
    whole, own = modality_shares(case, focus, start, end, EXACT_MODALITIES, ORDER_PAIRS)[:, 0]
    names = pd.Index(case.model.preprocessing.names, name="modality")
    table = pd.DataFrame(np.column_stack([whole, own, whole - own]), names, MODALITY_COLUMNS)
    return table[case.present[0].cpu().numpy()].sort_values("contribution", key=np.abs, ascending=False)


def _features(case: Cases, focus: Focus, schema: Schema, top: int) -> pd.DataFrame:
    rows: list[tuple] = []
    for name, found in attribute(case, focus, schema, STEPS).items():
        contribution = found.contribution[0]
        leading = np.argsort(-np.abs(contribution), kind="stable")[:top]
        leading = leading[np.abs(contribution[leading]) > 1e-7]
        columns = found.columns[leading]
        values = [np.nan] * top if case.data is None else given_values(case.data.modalities[name], columns)
        names = column_names(schema[name], columns)
        rows += zip([name] * top, names, values, found.standardised[0, leading], contribution[leading])
    return pd.DataFrame(sorted(rows, key=lambda row: -abs(row[-1]))[:top], columns=FEATURE_COLUMNS)


def _notes(case: Cases | None, row: int, labelled: bool, belief: pd.Series) -> list[str]:
    notes = []
    if case is None or case.values is None:
        notes.append("For modalities and features, pass the data as well: explain(sample, X).")
    elif lost := needs_data(case):
        notes.append(f"For the features of {name_some(lost)}, pass the data as well: explain(sample, X).")
    seen = f"This is row {row} of the data given to fit, and the model has seen its label."
    if "held_out" in belief:
        notes.append(
            f"{seen} With that label hidden, it gave {belief['held_out']:.3g} in place of"
            f" {belief['with_graph']:.3g}."
        )
    elif labelled:
        notes.append(seen)
    return notes
