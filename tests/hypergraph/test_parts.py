import pytest
import torch
from torch_geometric.utils import subgraph

from hypergraph import build_graph, load_graph


@pytest.mark.parametrize("connect", ["star", "clique"])
def test_a_subgraph_has_the_edges_that_pyg_keeps(incomplete, connect):
    graph, mask = build_graph(incomplete(), 4, connect=connect), torch.arange(60) % 3 > 0
    part = graph.subgraph(mask)
    edge_index, distance = subgraph(mask, graph.edge_index, graph.edge_distance, relabel_nodes=True)
    assert torch.equal(part.edge_index, edge_index) and torch.equal(part.edge_distance, distance)
    assert torch.equal(part.patterns[part.node_type], graph.present[mask])
    kept = graph.to_scipy()[mask.numpy()][:, mask[graph.hyperedge_centre].numpy()]
    assert (part.to_scipy() != kept).nnz == 0
    assert part.neighbours(4).index.tolist() == [str(i) for i in graph.neighbours(4).index if i % 3]


def test_selecting_by_id_walks_against_the_edges(clinic, tmp_path):
    assert ["".join(clinic.select("t", hops).ids) for hops in range(4)] == ["t", "st", "rst", "qrst"]
    clinic.select(["s", "p"]).save(tmp_path / "part")
    part = load_graph(tmp_path / "part")
    assert part.sample_table()["label"].to_dict() == {"p": "ill", "s": "well"}
    assert "2 samples" in part._repr_html_()
    with pytest.raises(ValueError, match="one or more nodes"):
        clinic.select([])


def test_a_mask_may_come_from_a_table_and_must_fit_the_graph(clinic):
    assert "".join(clinic.subgraph(clinic.sample_table()["label"] == "well").ids) == "rs"
    with pytest.raises(ValueError, match="each of 6 nodes"):
        clinic.subgraph([True, False])
    with pytest.raises(ValueError, match="use select"):
        clinic.subgraph(["p"])
    with pytest.raises(ValueError, match="hops must be"):
        clinic.select("p", -1)
