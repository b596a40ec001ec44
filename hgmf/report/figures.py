"""The report's plots, as SVG to embed. Their text stays text, so the browser's fonts show any script."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import singledispatch
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from hgmf import plot
from hgmf.tasks.scoring.charts import Chart, Counts, Curves, Residuals

DPI = 130
STYLE = ["default", {"svg.fonttype": "none"}]  # A user's own might send names to LaTeX.


def picture(draw: Callable[..., Axes], *arguments: Any) -> str:
    """The address of a plot, which holds the plot itself."""
    file = io.BytesIO()
    with plt.ioff(), plt.style.context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure: Any = draw(*arguments).figure
        try:
            figure.savefig(file, format="svg", dpi=DPI, metadata={"Date": None})
        finally:
            plt.close(figure)
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"


@singledispatch
def figure_of(chart: Chart) -> dict[str, Any]:
    """A chart as the template shows it."""
    return {"title": chart.title, "caption": chart.caption, "table": chart.table}


@figure_of.register
def _counts(chart: Counts) -> dict[str, Any]:
    return {"title": chart.title, "caption": chart.caption, "matrix": chart.table}


@figure_of.register
def _residuals(chart: Residuals) -> dict[str, Any]:
    return figure_of.dispatch(Chart)(chart) | {
        "image": picture(plot.residuals, chart.prediction, chart.residual)
    }


@figure_of.register
def _curves(chart: Curves) -> dict[str, Any]:
    return figure_of.dispatch(Chart)(chart) | {"image": picture(plot.survival_curves, chart.curves)}
