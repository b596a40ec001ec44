import faiss
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hypergraph.search.scan import scan


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("count", [5, 64])
def test_the_least_distances_are_found_and_at_most_rounded_down(monkeypatch, threads, count):
    monkeypatch.setattr(faiss, "omp_get_max_threads", lambda: threads)
    monkeypatch.setattr("hypergraph.search.scan.TILE_CELLS", 640)
    vectors, queries = np.split(np.random.default_rng(0).normal(size=(500, 6)).astype(np.float32), [64])
    rough, found = scan(vectors, queries, count)
    exact = cdist(queries, vectors, "sqeuclidean")
    np.testing.assert_allclose(rough, np.sort(exact)[:, :count], rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(rough, np.take_along_axis(exact, found, 1), rtol=1e-4, atol=1e-5)
    assert (rough <= np.take_along_axis(exact, found, 1) + 1e-5).all()
