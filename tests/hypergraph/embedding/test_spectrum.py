import numpy as np
import pytest
from scipy.sparse.csgraph import laplacian

from hypergraph.embedding.spectrum import graph_spectrum, neighbour_graph
from hypergraph.embedding.view import View


@pytest.mark.parametrize(("count", "width", "islands"), [(200, 2, 1), (200, 8, 5), (9, 3, 1)])
def test_eigenvalues_equal_the_dense_ones_with_their_repeats(count, width, islands):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, width)) + 50 * (np.arange(count) % islands)[:, None]
    adjacency = neighbour_graph([View(np.arange(count), x.astype(np.float32))], count)
    expected = 1 - np.linalg.eigvalsh(laplacian(adjacency.toarray(), normed=True))[:8]
    np.testing.assert_allclose(graph_spectrum(adjacency, 8, rng).values, expected, atol=1e-3)
