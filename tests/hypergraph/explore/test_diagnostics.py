import numpy as np
import pytest

from hypergraph import build_graph


def test_diagnostics_match_the_hand_count(clinic):
    assert clinic.label_agreement().loc["a"].tolist() == pytest.approx([4, 3 / 4, 1 / 3, 5 / 8])
    assert clinic.isolated().index.tolist() == ["u"]
    assert clinic.components().to_numpy().tolist() == [[5, 4, list("pqrst")], [1, 0, ["u"]]]
    assert clinic.hubs(1)[["chosen", "ratio", "block"]].to_dict("index") == {
        "q": {"chosen": 2, "ratio": 2, "block": "a"}
    }
    assert clinic.pattern_flow().loc["a+b"].to_dict() == {"a": 1, "a+b": 3, "b": 0, "c": 0}
    assert clinic.pattern_flow(top=1).to_numpy().tolist() == [[2, 0], [1, 4]]
    assert [finding.split(".")[0] for finding in clinic.diagnose()] == [
        "Samples without a neighbour: 1",
        "Samples with no path to a label: 1",
    ]


def test_a_noise_modality_is_reported_and_a_useful_one_is_not():
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.2
    useful = rng.normal(size=(3000, 2)) + y[:, None]
    assert build_graph({"useful": useful}, y=y).diagnose() == []
    (finding,) = build_graph({"useful": useful, "noise": rng.normal(size=(3000, 2))}, y=y).diagnose()
    assert "chance in noise." in finding


def test_duplicates_and_the_hubs_they_make_are_reported():
    hub, duplicates = build_graph({"flag": np.arange(400.0)[:, None] % 2}).diagnose()
    assert "Sample 0 is chosen 22 times" in hub and "duplicates in flag" in duplicates


def test_poor_recall_is_reported(monkeypatch):
    monkeypatch.setattr("hypergraph.search.neighbour_index.MAX_EXACT", 100)
    monkeypatch.setattr("hypergraph.search.inverted_file.MAX_SCANNED", 100)
    graph = build_graph({"noise": np.random.default_rng(0).normal(size=(2000, 30))})
    assert "true neighbours in noise" in graph.diagnose()[-1]


def test_a_graph_without_edges_or_labels_can_be_diagnosed():
    graph = build_graph(np.eye(3), k=1)
    assert len(graph.isolated()) == 3 and graph.hubs().empty and "Raise k" in graph._repr_html_()
    with pytest.raises(ValueError, match="needs labels"):
        graph.label_agreement()
