"""What a task wants shown of its errors, as plain data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Chart:
    """A title, a sentence on how to read the chart, and a table to go with it."""

    title: str
    caption: str
    table: pd.DataFrame | None = None


@dataclass(frozen=True, kw_only=True)
class Counts(Chart):
    """A table whose cells are shaded by their share of the row."""


@dataclass(frozen=True, kw_only=True)
class Residuals(Chart):
    """Errors against predictions."""

    prediction: np.ndarray
    residual: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Curves(Chart):
    """Step curves by name: each a frame by time of ``survival`` and its band, ``low`` to ``high``."""

    curves: dict[str, pd.DataFrame]
