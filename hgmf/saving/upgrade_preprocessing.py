"""The preprocessing of file format 1, in today's form."""

from typing import Any

from hypergraph.files.upgrade import upgrade_search_space

Tree = dict[str, Any]


def upgrade_preprocessing(tree: Tree, schema: Tree) -> Tree:
    """Maps the state of a ``Preprocessing``, given the schema that was saved beside it."""
    return tree | {"parts": [_upgrade_part(part, schema[part["name"]]) for part in tree["parts"]]}


def _upgrade_part(part: Tree, entry: Tree) -> Tree:
    fitted = {"columns": entry["columns"]} if part["kind"] == "table" else {}
    return part | {"space": upgrade_search_space(part["space"]), "fitted": part["fitted"] | fitted}
