"""The templates of explanations and reports. Everything that they show is escaped."""

from functools import cache
from numbers import Integral, Real
from typing import Any

import jinja2
import pandas as pd


def render(template: str, **context: Any) -> str:
    """Fills one of the files in ``templates``."""
    return _environment().get_template(template).render(context)


def cell(value: Any) -> str:
    """A value as a table shows it: three significant digits or more, and nothing for NaN.

    Example:
        >>> [cell(value) for value in (0.12345, 1234.5, 2e-7, 7, None, "a")]
        ['0.123', '1,234', '2e-07', '7', '', 'a']
    """
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, Integral) or not isinstance(value, Real):
        return str(value)
    return f"{value:,.0f}" if abs(float(value)) >= 100 else f"{value:.3g}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hgmf.explanation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = cell
    return environment
