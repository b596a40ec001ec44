"""Format 1 models on the input whose treatment has changed since.

``fixtures/v1_raw`` holds two tiny random pretrained models, the hgmf models that the release of format 1
fitted on ``samples(folder, 0)``, and its probabilities for ``samples(folder, 1)``.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import hgmf

pillow = pytest.importorskip("PIL.Image")
pytest.importorskip("transformers")

FIXTURES = Path(__file__).parents[1] / "fixtures" / "v1_raw"
ROWS = 24


def image(folder, row, rng):
    """Long images of every depth, some of them transparent, as files and as arrays."""
    shape = (20, 20 + 7 * (row % 7))
    if row % 6 == 0:
        return rng.rand(*shape, 3)
    if row % 6 == 1:
        return rng.randint(256, size=(*shape, 4)).astype(np.uint8)
    pixels = {
        2: lambda: rng.randint(4096, size=shape).astype(np.uint16),
        3: lambda: rng.randint(256, size=(*shape, 4)).astype(np.uint8),
        4: lambda: (300 * rng.rand(*shape)).astype(np.float32),
        5: lambda: rng.randint(256, size=(*shape, 3)).astype(np.uint8),
    }[row % 6]()
    path = folder / f"{row}.{'tif' if row % 6 == 4 else 'png'}"
    pillow.fromarray(pixels).save(path)
    return path


def samples(folder, seed):
    rng = np.random.RandomState(seed)
    words = ["a", "red", "blue", "dog", "cat", "runs"]
    return {
        "note": [" ".join(rng.choice(words, 3 + 12 * row)) for row in range(ROWS)],
        "photo": [image(folder, row, rng) for row in range(ROWS)],
        "steps": [rng.randn(10 + row, 2) + row % 2 for row in range(ROWS)],
        "counts": sp.csr_matrix(rng.poisson(0.2, (ROWS, 300)) * (1.0 + np.arange(ROWS)[:, None] % 2)),
        "table": pd.DataFrame(
            {
                "smoker": np.resize(["yes", "Yes", "no", "NO"][: 3 + seed], ROWS),
                "size": rng.randn(ROWS),
                "day": np.resize(["2020-01-01", "2021-06-30"], ROWS),
            }
        ),
    }


@pytest.mark.parametrize("name", ["frozen", "tuned"])
def test_probabilities_are_what_they_were_even_after_saving_again(name, tmp_path, monkeypatch):
    monkeypatch.setenv("HGMF_CACHE", str(tmp_path / "cache"))
    X, expected = samples(tmp_path, 1), json.loads((FIXTURES / "probabilities.json").read_text())[name]
    moved = {"note": {"model": FIXTURES / "e5-small"}, "photo": {"model": FIXTURES / "clip"}}
    model = hgmf.load(FIXTURES / f"{name}.hgmf", modalities=moved)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-4)

    model.save(tmp_path / "again.hgmf")
    X["table"]["day"] = pd.to_datetime(X["table"]["day"])
    np.testing.assert_allclose(hgmf.load(tmp_path / "again.hgmf").predict_proba(X), expected, atol=1e-4)
