import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from hgmf.data import MultimodalData
from hgmf.preprocessing import Preprocessing


def modality(kind, rows=40):
    rng = np.random.default_rng(0)
    if kind == "counts":
        return sp.csr_array(rng.poisson(0.1, (rows, 400)).astype(float))
    if kind == "sequence":
        return [rng.normal(size=(length, 3)) for length in rng.integers(20, 40, rows)]
    if kind == "codes":
        return pd.DataFrame({f"c{i}": rng.permutation(rows).astype(str) for i in range(30)})
    numbers = rng.normal(size=(rows, 300 if "wide" in kind else 3))
    if "table" in kind:
        return pd.DataFrame(numbers).add_prefix("x").assign(colour=rng.choice(list("rgb"), rows))
    return numbers


@pytest.mark.parametrize("kind", ["narrow", "wide", "counts", "table", "wide table", "codes", "sequence"])
def test_a_gradient_carried_back_to_the_columns_accounts_for_the_same_total(kind):
    data = MultimodalData({"x": modality(kind)})
    fitted = Preprocessing.fit(data)
    x, columns = fitted.embed(data)["x"].take(), fitted.columns(data)["x"].take()
    gradient = np.random.default_rng(1).normal(size=x.shape)
    values, slope = fitted.parts[0].pull_back(x, gradient, data.modalities["x"])
    assert columns.dtype == np.float32 and columns.shape[1] == len(fitted.parts[0].origins)
    np.testing.assert_allclose(values, columns.toarray() if sp.issparse(columns) else columns, atol=1e-5)
    np.testing.assert_allclose((values * slope).sum(1), (x * gradient).sum(1), atol=1e-3)


def test_a_tables_columns_are_its_numbers_then_its_indicators_and_are_shared_with_the_embedding():
    data = MultimodalData({"t": pd.DataFrame({"colour": list("rgr"), "size": [1.0, 2, 3]})})
    fitted = Preprocessing.fit(data)
    embedded = fitted.embed(data)
    assert fitted.parts[0].origins.tolist() == [1, 0, 0]
    assert fitted.columns(data, embedded)["t"] is embedded["t"]
    np.testing.assert_array_equal(fitted.columns(data)["t"].take(), embedded["t"].take())
