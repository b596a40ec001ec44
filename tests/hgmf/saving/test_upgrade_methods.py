"""The figures here are what the release of format 1 gave for ``fixtures/v1_methods.hgmf``."""

import json
from pathlib import Path

import numpy as np

import hgmf

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_format_1_model_recovers_draws_and_weighs_as_it_did():
    record = json.loads((FIXTURES / "v1.json").read_text())
    X = {name: np.array(x) for name, x in record["X"].items()}
    model = hgmf.load(FIXTURES / "v1_methods.hgmf")

    expected = [[0.4937, 0.42764, 0.80896], [0.4938, 0.42771, 0.80913]]
    np.testing.assert_allclose(model.recover(X)["a"][[2, 5]], expected, atol=2e-5)
    drawn = [[0.013, 2.13106, 0.1385], [1.627, 1.27524, 1.40522]]
    np.testing.assert_allclose(model.recover(X, sample=True, random_state=1)["a"][[2, 5]], drawn, atol=1e-4)
    weights = [[0.99451, 0.99643, 0, 0.99689, 0.99365, 0], [0, 1.00163, 1.00301, 0, 0.99931, 1.00229]]
    np.testing.assert_allclose(model.modality_weights(X).T, weights, atol=1e-4)
