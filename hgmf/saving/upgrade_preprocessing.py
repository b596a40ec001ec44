"""The preprocessing of file format 1, in today's form."""

import re
from typing import Any

import numpy as np

from hypergraph.files.upgrade import upgrade_search_space

Tree = dict[str, Any]
# What each kind did, where today's does otherwise or saves a constant.
SETTINGS: dict[str, Tree] = {
    "sequence": {"summaries": ["mean", "spread", "least", "greatest", "first", "last", "change", "observed"]},
    "text": {
        "recipe": {
            "pooling": "mean",
            "prefix": "",
            "window": None,
            "fill": None,
            "projected": False,
            "dense": [],
        }
    },
    "image": {
        "recipe": {"processor": False, "pooler": False, "projected": False},
        "tones": {"faithful": False},
        "tiles": 0,
        "cnn_size": 64,
        "thumbnail_size": 8,
    },
}
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def upgrade_preprocessing(tree: Tree, schema: Tree) -> Tree:
    """Maps the state of a ``Preprocessing``, given the schema that was saved beside it."""
    return tree | {"parts": [_upgrade_part(part, schema[part["name"]]) for part in tree["parts"]]}


def _upgrade_part(part: Tree, entry: Tree) -> Tree:
    fitted = part["fitted"] | SETTINGS.get(part["kind"], {})
    if part["kind"] == "table":
        fitted = fitted | _table(fitted["categories"], entry["columns"])
    return part | {"space": upgrade_search_space(part["space"]), "fitted": fitted}


def _table(categories: dict[str, list[str]], columns: list[str]) -> Tree:
    """Every category had an axis of its own, and one spelling. Dates were categories too."""
    dates = {name for name, known in categories.items() if all(map(ISO_DATE.match, known))}
    return {
        "columns": columns,
        "dates": {},
        "matches": {name: "instant" if name in dates else "spelling" for name in categories},
        "rare": np.zeros(0, dtype=int),
        "signatures": np.zeros((0, 0), dtype=np.int8),
    }
