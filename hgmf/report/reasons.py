"""Why each listed sample got its prediction. Many are explained at once, a little more coarsely."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from hgmf.data.multimodal_data import MultimodalData
from hgmf.explanation.account import modality_rows
from hgmf.explanation.cases import Cases
from hgmf.explanation.explainable import BATCH_CASES
from hgmf.explanation.features import attribute, leading_features
from hgmf.explanation.focus import Focus
from hgmf.explanation.neighbours import neighbour_tables
from hgmf.explanation.presence import Presence
from hgmf.explanation.review import Review
from hgmf.explanation.shapley import modality_shares
from hgmf.report.listing import detail

EXACT_MODALITIES, ORDER_PAIRS, STEPS = 3, 2, 4
SHOWN = 6
NEIGHBOUR_COLUMNS = ["id", "near in", "label", "prediction", "attention"]


@torch.no_grad()
def reasons(review: Review, data: MultimodalData, rows: np.ndarray) -> dict[int, Any]:
    """The details of some rows, each for the prediction that the table shows."""
    estimator, details = review.estimator, {}
    task, schema, presence = estimator.task_, estimator.schema_, Presence(estimator)
    for some in np.array_split(rows, -(-len(rows) // BATCH_CASES)):
        cases, focus = (
            Cases.given(estimator.model_, data[some], some),
            Focus.on(task, review.beliefs[some], None),
        )
        nodes = cases.encoding()
        scores = torch.stack([cases.scores(nodes, cases.edges), cases.alone(nodes)]).cpu()
        end = focus(scores - scores[0] + task.scores_of(estimator.results_.beliefs[some])).numpy()
        shares = modality_shares(cases, focus, presence, end, EXACT_MODALITIES, ORDER_PAIRS)
        found = attribute(cases, focus, schema, STEPS)
        neighbours = _neighbours(review, neighbour_tables(cases, nodes, task, review.beliefs, focus.channels))
        for case, row in enumerate(some):
            modalities = []
            for name, _, own, near, measured in modality_rows(cases, shares, case):
                modalities += [(name, own + near)] * bool(own + near)
                has = (
                    "having"
                    if data.modalities.get(name) and data.modalities[name].present[row]
                    else "lacking"
                )
                modalities += [(f"{has} {name} at all", measured)] * bool(measured)
            features = [(*f[:3], f[4]) for f in leading_features(cases, found, schema, case, SHOWN)]
            details[int(row)] = detail(
                _summary(review, row, focus.channels[case]),
                ("Modalities", ["modality", "contribution"], modalities[: 2 * SHOWN]),
                ("Leading features", ["modality", "feature", "value", "contribution"], features),
                ("Neighbours that get most attention", NEIGHBOUR_COLUMNS, neighbours[case]),
            )
    return details


def _summary(review: Review, row: int, channel: int) -> str:
    task = review.estimator.task_
    named = task.continuous and len(task.names) == 1
    text = f"Contributions are in {task.units}" + ("." if named else f", for {task.names[channel]}.")
    if review.estimator.results_.labelled[row]:
        text += " They come from the final model, which has seen this label"
        text += ", as has the prediction above." if review.in_view[row] else "; the prediction above has not."
    return text


def _neighbours(review: Review, tables: list[pd.DataFrame]) -> list[list[tuple]]:
    """For each case, the ``NEIGHBOUR_COLUMNS`` of its first neighbours. Only labels that ``fit`` saw show."""
    graph, tables = review.estimator.model_.graph, [table.head(SHOWN) for table in tables]
    edges = pd.concat(tables)
    if graph is None or edges.empty:
        return [[] for _ in tables]
    nodes = graph.lookup.ids.get_indexer(edges.index)
    shown = review.table(nodes)
    labels = shown["label"].where(review.estimator.results_.labelled[nodes])
    rows = zip(edges.index.astype(str), edges["block"], labels, shown["prediction"], edges["attention"])
    return [[next(rows) for _ in range(len(table))] for table in tables]
