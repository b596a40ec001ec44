import networkx as nx
import pytest
import torch
from torch_geometric.nn import HANConv, HypergraphConv

from hypergraph import build_graph


def test_networkx_forms_hold_ids_blocks_and_labels(clinic):
    pairs, both = clinic.to_networkx(), clinic.to_networkx(bipartite=True)
    assert " ".join(sorted(map("".join, pairs.edges(data="block")))) == "pqa qpa qra rsa rsb srb stb"
    assert (pairs.nodes["p"], pairs.nodes["u"]) == ({"pattern": "a", "label": "ill"}, {"pattern": "c"})
    incidence = nx.bipartite.biadjacency_matrix(both, list("pqrstu"), [("hyperedge", h) for h in range(8)])
    assert (incidence != clinic.to_scipy()).nnz == 0


@pytest.mark.parametrize("named", [True, False])
def test_xgi_reads_the_same_hyperedges_from_hif(clinic, incomplete, named, tmp_path):
    xgi = pytest.importorskip("xgi")
    graph = clinic if named else build_graph(incomplete(), 4, y=torch.arange(60) % 2)
    graph.to_hif(tmp_path / "g.json")
    loaded, table = xgi.read_hif(tmp_path / "g.json"), graph.hyperedge_table()
    assert loaded.edges.members(dtype=dict) == table["members"].map(set).to_dict()
    assert loaded.edges.attrs("block").asdict() == table["block"].to_dict()
    assert loaded.nodes.attrs("label").asdict() == graph.sample_table()["label"].to_dict()


def test_hypergraph_conv_averages_over_the_hyperedges(clinic):
    conv, x = HypergraphConv(3, 2), torch.randn(6, 3)
    H = torch.from_numpy(clinic.to_scipy().toarray())
    expected = (H / H.sum(1, keepdim=True)) @ (H / H.sum(0)).T @ conv.lin(x)
    torch.testing.assert_close(conv(x, clinic.hyperedge_index), expected)


def test_hetero_data_holds_every_edge_and_runs_in_han_conv(incomplete):
    graph, x = build_graph(incomplete(), 4), torch.randn(60, 5)
    data = graph.to_hetero_data(x)
    assert data.validate()
    edges = [
        torch.stack([data[source].n_id[index[0]], data[target].n_id[index[1]]])
        for (source, _, target), index in data.edge_index_dict.items()
    ]
    assert sorted(torch.cat(edges, 1).T.tolist()) == sorted(graph.edge_index.T.tolist())
    out = HANConv(5, 4, data.metadata())(data.x_dict, data.edge_index_dict)
    for name, store in data.node_items():
        assert torch.equal(store.x, x[store.n_id])
        assert out[name].shape == (store.num_nodes, 4) and out[name].isfinite().all()


def test_features_of_another_graph_are_refused(clinic):
    with pytest.raises(ValueError, match="7 rows"):
        clinic.to_hetero_data(torch.zeros(7, 2))
