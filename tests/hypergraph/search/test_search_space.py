import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfTransformer

from hypergraph.search.search_space import SearchSpace


def counts(rows, width, seed=0):
    return np.random.default_rng(seed).poisson(0.15, size=(rows, width)).astype(float)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("width", [80, 900])
def test_counts_are_compared_as_scikit_learns_tf_idf_compares_them(form, width):
    x, new = counts(100, width), counts(7, width, seed=1)
    weigh = TfidfTransformer().fit(np.log1p(x)).transform
    expected = cdist(*(weigh(np.log1p(rows)).toarray() for rows in (new, x)))
    space = SearchSpace.fit(form(x))
    np.testing.assert_allclose(
        cdist(space.transform(form(new)), space.transform(form(x))), expected, atol=1e-3
    )


def test_one_wild_value_does_not_drown_its_column():
    x = np.random.default_rng(0).normal(size=(500, 2))
    x[0, 0] = 1e9
    assert SearchSpace.fit(x).transform(x)[1:].std(0) == pytest.approx([0.92, 0.92], abs=0.05)


def test_gaps_and_constant_columns_count_for_nothing():
    x = np.array([[-1.0, 5], [1, 5], [np.nan, 5]])
    np.testing.assert_array_equal(SearchSpace.fit(x).transform(x) == 0, [[0, 1], [0, 1], [1, 1]])


@pytest.mark.parametrize("shape", [(50, 8), (50, 400), (800, 1100)])
def test_a_row_is_mapped_alike_alone_and_after_saving(shape):
    x = np.random.default_rng(0).normal(size=shape)
    space = SearchSpace.fit(x)
    np.testing.assert_allclose(
        SearchSpace.from_state(space.state()).transform(x[[3]]), space.transform(x)[[3]], atol=1e-5
    )
