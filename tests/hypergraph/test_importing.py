import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch

from hypergraph import build_graph, from_hif, from_hyperedges, plot

PAPERS = {"p1": list("abc"), "p2": list("cd"), "p3": list("e")}
INCIDENCE = np.array([[1, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]])


@pytest.fixture
def papers():
    return from_hyperedges({"paper": PAPERS}, list("abcdef"), y=["x", "x", "y", "y", "x", None])


@pytest.mark.parametrize("form", [INCIDENCE, sp.csr_array(INCIDENCE), torch.tensor(INCIDENCE).nonzero().T])
def test_an_index_or_a_matrix_comes_back_as_it_was(form):
    np.testing.assert_array_equal(from_hyperedges(form, 6).to_scipy().toarray(), INCIDENCE)


def test_tables_and_diagnostics_match_the_hand_count(papers):
    table = papers.hyperedge_table()
    assert dict(zip(table["name"], table["members"])) == PAPERS
    assert papers.hyperedge_table("c")["name"].tolist() == ["p1", "p2"]
    assert papers.neighbours("c").index.tolist() == list("abd")
    assert papers.block_table().loc["paper", ["candidates", "hyperedges"]].tolist() == [5, 3]
    assert papers.label_agreement().loc["paper"].tolist()[:3] == pytest.approx(
        [8, 4 / 8, (4 * 2 + 4 * 1) / 4 / 8]
    )
    assert papers.isolated().index.tolist() == ["e", "f"]
    assert papers.components()["members"].map("".join).tolist() == ["abcd", "e", "f"]
    assert papers.hubs(1)[["chosen", "block"]].to_dict("index") == {"c": {"chosen": 2, "block": "paper"}}
    assert papers.pattern_flow().to_numpy().tolist() == [[8]]
    assert ["".join(papers.select("d", hops).ids) for hops in range(3)] == ["d", "cd", "abcd"]
    assert "add 3 edges" in papers._repr_html_()


def test_plots_and_the_explorer_show_the_hyperedges(papers):
    assert {"paper: p1", "paper: p2", "d"} <= {
        label.get_text() for label in plot.hyperedges(papers, "c").texts
    }
    assert [label.get_text() for label in plot.agreement(papers).get_yticklabels()] == ["paper"]
    assert plot.patterns(papers).patches and plot.flow(papers).images
    plt.close("all")
    assert [button.description[0] for button in papers.explore("c").members] == list("abd")


def test_relations_stand_beside_the_blocks():
    height = pd.DataFrame({"cm": [150.0, 160.0, 190.0]}, list("abc"))
    graph = build_graph({"height": height}, 2, edges={"knows": [("a", "c"), ("b", "c")]})
    assert graph.neighbours("c")["block"].tolist() == ["height", "knows", "knows"]
    assert graph.hyperedge_table("a", block="knows")["members"].tolist() == [["a", "c"]]
    assert graph.to_networkx().number_of_edges() == 3 + 4


def test_hif_is_strict_json_and_comes_back_whole(papers, clinic, tmp_path):
    for graph in papers, clinic:
        graph.to_hif(tmp_path / "g.json")
        json.loads((tmp_path / "g.json").read_text(), parse_constant=pytest.fail)
        back = from_hif(tmp_path / "g.json")
        assert back.lookup.labels(slice(None)).tolist() == graph.lookup.labels(slice(None)).tolist()
        tables = [g.hyperedge_table() for g in (graph, back)]
        first, second = (sorted(zip(t["block"], t["members"].map(sorted))) for t in tables)
        assert first == second


def test_hif_from_xgi_is_read_and_other_json_is_refused(tmp_path):
    xgi = pytest.importorskip("xgi")
    xgi.write_hif(xgi.Hypergraph([[1, 2, 3], [3, 40]]), tmp_path / "g.json")
    assert from_hif(tmp_path / "g.json").neighbours(3).index.tolist() == ["1", "2", "40"]
    with pytest.raises(ValueError, match="Interchange"):
        from_hif({"nodes": []})
