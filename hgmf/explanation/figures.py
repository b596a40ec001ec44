"""The report's plots, as PNG text to embed."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes

from hgmf.explanation.cases import Cases
from hypergraph import plot

if TYPE_CHECKING:
    from hgmf.estimators.estimator import HGMFEstimator

DPI = 96
MAX_PATTERNS = 64
MAX_BLOCKS = 12


def report_plots(estimator: "HGMFEstimator", cases: Cases, rows: Any) -> dict[str, dict[str, str]]:
    """Returns the plots that suit a model, by section and title.

    Args:
        estimator: The fitted estimator.
        cases: The samples whose embeddings are drawn.
        rows: Their rows among those given to ``fit``.
    """
    graph, plots = estimator.graph_, {}
    model: dict[str, str] = {}
    if graph is not None:
        plots["patterns"] = {"Samples per pattern": _png(plot.patterns, graph, MAX_PATTERNS)}
        if graph.lookup.classes and graph.label_agreement()["pairs"].any():
            model["Label agreement by block"] = _png(plot.agreement, graph, MAX_BLOCKS)
    encoding = cases.encoding()
    embeddings = estimator.model_.core(encoding, graph, cases.edges)[1].detach().cpu()
    if estimator.task_.kind == "multiclass":
        model["Embeddings by predicted class"] = _png(
            _by_prediction, embeddings, estimator.transduction_[rows]
        )
    else:
        present, names = cases.present.cpu(), list(estimator.schema_)
        model["Embeddings by pattern"] = _png(plot.embeddings_by_pattern, embeddings, present, names)
    if encoding.reliability is not None:
        weights = (encoding.reliability * cases.present).cpu()
        model["Modality weights"] = _png(plot.modality_weights, weights, list(estimator.schema_))
    if history := [record for record in estimator.history_ if "validation_loss" in record]:
        model["Training"] = _png(plot.training_curves, history, ["loss", "validation_loss"])
    return plots | {"model": model}


def _by_prediction(embeddings: Any, predictions: Any) -> Axes:
    ax = plot.embeddings(embeddings, pd.Series(predictions))
    ax.set_title(f"Embeddings of {len(predictions):,} samples, by predicted class", loc="left", fontsize=11)
    return ax


def _png(draw: Callable[..., Axes], *arguments: Any) -> str:
    """Draws with matplotlib's defaults, since a user's own might send names to LaTeX."""
    file = io.BytesIO()
    with plt.ioff(), plt.style.context("default"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # The tables show such names in full.
        figure: Any = draw(*arguments).figure
        try:
            figure.savefig(file, format="png", dpi=DPI)
        finally:
            plt.close(figure)
    return base64.b64encode(file.getvalue()).decode()
