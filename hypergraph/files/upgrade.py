"""Graphs of file format 1, in today's form."""

from typing import Any

import numpy as np


def upgrade_graph(tree: dict[str, Any]) -> dict[str, Any]:
    """Maps the state of a ``HypernodeGraph``."""
    search = tree["search"]
    if search:
        spaces = {name: upgrade_search_space(space) for name, space in search["features"]["spaces"].items()}
        search = search | {"groups": None, "features": search["features"] | {"spaces": spaces}}
    return tree | {"search": search, "links": {}}


def upgrade_search_space(tree: dict[str, Any]) -> dict[str, Any]:
    """Maps the state of a ``SearchSpace``. In format 1, counts kept no measure of a row's size."""
    added = {"size_mean": np.zeros(0), "size_scale": np.zeros(0)} if tree["counts"] else {"tail": 2.0}
    return tree | {"columns": tree["columns"] | added, "tolerance": 1e-4}
