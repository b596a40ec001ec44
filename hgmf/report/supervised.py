"""What the report on a classifier, a regressor or a survival model holds."""

from typing import Any

import numpy as np
import pandas as pd

from hgmf import plot
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import in_split, is_labelled
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.evaluation import Assessment, assess
from hgmf.explanation.focus import spread
from hgmf.explanation.review import STATUSES, Refitted, Review, known_labels
from hgmf.report.figures import figure_of, picture
from hgmf.report.listing import MAX_LISTED, choose, listing
from hgmf.report.opening import how_good, worries
from hgmf.report.reasons import reasons
from hgmf.tasks import Labels

SHOWN_ROWS = 15
MAX_WEIGHED = 1000
MAX_BLOCKS = 12
MARKER_ROWS = 30
COST_SHARE = 4  # of the model's batch size, which is smaller where a sample costs more


def supervised(model: HGMFEstimator, data: MultimodalData, assessment: Assessment | bool) -> dict[str, Any]:
    """The context of the template ``model.html``. See :func:`write_report` for the arguments."""
    y = known_labels(model, data)
    scored = _assess(model, data, y) if assessment is True else assessment or None
    review, affordable = Review(model, y, _refitted(scored)), max(model.model_.batch_rows // COST_SHARE, 16)
    listed = choose(review.order, review.status, min(MAX_LISTED, affordable))
    suspects = pd.DataFrame() if model.model_.reliability is None else model.suspect_cells()
    meanings = review.scorer.meanings
    return {
        "task": review.scorer.title,
        "taught": int(model.labelled_.sum()),
        "hidden": int((is_labelled(y) & ~model.labelled_).sum()),
        "opening": how_good(scored, meanings),
        "worries": [*worries(review, scored, suspects), *model.notes_],
        "assessed": {} if scored is None else scored.tables(),
        "protocol": [] if scored is None or scored.scores.empty else scored.notes,
        "meanings": meanings,
        **_errors(review, scored),
        "statuses": dict(zip(STATUSES, np.bincount(review.status, minlength=len(STATUSES)).tolist())),
        "review": review,
        "listing": listing(
            lambda rows: _table(review, data, rows), review.order, reasons(review, data, listed)
        ),
        "maps": {
            title: picture(plot.sample_map, review.points, colours, title)
            for title, colours in review.colours().items()
            if title != "doubt"
        },
        "suspects": suspects,
        **_reliance(model, data, min(MAX_WEIGHED, affordable)),
        **_workings(model, data),
    }


def _assess(model: HGMFEstimator, data: MultimodalData, y: Labels) -> Assessment | None:
    """Scores by the labels and groups that ``fit`` had, and test labels. Side text is not at hand."""
    if model.results_.truth is None or model.grounding is not None:
        return None
    unseen = pd.Series(~model.labelled_ & ~in_split(data, "test"), y.index)
    data = MultimodalData(data, y.mask(unseen, axis=0).set_axis(data.meta.index))
    return assess(model, data, n_jobs=1)


def _refitted(scored: Assessment | None) -> Refitted | None:
    if scored is None or not len(scored.rows):
        return None
    return Refitted(scored.rows, scored.beliefs.fillna(0).to_numpy(), scored.predictions.iloc[:, 0])


def _errors(review: Review, scored: Assessment | None) -> dict[str, Any]:
    """Charts of the samples that were scored, or else of all that have a label."""
    chosen = np.isin(review.known, review.known if scored is None or not len(scored.rows) else scored.rows)
    rows = review.known[chosen]
    charts = review.scorer.charts(review.truth[chosen], review.forecast[rows]) if len(rows) else []
    return {"charts": list(map(figure_of, charts)), "charted": len(rows)}


def _table(review: Review, data: MultimodalData, rows: np.ndarray) -> pd.DataFrame:
    table = review.table(rows).round({"doubt": 3})
    table.insert(0, "id", rows if data.ids is None else data.ids[rows])
    table.insert(4, "modalities", data.present[rows].sum(1))
    return table


def _reliance(model: HGMFEstimator, data: MultimodalData, count: int) -> dict[str, Any]:
    """Importances on samples drawn at random, and markers."""
    modalities = model.modality_importances(data, samples=count)
    digits = int(np.clip(-np.floor(np.log10(max(2 * modalities["error"].max(), 1e-9))), 0, 9))
    markers = None
    if model.task_.calibration is not None:
        markers = model.markers(data, top=SHOWN_ROWS).query("stability > 0.5")
        markers = markers.groupby("target").head(max(2, MARKER_ROWS // max(markers["target"].nunique(), 1)))
        markers = markers.head(2 * MARKER_ROWS).round(2).set_index(["target", "modality", "feature"])
        markers = markers.droplevel("target") if len(model.task_.names) == 1 else markers
    shown = modalities[["importance"]].round(digits) + 0.0
    shown["give or take"] = np.ceil(2 * modalities["error"] * 10**digits) / 10**digits
    shown["presence"] = modalities["presence"].round(digits) + 0.0
    features = model.feature_importances(data, samples=count).head(SHOWN_ROWS)
    return {
        "weighed": min(count, len(data)),
        "units": model.task_.units,
        "modality_importances": shown,
        "feature_importances": features.map(lambda value: float(f"{value:.2g}")),
        "markers": markers,
    }


def _workings(model: HGMFEstimator, data: MultimodalData) -> dict[str, Any]:
    graph, plots = model.graph_, {}
    if graph is not None and graph.lookup.classes and graph.label_agreement()["pairs"].any():
        plots["Label agreement by block"] = picture(plot.agreement, graph, MAX_BLOCKS)
    if model.weighting is not None:
        weights = model.modality_weights(data[spread(len(data), MAX_WEIGHED)])
        plots["Modality weights"] = picture(plot.modality_weights, weights, data.names)
    if history := [record for record in model.history_ if "validation_loss" in record]:
        plots["Training"] = picture(plot.training_curves, history, ["loss", "validation_loss"])
    findings = [] if graph is None else graph.diagnose()
    return {"plots": plots, "findings": findings, "settings": model.settings_}
