"""Saves small models and a graph in the current file format, with their answers, as test fixtures.

Run it once for each new format version. The files of earlier versions must never change.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from PIL import Image

from hgmf import HGMFClassifier, HGMFRegressor
from hypergraph import build_graph
from hypergraph.files.storage import VERSION

FOLDER = Path(__file__).parents[1] / "tests" / "hgmf" / "fixtures"
SMALL = {"hidden_channels": 8, "max_epochs": 5, "k": 4, "random_state": 0}
MODELS = {
    "default": {},
    "factor": {"encoder": "factor"},
    "methods": {
        "encoder": "transformer",
        "recovery": "dicmor",
        "weighting": "qmf",
        "grounding": "self-supervised",
        "method_options": {"grounding": {"channels": 8, "finish_steps": 2}},
    },
    "published": {"encoder": "published", "num_layers": 2},
}


def mixed_kinds(rng: np.random.Generator, y: np.ndarray) -> dict[str, list]:
    """A sequence, an image, a table and counts for each sample, as plain lists."""
    return {
        "steps": [rng.normal(label, size=(2 + row % 3, 2)).round(2).tolist() for row, label in enumerate(y)],
        "photo": [(rng.integers(99, size=(2, 2)) + 99 * label).tolist() for label in y],
        "table": [["red", "blue"][label] for label in y],
        "counts": rng.poisson(1 + 3 * np.eye(2)[y]).tolist(),
    }


if __name__ == "__main__":
    rng, y = np.random.default_rng(0), np.arange(46) % 2
    X = {name: (rng.normal(size=(46, 3)) + y[:, None]).round(2) for name in "ab"}
    X["a"][::3], X["b"][1::3] = np.nan, np.nan
    train, new = ({name: x[rows] for name, x in X.items()} for rows in (slice(40), slice(40, None)))
    graph = build_graph(train, k=4)
    graph.save(FOLDER / f"v{VERSION}_graph.hgmf")
    record = {
        "X": {name: x.tolist() for name, x in new.items()},
        "graph": graph.attach(new).edge_index.tolist(),
    }
    for name, settings in MODELS.items():
        text = {0: "A low sample.", 1: "A high sample."} if "grounding" in settings else None
        model = HGMFClassifier(**SMALL, **settings).fit(train, y[:40], text=text)
        model.save(FOLDER / f"v{VERSION}_{name}.hgmf")
        record[name] = model.predict_proba(new).round(6).tolist()

    lists = mixed_kinds(rng, y)
    record["kinds"] = {name: values[40:] for name, values in lists.items()}
    X = {
        "steps": [np.array(steps) for steps in lists["steps"]],
        "photo": [Image.fromarray(np.uint8(pixels)) for pixels in lists["photo"]],
        "table": pd.DataFrame({"colour": lists["table"]}),
        "counts": sp.csr_matrix(lists["counts"]),
    }
    train, new = ({name: x[rows] for name, x in X.items()} for rows in (slice(40), slice(40, None)))
    options = SMALL | {"modalities": {"photo": {"network": "cnn", "size": 16}}}
    for name, model in {
        "outputs": HGMFRegressor(**options),
        "labels": HGMFClassifier(encoder="kernel", **options),
    }.items():
        model.fit(train, np.column_stack([y, 1 - y])[:40]).save(FOLDER / f"v{VERSION}_{name}.hgmf")
        record[name] = model.predict_beliefs(new).round(6).tolist()
    (FOLDER / f"v{VERSION}.json").write_text(json.dumps(record) + "\n")
