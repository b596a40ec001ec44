"""Models of file format 1, in today's form."""

from typing import Any

from hgmf.saving.upgrade_preprocessing import upgrade_preprocessing
from hypergraph.files.upgrade import upgrade_graph


def upgrade(tree: dict[str, Any]) -> dict[str, Any]:
    """Maps the tree of a format 1 model file to that of format 2."""
    model = tree["model"]
    graph = model["graph"] and upgrade_graph(model["graph"])
    preprocessing = upgrade_preprocessing(model["preprocessing"], tree["fitted"]["schema_"])
    return tree | {"model": model | {"preprocessing": preprocessing, "graph": graph}}
