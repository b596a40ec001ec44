"""The report on a fitted model: one HTML file that works offline."""

import base64
import hashlib
import os
import warnings
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import pandas as pd

from hgmf import plot
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.summary import Summary, summarize
from hgmf.estimators.clusterer import HGMFClusterer
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.evaluation import Assessment
from hgmf.explanation.explainable import same_samples
from hgmf.explanation.html import render
from hgmf.report.clusters import clustered
from hgmf.report.figures import picture
from hgmf.report.opening import sentence
from hgmf.report.supervised import SHOWN_ROWS, supervised
from hypergraph.files.atomic import atomic_path

LABEL_COLUMNS = 4
MAX_PATTERNS = 64


def write_report(
    model: HGMFEstimator | HGMFClusterer,
    data: Any,
    path: str | os.PathLike[str],
    scores: Mapping[str, Any] | None = None,
    notes: Sequence[str] = (),
    *,
    assessment: Assessment | bool | None = None,
) -> None:
    """Writes how good a model is, where it errs, its samples with their reasons, and its data, atomically.

    Args:
        model: The fitted estimator or clusterer.
        data: The samples that it was fitted on, in the same order.
        path: The file to write.
        scores: Your own frames, Series or dicts to show, by title.
        notes: Sentences to show in the summary, such as how far the scores can be trusted.
        assessment: What :func:`hgmf.evaluation.assess` returned, or whether to call it, which may refit the
            model five times. By default it is called unless there are ``scores``.
    """
    tables = {title: _frame(title, table) for title, table in (scores or {}).items()}
    data = data.match(model.schema_) if isinstance(data, MultimodalData) else model.match(data)
    same_samples(data, model.ids_, len(model.beliefs_))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # The fit has given them, and the page repeats them.
        if isinstance(model, HGMFClusterer):
            template, context = "clusters.html", clustered(model, data)
        else:
            wanted = scores is None if assessment is None else assessment
            template, context = "model.html", supervised(model, data, wanted)
    script = files("hgmf.report").joinpath("templates", "samples.js").read_text(encoding="utf-8")
    context["worries"] = list(dict.fromkeys(map(sentence, context["worries"])))
    page = render(
        "hgmf.report",
        template,
        scores=tables,
        notes=[notes] if isinstance(notes, str) else notes,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        shown=SHOWN_ROWS,
        **_data(data, model.graph_),
        **context,
    )
    with atomic_path(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _data(data: MultimodalData, graph: Any) -> dict[str, Any]:
    summary = summarize(data)
    modalities = pd.DataFrame.from_dict(summary.modalities, orient="index")
    return {
        "summary": summary,
        "absent": 1 - data.present.mean(),
        "modalities": modalities.mask(modalities == "").rename_axis("modality"),
        "counts": _counts(summary),
        "patterns": _column(summary.patterns, "samples").rename_axis("pattern").head(SHOWN_ROWS),
        "pattern_plot": None if graph is None else picture(plot.patterns, graph, MAX_PATTERNS),
    }


def _counts(summary: Summary) -> dict[str, pd.DataFrame]:
    """The first labels' classes or ranges, the splits, groups and domains, and the links."""
    labels = {f"Label: {name}": values for name, values in list(summary.labels.items())[:LABEL_COLUMNS]}
    tables = {"Links": _column(summary.links, "links")} if summary.links else {}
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
