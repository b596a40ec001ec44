"""The report on a fitted model: one HTML file that works offline."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.summary import Summary, summarize
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.explanation import importance
from hgmf.explanation.cases import Cases
from hgmf.explanation.explanation import SHOWN_NEIGHBOURS
from hgmf.explanation.figures import report_plots
from hgmf.explanation.html import render
from hypergraph.files.atomic import atomic_path

SHOWN_ROWS = 15
LABEL_COLUMNS = 4
# Shares of the encoder's batch size, which is smaller where a sample costs more.
DRAWN, MAX_DRAWN = 1 / 2, 600
WEIGHED, MAX_WEIGHED = 1 / 8, 96


def write_report(
    model: HGMFEstimator,
    data: Any,
    path: str | os.PathLike[str],
    scores: Mapping[str, Any] | None = None,
    notes: Sequence[str] = (),
) -> None:
    """Writes the data, its patterns, scores, plots, importances and example explanations, atomically.

    Args:
        model: The fitted estimator.
        data: The samples that it was fitted on, in the same order.
        path: The file to write.
        scores: Frames, Series or dicts to show first, by title.
        notes: Sentences to show under them, such as how far the scores can be trusted.
    """
    data = model.match(data)
    named = data.ids is not None and model.ids_ is not None
    if len(data) != len(model.results_.beliefs) or (named and not model.ids_.equals(data.ids)):  # type: ignore[union-attr]
        raise ValueError("a report needs the samples that the model was fitted on, in the same order")
    summary, graph = summarize(data), model.graph_
    shuffled, unseen = np.random.default_rng(0).permutation(len(data)), ~model.labelled_
    batch = model.model_.batch_rows
    drawn = shuffled[: min(int(DRAWN * batch), MAX_DRAWN)]
    weighed = shuffled[np.argsort(~unseen[shuffled], kind="stable")][: min(int(WEIGHED * batch), MAX_WEIGHED)]
    cases = [Cases.given(model.model_, data[weighed], weighed)]
    examples = _examples(model, np.flatnonzero(unseen) if unseen.any() else np.arange(len(data)))
    modalities = pd.DataFrame.from_dict(summary.modalities, orient="index")
    page = render(
        "report.html",
        summary=summary,
        kind=model.task_.kind,
        absent=1 - data.present.mean(),
        scores={title: _frame(title, table) for title, table in (scores or {}).items()},
        notes=[notes] if isinstance(notes, str) else notes,
        modalities=modalities.mask(modalities == "").rename_axis("modality"),
        counts=_counts(summary),
        patterns=_column(summary.patterns, "samples").rename_axis("pattern").head(SHOWN_ROWS),
        findings=[] if graph is None else graph.diagnose(),
        settings=_column({name: repr(value) for name, value in model.settings_.items()}, "value"),
        plots=report_plots(model, Cases.given(model.model_, data[drawn], drawn), drawn),
        sampled=len(weighed),
        importances={
            "Modalities": importance.of_modalities(model, cases, None),
            "Leading features": importance.of_features(model, cases, None).head(SHOWN_ROWS),
        },
        examples={
            title: model.explain(row if data.ids is None else data.ids[row], data)
            for row, title in examples.items()
        },
        shown=SHOWN_NEIGHBOURS,
    )
    with atomic_path(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _examples(model: HGMFEstimator, rows: np.ndarray) -> dict[int, str]:
    """Picks the two extremes among some rows, and titles them."""
    beliefs = model.results_.beliefs[rows]
    if model.task_.kind == "regression":
        rank, titles = beliefs[:, 0], ("The highest prediction", "The lowest prediction")
    else:
        rank = beliefs.max(1) if model.task_.kind == "multiclass" else np.abs(beliefs - 0.5).mean(1)
        titles = "The surest prediction", "The least sure prediction"
    return dict(zip(rows[[rank.argmax(), rank.argmin()]].tolist(), titles))


def _counts(summary: Summary) -> dict[str, pd.DataFrame]:
    """The first labels' classes or ranges, and the splits, groups and domains."""
    labels = {f"Label: {name}": values for name, values in list(summary.labels.items())[:LABEL_COLUMNS]}
    tables = {}
    for title, values in (labels | {role.capitalize(): c for role, c in summary.meta.items()}).items():
        counted = all(isinstance(value, int) for value in values.values())
        cut = f" (first {SHOWN_ROWS} of {len(values):,})" if len(values) > SHOWN_ROWS else ""
        tables[title + cut] = _column(values, "samples" if counted else "value").head(SHOWN_ROWS)
    return tables


def _frame(title: str, table: Any) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame | pd.Series | Mapping):
        raise ValueError(f"scores[{title!r}] must be a DataFrame, a Series or a dict, not {table!r}")
    return table if isinstance(table, pd.DataFrame) else _column(table, "value")


def _column(values: Mapping[str, Any], name: str) -> pd.DataFrame:
    return pd.Series(values).to_frame(name)
