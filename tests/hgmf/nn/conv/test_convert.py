import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Batch, HeteroData
from torch_geometric.transforms import ToSparseTensor

from hgmf.nn import from_hetero_data, from_hyperedge_index


@pytest.mark.parametrize("nodes, hyperedges, density", [(9, 4, 0.3), (4, 9, 0.3), (7, 7, 0.2), (3, 2, 0)])
def test_hyperedges_become_the_pattern_of_h_times_its_transpose(nodes, hyperedges, density):
    incidence = (torch.rand(nodes, hyperedges) < density).float()
    weight, members = torch.rand(hyperedges) + 0.1, incidence.nonzero().T.repeat(1, 2)
    shared = (incidence * weight) @ incidence.T + (incidence.sum(1) == 0).diag()
    expected = shared.nonzero().T.flip(0)
    assert_close(from_hyperedge_index(members, nodes), expected)
    assert_close(from_hyperedge_index(members, nodes, weight), (expected, shared[shared > 0]))


@pytest.mark.parametrize("index", [[[0, -1], [0, 0]], [[0, 1, 2]], [[0.5], [0.0]]])
def test_a_bad_hyperedge_index_is_named(index):
    with pytest.raises(ValueError, match="hyperedge_index"):
        from_hyperedge_index(torch.tensor(index))


@pytest.fixture
def shop():
    data = HeteroData(user={"x": torch.randn(4, 3)}, item={"x": torch.randn(2, 5)})
    data["user", "buys", "item"].edge_index = torch.tensor([[0, 1, 3], [1, 1, 0]])
    return data


def test_hetero_data_gives_what_its_bipartite_parts_give(make_conv, shop):
    graph, widths = from_hetero_data(shop)
    conv = make_conv(widths, num_types=2)
    types = torch.tensor([0, 0, 0, 0]), torch.tensor([1, 1])
    items = conv((shop["user"].x, shop["item"].x), shop["buys"].edge_index, types)
    assert_close(conv(graph.x, graph.edge_index, graph.node_type)[4:], items)

    batch, _ = from_hetero_data(Batch.from_data_list([shop, shop]))
    assert_close(conv(batch.x, batch.edge_index, batch.node_type)[8:], items.repeat(2, 1))


def test_hetero_data_without_edges_has_an_empty_edge_index(shop):
    del shop["user", "buys", "item"]
    assert from_hetero_data(shop)[0].edge_index.shape == (2, 0)


def test_a_node_type_without_features_gets_a_column_of_ones(shop):
    shop["tag"].num_nodes = 3
    graph, widths = from_hetero_data(shop)
    assert widths == [3, 5, 1]
    assert graph.x[6:].tolist() == [[1, 0, 0, 0, 0]] * 3
    assert "x" not in shop["tag"]


@pytest.mark.parametrize("layout", [torch.sparse_csr, torch.sparse_coo])
def test_sparse_matrices_give_the_same_edges_and_weights(shop, layout):
    shop["buys"].edge_weight = torch.tensor([2.0, 3.0, 4.0])
    shop["item", "suits", "item"].edge_index = torch.tensor([[0], [1]])
    sparse = ToSparseTensor(layout=layout)(shop)
    for data in shop, sparse:
        graph, _ = from_hetero_data(data)
        edges = zip(*graph.edge_index.tolist(), graph.edge_type.tolist(), graph.edge_weight.tolist())
        assert sorted(edges) == [(0, 5, 0, 2), (1, 5, 0, 3), (3, 4, 0, 4), (4, 5, 1, 1)]
    assert "adj_t" in sparse["buys"]


def test_a_relation_without_edges_is_named(shop):
    shop["user", "rates", "item"].stars = torch.ones(2)
    with pytest.raises(ValueError, match="rates"):
        from_hetero_data(shop)
