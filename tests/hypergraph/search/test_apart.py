import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from hypergraph import build_graph


@pytest.mark.parametrize("count", [1, 3, 7, 100])
def test_neighbours_are_the_nearest_outside_the_group(count):
    rng = np.random.default_rng(count)
    groups = rng.integers(count, size=400)
    x = rng.normal(size=(count, 4))[groups] + 0.3 * rng.normal(size=(400, 4))
    groups[:3] = -1
    graph = build_graph({"a": x}, 3, groups=groups, scale=False)
    same = (groups[:, None] == groups) & (groups >= 0) | np.eye(400, dtype=bool)
    expected = np.argsort(np.where(same, np.inf, cdist(x, x)), axis=1)[:, :2]
    assert graph.edge_index[0].tolist() == expected.ravel().tolist()
    assert torch.equal(graph.attach({"a": x}, exclude=np.arange(400)).edge_index, graph.edge_index)


@pytest.mark.parametrize("connect", ["star", "clique"])
def test_no_edge_joins_two_samples_of_a_group(incomplete, connect):
    groups = torch.arange(60) // 4
    source, target = build_graph(incomplete(levels=3), 5, groups=groups, connect=connect).edge_index
    assert len(source) > 200
    assert ((groups[source] != groups[target]) | (source == target)).all()
