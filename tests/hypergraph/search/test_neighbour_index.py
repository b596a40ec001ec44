import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from hypergraph.search import neighbour_index
from hypergraph.search.neighbour_index import NeighbourIndex

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    "vectors",
    [
        np.zeros((50, 2)),
        np.eye(80),
        RANDOM.integers(3, size=(900, 2)),
        RANDOM.integers(2, size=(900, 12)),
        RANDOM.integers(9, size=(2000, 80)) + 30_000,
    ],
    ids=["all equal", "all tied", "duplicates", "lattice", "far from the origin"],
)
def test_ties_go_to_the_lower_row_whatever_faiss_rounds(vectors):
    exact = cdist(vectors, vectors, "sqeuclidean")
    vectors = vectors.astype(np.float32)
    distance, rows = NeighbourIndex(vectors, 7).search(vectors)
    np.testing.assert_array_equal(rows, np.argsort(exact, axis=1, kind="stable")[:, :7])
    np.testing.assert_array_equal(distance, np.sort(exact, axis=1)[:, :7])


def test_places_that_cannot_be_filled_are_marked():
    vectors = np.float32([[0], [0], [3]])
    assert NeighbourIndex(vectors, 5).search(vectors[2:])[1].tolist() == [[2, 0, 1, -1, -1]]


def test_approximate_search_has_high_recall_on_real_features(monkeypatch):
    digits = load_digits().data.astype(np.float32)
    stored, queries = digits[:1500], digits[1500:]
    monkeypatch.setattr(neighbour_index, "MAX_EXACT", 100)
    index = NeighbourIndex(stored, 10)
    tenth = np.sort(cdist(queries, stored, "sqeuclidean"), axis=1)[:, [9]]
    assert index.cells.probes < len(index.cells.centroids) / 4
    assert (index.search(queries)[0] <= tenth).mean() >= 0.95
    np.testing.assert_array_equal(NeighbourIndex(stored, 10).cells.centroids, index.cells.centroids)
