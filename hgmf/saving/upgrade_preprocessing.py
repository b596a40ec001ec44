"""The preprocessing of file format 1, in today's form."""

from typing import Any

from hypergraph.files.upgrade import upgrade_search_space


def upgrade_preprocessing(tree: dict[str, Any]) -> dict[str, Any]:
    """Maps the state of a ``Preprocessing``."""
    return tree | {"parts": [part | {"space": upgrade_search_space(part["space"])} for part in tree["parts"]]}
