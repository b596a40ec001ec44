"""The templates of explanations and reports. Everything that they show is escaped."""

from functools import cache
from numbers import Integral, Real
from typing import Any

import jinja2
import pandas as pd

from hypergraph.palette import shorten


def render(package: str, template: str, **context: Any) -> str:
    """Fills one of the files in a package's ``templates``, which may import this package's."""
    return _environment(package).get_template(template).render(context)


def cell(value: Any) -> str:
    """A value as a table shows it: two decimals, or below 1 three digits, and nothing for NaN.

    Example:
        >>> [cell(value) for value in (0.12345, 1234.5, 2e-7, 7, None, "a")]
        ['0.123', '1,234.5', '2e-07', '7', '', 'a']
    """
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, Integral) or not isinstance(value, Real):
        return str(value)
    if 1 <= abs(float(value)) < 1e15:
        return f"{value:,.2f}".rstrip("0").rstrip(".")
    return f"{value:.3g}"


def probability(value: float) -> str:
    """The same, but never rounded up to certainty."""
    return "over 0.999" if cell(value) == "1" else cell(value)


@cache
def _environment(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, "hgmf.explanation")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": cell, "shorten": shorten}
    return environment
