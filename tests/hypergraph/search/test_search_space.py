import tracemalloc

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
    found = cdist(*(space.transform(form(rows))[:, :-2] for rows in (new, x)))
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("shape", [(100, 80), (100, 900), (800, 1100)])
def test_rows_of_counts_that_differ_in_magnitude_alone_stay_apart_in_any_unit(shape):
    x = np.sign(counts(*shape)) * np.resize([1, 3], shape[0])[:, None]
    sizes, scaled = (SearchSpace.fit(x * unit).transform(x * unit)[:, -1] for unit in (1, 1000))
    assert sizes[1::2].min() - sizes[::2].max() > 0.09
    np.testing.assert_allclose(scaled, sizes, atol=1e-6)


def test_very_wide_input_keeps_its_leading_axes_in_little_memory():
    x = np.random.default_rng(0).standard_normal((800, 8000), dtype=np.float32)
    tracemalloc.start()
    space = SearchSpace.fit(x, reduced_width=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    z = space.standardise(x)
    expected = np.linalg.eigvalsh(z @ z.T)[::-1][:5]
    np.testing.assert_allclose(np.square(space.transform(x)).sum(0), expected, rtol=1e-3)
    assert peak < 2 * x.nbytes


def test_distances_to_few_wide_rows_are_exact_even_if_they_repeat():
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(10, 400)).repeat(3, 0), rng.normal(size=(5, 400))
    space = SearchSpace.fit(x)
    expected = cdist(space.standardise(new), space.standardise(x))
    np.testing.assert_allclose(cdist(space.transform(new), space.transform(x)), expected, rtol=1e-4)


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
