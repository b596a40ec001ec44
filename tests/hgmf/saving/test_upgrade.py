"""The files ``fixtures/v1*`` were written by release 0.1.0, as were the results that they are held to."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from PIL import Image
from torch import nn

import hgmf
from hgmf.nn import Encoder, Encoding
from hypergraph import load_graph

FIXTURES = Path(__file__).parents[1] / "fixtures"
RESULTS = json.loads((FIXTURES / "v1_results.json").read_text())
NEW = {name: np.array(x) for name, x in json.loads((FIXTURES / "v1.json").read_text())["X"].items()}


class Sum(Encoder):
    out_channels = 3

    def __init__(self):
        super().__init__()
        self.heads = nn.ModuleList(nn.Linear(3, 3) for _ in range(2))

    def forward(self, values, present):
        parts = [head(x.nan_to_num()) * has[:, None] for head, x, has in zip(self.heads, values, present.T)]
        return Encoding(sum(parts).tanh(), sum(parts))


def opened(path):
    return hgmf.load(path, encoder=Sum() if "own_encoder" in path.name else None)


def test_the_files_are_those_that_the_release_wrote():
    pinned = dict(line.split()[::-1] for line in (FIXTURES / "SHA256SUMS").read_text().splitlines())
    assert {path.name for path in FIXTURES.glob("v1*.*")} <= set(pinned)
    assert {name: hashlib.sha256((FIXTURES / name).read_bytes()).hexdigest() for name in pinned} == pinned


@pytest.mark.parametrize("name", RESULTS)
def test_a_version_1_model_gives_the_same_results_and_can_be_saved_again(name, tmp_path):
    model, record = opened(FIXTURES / f"v1_{name}.hgmf"), RESULTS[name]
    model.save(tmp_path / f"{name}.hgmf")
    for each in (model, opened(tmp_path / f"{name}.hgmf")):
        np.testing.assert_allclose(each.predict_beliefs(NEW), record["beliefs"], atol=1e-4)
        np.testing.assert_allclose(each.transform(NEW)[:2], record["embedding"], atol=1e-4)
        np.testing.assert_allclose(np.asarray(each.beliefs_)[-2:], record["transduction"], atol=1e-4)


@pytest.mark.parametrize("name", RESULTS)
def test_a_version_1_model_explains_the_same_score(name):
    explanation = opened(FIXTURES / f"v1_{name}.hgmf").explain({key: x[[1]] for key, x in NEW.items()})
    assert explanation.score == pytest.approx(RESULTS[name]["score"], abs=1e-4)
    assert explanation.graph_shift == pytest.approx(RESULTS[name]["graph_shift"], abs=1e-4)
    total = explanation.modalities["contribution"].sum()
    assert total == pytest.approx(sum(RESULTS[name]["contributions"]), abs=1e-4)


@pytest.mark.parametrize("name", ["default", "factor", "methods", "published"])
def test_version_1_models_still_predict_what_they_did(name):
    record = json.loads((FIXTURES / "v1.json").read_text())
    model = hgmf.load(FIXTURES / f"v1_{name}.hgmf")
    np.testing.assert_allclose(model.predict_proba(record["X"]), record[name], atol=1e-4)


@pytest.mark.parametrize("name", ["outputs", "labels"])
def test_version_1_models_of_other_kinds_and_tasks_still_predict_what_they_did(name):
    record = json.loads((FIXTURES / "v1.json").read_text())
    lists = record["kinds"]
    X = {
        "steps": [np.array(steps) for steps in lists["steps"]],
        "photo": [Image.fromarray(np.uint8(pixels)) for pixels in lists["photo"]],
        "table": pd.DataFrame({"colour": lists["table"]}),
        "counts": sp.csr_matrix(lists["counts"]),
    }
    np.testing.assert_allclose(
        hgmf.load(FIXTURES / f"v1_{name}.hgmf").predict_beliefs(X), record[name], atol=1e-4
    )


def test_a_version_1_graph_still_attaches_what_it_did():
    record = json.loads((FIXTURES / "v1.json").read_text())
    assert load_graph(FIXTURES / "v1_graph.hgmf").attach(record["X"]).edge_index.tolist() == record["graph"]
