"""What the formats that hold named arrays have in common."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.limits import MAX_MODALITIES, check_limit
from hgmf.data.options import Options, check_patterns, matching
from hgmf.data.readers.roles import LABEL_NAMES, META_ROLES, find_column

_LABEL_VARIABLES = ("y", *LABEL_NAMES, "gt", "gnd", "truth", "truelabel", "groundtruth")


def label_variables(variables: Mapping[str, Any], options: Options) -> list[str]:
    """Return the variables that hold the labels, having checked that those the user named exist."""
    asked = [*options.label, *options.text, *(getattr(options, role) for role in ("id", *META_ROLES))]
    check_patterns("variable", filter(None, asked), list(variables), options)
    if options.label:
        return [name for name in options.label if name in variables]
    return list(filter(None, [find_column(variables, _LABEL_VARIABLES)]))


def targets(variables: Mapping[str, np.ndarray], names: list[str]) -> Any:
    """Return the labels in the named variables: None, one array, or a frame of several."""
    if len(names) > 1:
        return pd.DataFrame({name: np.ravel(variables[name]) for name in names})
    return variables[names[0]] if names else None


def wanted(views: dict[str, Any], options: Options) -> dict[str, Any]:
    """Drop the modalities that the user ignores."""
    if options.modalities:
        raise ValueError("the modalities option groups a table's columns; use ignore to leave modalities out")
    check_patterns("modality", options.ignore, list(views), options)
    ignored = matching(views, options.ignore)
    check_limit(len(views) - len(ignored), MAX_MODALITIES, "modalities")
    return {name: view for name, view in views.items() if name not in ignored}
