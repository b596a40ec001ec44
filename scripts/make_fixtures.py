"""Saves small models and a graph in the current file format, with their answers, as test fixtures.

Run it once for each new format version. The files of earlier versions must never change.
"""

import json
from pathlib import Path

import numpy as np

from hgmf import HGMFClassifier
from hypergraph import build_graph
from hypergraph.storage import VERSION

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
    (FOLDER / f"v{VERSION}.json").write_text(json.dumps(record) + "\n")
