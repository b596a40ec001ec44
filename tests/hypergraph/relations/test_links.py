import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch

from hypergraph import build_graph, load_graph
from hypergraph.relations import parse_links

IDS = pd.Index(list("pqrst"), dtype=object)
INDEX = np.array([[0, 1, 3, 2], [1, 2, 1, 2]])  # The last is a loop.
WEIGHT = np.array([1.0, 2.0, 3.0, 4.0])
DIRECTED = sp.coo_array((WEIGHT, tuple(INDEX)), shape=(5, 5))
FRAME = pd.DataFrame({"from": IDS[INDEX[0]], "to": IDS[INDEX[1]], "weight": WEIGHT})
ADJACENCY = np.zeros((5, 5))
ADJACENCY[1] = ADJACENCY[:, 1] = [1, 0, 2, 3, 0]


def dense(links):
    return links.step.sum(np.eye(len(links)))


def random_hyperedges(seed, rows=30):
    rng = np.random.default_rng(seed)
    incidence = rng.random((rows, 12)) * (rng.random((rows, 12)) < 0.15)
    incidence[0] = 0
    return incidence


@pytest.mark.parametrize(
    "form",
    [
        (INDEX, WEIGHT),
        (INDEX.T, WEIGHT),
        (torch.tensor(INDEX), torch.tensor(WEIGHT)),
        DIRECTED,
        DIRECTED.todok(),
        ADJACENCY,
        torch.tensor(ADJACENCY).to_sparse(),
        FRAME,
        nx.from_pandas_edgelist(FRAME, "from", "to", "weight"),
    ],
)
def test_every_form_gives_the_same_undirected_edges_without_loops(form):
    np.testing.assert_allclose(dense(parse_links(IDS, {"knows": form})["knows"]), ADJACENCY)


@pytest.mark.parametrize(
    "form",
    [
        torch.tensor([[0, 1, 2, 2, 3], [7, 7, 7, 9, 9]]),
        np.array([[1, 0], [1, 0], [1, 1], [0, 1], [0, 0]], dtype=bool),
        np.array([[1, 0], [1, 0], [1, 1], [0, 1], [0, 0]]),
        {"x": ["p", "q", "r"], "y": ["r", "s"]},
        pd.Series({"p": "x", "q": "x", "r": ["x", "y"], "s": "y", "t": None}),
        pd.DataFrame({"id": list("pqrrs"), "team": list("xxxyy")}),
    ],
)
def test_every_form_gives_the_same_hyperedges(form):
    links = parse_links(IDS, hyperedges={"team": form})["team"]
    np.testing.assert_allclose(dense(links)[2], [1 / 3, 1 / 3, 0, 1 / 2, 0])


def test_a_weight_may_be_given_per_hyperedge():
    links = parse_links(4, hyperedges=(np.array([[0, 1, 1, 2], [0, 0, 1, 1]]), [2.0, 6.0]))["hyperedges"]
    np.testing.assert_allclose(dense(links)[1], [1, 0, 3, 0])


@pytest.mark.parametrize("seed", range(3))
def test_steps_equal_those_of_the_expanded_cliques(seed):
    incidence = random_hyperedges(seed)
    cliques = incidence / incidence.sum(0).clip(1e-9) @ incidence.T * (1 - np.eye(30))
    degree, values = cliques.sum(1).clip(1e-9), np.random.default_rng(seed).normal(size=(30, 3))
    step = parse_links(30, hyperedges=sp.csr_array(incidence))["hyperedges"].step
    np.testing.assert_allclose(step.mean(values), cliques @ values / degree[:, None], atol=1e-5)
    np.testing.assert_allclose(
        step.diffuse(values), cliques / np.outer(degree, degree) ** 0.5 @ values, atol=1e-5
    )
    np.testing.assert_allclose(step.affinities([4, 2]).toarray(), cliques[[4, 2]], atol=1e-6)
    assert not np.diag(step.sum(np.eye(30, dtype=np.float32) / 3)).any()


def test_one_huge_hyperedge_is_not_expanded():
    count = 200_000
    step = parse_links(count, hyperedges=np.stack([np.arange(count), np.zeros(count, int)]))[
        "hyperedges"
    ].step
    assert step.mean(np.arange(count, dtype=float))[0] == pytest.approx(count / 2)


@pytest.mark.parametrize("samples", [5, IDS])
def test_held_out_rows_attach_to_the_rest(samples):
    links = parse_links(samples, DIRECTED)["edges"]
    stored, new = [3, 0, 4], [2, 1]
    np.testing.assert_allclose(
        links[stored].attach(links[new]).sum(np.eye(3)), ADJACENCY[np.ix_(new, stored)]
    )
    np.testing.assert_allclose(dense(links[[1, 3, 3]]), ADJACENCY[np.ix_([1, 3, 3], [1, 3, 3])])


@pytest.mark.parametrize("samples", [5, IDS])
@pytest.mark.parametrize(
    "form", [[[5, 0, 5], [3, 6, 6]], sp.csr_array(([1, 1], ([0, 1], [3, 0])), shape=(2, 5))]
)
def test_new_rows_are_numbered_on_from_the_stored_ones(samples, form):
    stored = parse_links(samples, DIRECTED)
    new = parse_links(2, form, stored=stored)["edges"]
    np.testing.assert_allclose(stored["edges"].attach(new).mean(np.arange(1.0, 6)), [4, 1])


@pytest.mark.parametrize("kind", ["edges", "hyperedges"])
def test_links_that_miss_every_new_sample_do_not_pass_in_silence(kind):
    with pytest.raises(ValueError, match="number the new samples from 5 on"):
        parse_links(2, **{kind: [(0, 3), (1, 4)]}, stored=parse_links(5, **{kind: INDEX}))
    with pytest.warns(UserWarning, match="none of the new samples"):
        parse_links(pd.Index(["new"]), **{kind: [("New", "p")]}, stored=parse_links(IDS, **{kind: FRAME}))


def test_new_samples_attach_by_id():
    stored = parse_links(IDS, FRAME, {"team": {"x": ["p", "r"]}})
    edges = pd.DataFrame({"a": ["s", "new"], "b": ["new", "stranger"]})
    new = parse_links(pd.Index(["lone", "new"]), edges, {"team": {"x": ["new"], "z": ["lone"]}})
    means = [stored[name].attach(new[name]).mean(np.arange(1.0, 6)).tolist() for name in stored]
    assert means == [[0, 4], [0, 2]]


def test_another_graphs_row_numbers_are_not_taken_for_the_stored_ones():
    with pytest.raises(ValueError, match="numbering those from 5"):
        parse_links(5, DIRECTED)["edges"].attach(parse_links(3, [(0, 1)])["edges"])


@pytest.mark.parametrize(
    ("samples", "form", "message"),
    [
        (5, [[0], [5]], "row 5"),
        (5, [[0.5], [1]], "row numbers"),
        (5, FRAME, "no ids"),
        (5, [(0, 1, 2), (1, 2, 3)], "must hold pairs"),
        (5, (INDEX, -WEIGHT), "not negative"),
        (5, (INDEX, WEIGHT[:2]), "4 links"),
        (4, DIRECTED, r"shape \[4, 4\]"),
        (IDS, FRAME.assign(year=1), "two columns"),
        (IDS, FRAME.assign(to=None), "lacks an id"),
        (IDS, nx.path_graph(3), "none of its ids"),
    ],
)
def test_bad_links_are_refused_by_name(samples, form, message):
    with pytest.raises(ValueError, match=f"edges 'knows'.*{message}"):
        parse_links(samples, {"knows": form})


@pytest.mark.parametrize("known", [0, 3])
def test_a_graph_keeps_links_and_samples_with_no_modality(known, tmp_path):
    X = {"a": pd.DataFrame({"v": np.where(np.arange(5) < known, np.arange(5), np.nan)}, IDS)}
    build_graph(X, 2, edges={"knows": FRAME}).save(tmp_path / "graph")
    graph = load_graph(tmp_path / "graph")
    assert graph.edge_index[1].tolist() == graph.attach(X).edge_index[1].tolist() == list(range(known))
    np.testing.assert_allclose(dense(graph.links["knows"]), ADJACENCY)
    np.testing.assert_allclose(dense(graph.subgraph([1, 3]).links["knows"]), [[0, 3], [3, 0]])


@pytest.mark.parametrize("kind", ["edges", "hyperedges"])
def test_shuffled_links_keep_their_weight_and_lose_their_order(kind):
    path = np.stack([np.arange(199), np.arange(1, 200)]) if kind == "edges" else np.arange(200) // [[1], [4]]
    links = parse_links(200, **{kind: path})[kind]
    shuffled = links.shuffled(np.random.default_rng(0))
    assert shuffled.step.degree.sum() == pytest.approx(links.step.degree.sum(), rel=0.05)
    assert (dense(shuffled) * dense(links) > 0).sum() < 0.1 * np.count_nonzero(dense(links))
