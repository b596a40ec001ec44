import numpy as np
import pytest
import torch
import torch_geometric.transforms as T
from torch_geometric.data import Batch

from hypergraph import build_graph


@pytest.mark.parametrize(
    "transform",
    [
        T.ToUndirected(),
        T.AddSelfLoops(),
        T.GCNNorm(),
        T.VirtualNode(),
        T.ToSparseTensor(),
        lambda g: g.sort(),
    ],
)
def test_a_transform_of_the_edges_is_refused_and_works_on_the_plain_data(incomplete, transform):
    graph = build_graph(incomplete())
    before = graph.clone()
    with pytest.raises(ValueError, match="to_data"):
        transform(graph)
    assert all(map(torch.equal, graph.stars, before.stars))
    assert transform(graph.to_data()).num_nodes >= 60


def test_transforms_that_leave_the_hyperedges_whole_work(clinic):
    assert "".join(T.LargestConnectedComponents()(clinic).ids) == "pqrst"
    assert T.Constant()(clinic).hyperedge_table().equals(clinic.hyperedge_table())
    with pytest.raises(ValueError, match="to_data"):
        T.RemoveIsolatedNodes()(clinic)


def test_types_can_be_numbered_as_in_another_graph(incomplete):
    first = build_graph(incomplete(8))
    second = build_graph(dict(reversed(incomplete(seed=1).items())))
    types, present = second.types_like(first), second.present.flip(1)
    unseen = ~(present[:, None] == first.patterns).all(2).any(1)
    assert unseen.any() and (types[unseen] == len(first.patterns)).all()
    assert torch.equal(first.patterns[types[~unseen]], present[~unseen])
    assert torch.equal(
        Batch.from_data_list([second, first]).types_like(first), torch.cat([types, first.node_type])
    )


def test_a_batch_does_not_drop_links_in_silence():
    with pytest.raises(ValueError, match="relations"):
        Batch.from_data_list([build_graph(np.eye(3), edges=[(0, 1)])] * 2)
