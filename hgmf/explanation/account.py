"""Putting one sample's explanation together."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from hgmf.data.schema import name_some
from hgmf.explanation.cases import Cases
from hgmf.explanation.explanation import Explanation
from hgmf.explanation.features import FEATURE_COLUMNS, attribute, leading_features, needs_data
from hgmf.explanation.fitted import Fitted
from hgmf.explanation.focus import Focus
from hgmf.explanation.neighbours import neighbour_tables, no_neighbours
from hgmf.explanation.presence import Presence
from hgmf.explanation.shapley import LINKS, Shares, modality_shares

EXACT_MODALITIES = 6
ORDER_PAIRS = 8
STEPS = 16
MODALITY_COLUMNS = ["contribution", *Shares._fields]


@torch.no_grad()
def account(
    estimator: Fitted, sample: Any, case: Cases | None, row: int, target: Any, top: int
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
    task, stored, presence = estimator.task_, estimator.results_.beliefs, Presence(estimator)
    scores = torch.zeros(2, 1, len(task.names), dtype=torch.float64)  # with and without neighbours
    if case is not None:
        encoding = case.encoding()
        scores[0], scores[1] = (
            case.scores(encoding, case.edges),
            case.alone(encoding),
        )
    if row >= 0:  # What is explained is the prediction that `fit` made.
        scores += task.scores_of(stored[[row]]) - scores[0]
    beliefs = pd.DataFrame(task.decode(scores[:, 0]).T, task.names, ["with_graph", "without_graph"])
    belief = beliefs["with_graph"].to_numpy()
    focus = Focus.on(task, belief[None], target)
    channel, end = focus.channels[0], focus(scores).numpy()
    if row >= 0 and not np.isnan(estimator.results_.held_out[row]).any():
        beliefs["held_out"] = estimator.results_.held_out[row]

    modalities = pd.DataFrame(columns=MODALITY_COLUMNS, index=pd.Index([], name="modality"), dtype=float)
    features = []
    if case is not None and case.values is not None:
        shares = modality_shares(case, focus, presence, end, EXACT_MODALITIES, ORDER_PAIRS)
        rows = modality_rows(case, shares, 0)
        modalities = pd.DataFrame(rows, columns=["modality", *MODALITY_COLUMNS]).set_index("modality")
        found = attribute(case, focus, estimator.schema_, STEPS)
        features = leading_features(case, found, estimator.schema_, 0, top)
    return Explanation(
        sample,
        task.kind,
        task.answer(belief, channel),
        task.names.tolist()[channel],
        beliefs,
        baseline=focus(presence.levels[0]).item(),
        score=end[0].item(),
        graph_shift=(end[0] - end[1]).item(),
        modalities=modalities,
        features=pd.DataFrame(features, columns=FEATURE_COLUMNS).set_index(["modality", "feature"]),
        neighbours=no_neighbours()
        if case is None
        else neighbour_tables(case, encoding, task, stored, focus.channels)[0],
        notes=_notes(case, row, row >= 0 and estimator.results_.labelled[row], beliefs.iloc[channel]),
        units=task.units,
        continuous=task.continuous,
    )


def modality_rows(cases: Cases, shares: Shares, case: int) -> list[tuple]:
    """One case's modalities with their ``MODALITY_COLUMNS``, greatest first; absent ones if they count."""
    names, has = [*cases.model.preprocessing.names, LINKS], [*cases.present[case].tolist(), False]
    parts = np.column_stack([part[case] for part in shares]).tolist()
    rows = [(name, sum(own), *own) for name, own, present in zip(names, parts, has) if present or any(own)]
    return sorted(rows, key=lambda row: -abs(row[1]))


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
