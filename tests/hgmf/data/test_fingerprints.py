import numpy as np
import pandas as pd
from scipy import sparse

from hgmf.data import MultimodalData


def test_a_row_hashes_alike_in_any_batch_storage_or_precision():
    rng = np.random.default_rng(3)
    x = rng.normal(size=(50, 9)) * (rng.random((50, 9)) < 0.3)
    x[4, 2] = np.nan
    words = [f"note {i % 7}" for i in range(50)]
    whole = MultimodalData({"x": x, "t": words}).fingerprints()
    for other in (x.astype(np.float32), sparse.csr_matrix(x), np.asfortranarray(x), x + 0.0):
        part = MultimodalData({"t": words[3:20], "x": other[3:20]})
        assert part.fingerprints().tolist() == whole[3:20].tolist()


def test_rows_share_a_fingerprint_only_if_they_are_equal():
    x = np.random.default_rng(3).integers(0, 2, (20_000, 16))
    codes = pd.factorize(MultimodalData(x).fingerprints())[0]
    assert codes.tolist() == pd.factorize(x @ 2 ** np.arange(16))[0].tolist()


def test_a_tables_fingerprint_does_not_depend_on_the_other_categories():
    table = pd.DataFrame({"c": list("abca"), "n": [1, 2, 3, 1], "d": pd.to_datetime(["2020-01-01"] * 4)})
    whole = MultimodalData({"t": table}).fingerprints()
    assert whole[0] == whole[3] != whole[1]
    assert MultimodalData({"t": table[2:]}).fingerprints().tolist() == whole[2:].tolist()
