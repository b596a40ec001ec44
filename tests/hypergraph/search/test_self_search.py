import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hypergraph.search import neighbour_index, self_search
from hypergraph.search.neighbour_index import NeighbourIndex


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    for name, value in {"GROUP_ROWS": 100, "TILE_ROWS": 96, "TILE_COLUMNS": 50}.items():
        monkeypatch.setattr(self_search, name, value)
    monkeypatch.setattr(neighbour_index, "MIN_SELF_SEARCH", 0)


@pytest.mark.parametrize("seed", range(4))
def test_proposals_are_the_nearest_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(700, 1 + 5 * seed)) * rng.lognormal(size=(700, 1))).astype(np.float32)
    distance, found = self_search.propose(x, 7)
    true = cdist(x, x, "sqeuclidean")
    for values in (distance, np.take_along_axis(true, found, 1)):
        np.testing.assert_allclose(values, np.sort(true)[:, :7], rtol=1e-3, atol=2e-2)


@pytest.mark.parametrize(
    "x",
    [np.eye(800), np.indices((30, 30)).reshape(2, -1).T, 1000 + np.random.default_rng(0).random((800, 3))],
    ids=["all ties", "a grid", "far from the origin"],
)
def test_ties_and_rounding_give_the_neighbours_of_any_other_batch(x):
    x = np.ascontiguousarray(x, dtype=np.float32)
    index = NeighbourIndex(x, 3)
    np.testing.assert_array_equal(index.search(x)[1][1:], index.search(x[1:])[1])
