import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hypergraph.search.inverted_file import Cells, InvertedFile
from hypergraph.search.nearest import unpack


@pytest.mark.parametrize("levels", [3, 200])
def test_any_batch_gets_the_exact_nearest_within_its_cells(levels):
    rng = np.random.default_rng(0)
    vectors, queries = (rng.integers(levels, size=(rows, 12)).astype(np.float32) for rows in (6000, 300))
    centroids = np.vstack([vectors[:19], np.full((1, 12), 1e4, np.float32)])  # The last cell is empty.
    home = cdist(vectors, centroids, "sqeuclidean").argmin(axis=1)
    visited = np.argsort(cdist(queries, centroids, "sqeuclidean"), axis=1, kind="stable")[:, :8]
    scanned = (visited[:, :, None] == home).any(axis=1)
    distance = np.where(scanned, cdist(queries, vectors, "sqeuclidean"), np.inf)
    expected = np.argsort(distance, axis=1, kind="stable")[:, :5]
    index = InvertedFile(vectors, Cells(centroids, 8, 1.0))
    for batch in 1, 10, 300:
        np.testing.assert_array_equal(unpack(index.search(queries[:batch], 5))[1], expected[:batch])
