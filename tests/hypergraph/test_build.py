import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from hypergraph import build_graph, load_graph, patterns


def block_distances(X, block):
    """The published distance, dense and in float64, rescaled to a mean of 1. NaN outside the block."""
    chosen = [values for values, used in zip(X.values(), block) if used]
    inside = ~np.isnan(np.hstack(chosen)).any(axis=1)
    squares = [cdist(values[inside], values[inside], "sqeuclidean") for values in chosen]
    terms = [square / square.mean() for square in squares if square.any()]
    result = np.full((len(inside), len(inside)), np.nan)
    result[np.ix_(inside, inside)] = np.mean(terms, axis=0) if terms else 0
    return result


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    rows=st.integers(1, 50),
    k=st.integers(1, 12),
    levels=st.sampled_from([None, 1, 2, 4]),
    blocks=st.sampled_from(["bounded", "all"]),
)
def test_hyperedges_hold_the_nearest_by_brute_force(incomplete, seed, rows, k, levels, blocks):
    X = incomplete(rows, seed=seed, levels=levels)
    graph = build_graph(X, k, blocks=blocks, scale=False)
    source, target = graph.edge_index
    assert (target.diff() >= 0).all() and (source != target).all()
    distances = [block_distances(X, block) for block in graph.blocks]
    for centre, block in zip(graph.hyperedge_centre.tolist(), graph.hyperedge_block.tolist()):
        edges = (target == centre) & (graph.edge_block == block)
        row = distances[block][centre]
        others = np.delete(row, centre)
        expected = np.sort(others[~np.isnan(others)])[: k - 1]
        assert len(source[edges].unique()) == len(expected)
        np.testing.assert_allclose(row[source[edges].numpy()], expected, atol=1e-5)
        np.testing.assert_allclose(graph.edge_distance[edges], expected, atol=1e-5)


def test_published_graph_is_h_times_h_transposed(incomplete):
    X = incomplete()
    graph = build_graph(X, 4, blocks="all", connect="clique", scale=False)
    columns = []
    for block in list(itertools.product([False, True], repeat=3))[1:]:
        for row in block_distances(X, block):
            if not np.isnan(row).all():
                columns.append(np.isin(np.arange(60), np.argsort(row)[:4]))
    H = np.array(columns).T
    assert graph.num_hyperedges == H.shape[1]
    assert graph.edge_index.flip(0).T.tolist() == np.argwhere(H @ H.T).tolist()
    distances = np.array([block_distances(X, block) for block in graph.blocks])
    np.testing.assert_allclose(graph.edge_distance, distances[graph.edge_block, *graph.edge_index], atol=1e-5)


def test_bounded_nodes_query_their_modalities_and_the_largest_block_they_contain(incomplete, monkeypatch):
    monkeypatch.setattr(patterns, "MAX_JOINT_BLOCKS", 6)
    graph = build_graph(incomplete(300, (2,) * 5, absent=0.6), 5)
    joint = graph.blocks[graph.blocks.sum(1) > 1]
    assert len(joint) == 6
    for node, present in enumerate(graph.present):
        queried = graph.blocks[graph.hyperedge_block[graph.hyperedge_centre == node]]
        sizes = [int(block.sum()) for block in joint if present[block].all()]
        assert torch.equal(queried.any(0), present)
        assert queried.sum(1).tolist() == [1] * int(present.sum()) + sorted(sizes)[-1:]


@pytest.mark.parametrize("count", [20, 256])
def test_many_modalities_stay_bounded(incomplete, count):
    X = incomplete(150, (2,) * count, absent=0.5)
    graph = build_graph(X, 3)
    assert len(graph.patterns) > 140
    assert len(graph.blocks) <= count + patterns.MAX_JOINT_BLOCKS
    assert graph.num_hyperedges <= graph.present.sum() + 150
    assert torch.equal(graph.patterns[graph.node_type], graph.present)
    with pytest.raises(ValueError, match="grows exponentially"):
        build_graph(X, blocks="all")


@pytest.mark.parametrize("scale", [True, False])
def test_rescaling_a_modality_changes_no_edge(incomplete, scale):
    X = incomplete()
    rescaled = X | {"m1": X["m1"] * 1e4 + 7}
    assert torch.equal(build_graph(X, scale=scale).edge_index, build_graph(rescaled, scale=scale).edge_index)


def test_permuting_samples_permutes_edges(incomplete):
    X, order = incomplete(), np.random.default_rng(0).permutation(60)
    moved = build_graph({name: values[order] for name, values in X.items()}, 4)
    assert sorted(order[moved.edge_index].T.tolist()) == sorted(build_graph(X, 4).edge_index.T.tolist())


def test_sparse_counts_go_by_direction_not_length():
    counts = sp.csr_array([[1.0, 1, 0], [50, 50, 0], [0, 1, 1], [0, 40, 41]])
    counts.resize(4, 5000)
    assert build_graph({"words": counts}, 2).edge_index[0].tolist() == [1, 0, 3, 2]


def test_frames_and_labels_are_joined_by_id():
    X = {"a": pd.DataFrame({"v": [0.0, 1, 9]}, list("pqr")), "b": pd.DataFrame({"v": [0.0, 1]}, list("sr"))}
    graph = build_graph(X, 2, y=pd.Series(["no", "yes"], list("rq")))
    assert graph.ids.tolist() == list("rqps")
    assert (graph.y.tolist(), graph.classes) == ([0, 1, -1, -1], ["no", "yes"])
    assert ["".join(graph.ids[pair]) for pair in graph.edge_index.T.numpy()] == ["qr", "sr", "pq", "qp", "rs"]


def test_a_modality_that_nobody_has_gets_no_block(incomplete):
    X = incomplete()
    graph = build_graph(X | {"never": np.full((60, 2), np.nan)})
    assert torch.equal(graph.edge_index, build_graph(X).edge_index)
    assert graph.attach({"never": np.ones((1, 2))}).edge_index.shape == (2, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "at least 1"),
        ({"k": 2.5}, "integer"),
        ({"blocks": "some"}, "blocks must"),
        ({"connect": "ring"}, "connect must"),
        ({"y": [0, 1]}, "one label for each of 3"),
        ({"distributed": True}, "init_process_group"),
        ({"X": {"note": ["a b", "c d"]}}, "'note'.*numeric"),
        ({"X": {"a": np.array([[1, np.nan]])}, "scale": False}, "'a'.*scale=True"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        build_graph(**{"X": {"a": np.eye(3)}} | options)


RANK = """
import sys, numpy as np, torch.distributed as dist
from hypergraph import build_graph
from hypergraph.search import neighbour_index
neighbour_index.MAX_EXACT = 300
folder, rank = sys.argv[1], int(sys.argv[2])
dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
build_graph(dict(np.load(f"{folder}/X.npz")), distributed=True).save(f"{folder}/{rank}")
dist.destroy_process_group()
"""


def test_two_ranks_each_get_the_graph_of_one_process(incomplete, tmp_path, monkeypatch):
    monkeypatch.setattr("hypergraph.search.neighbour_index.MAX_EXACT", 300)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    X = incomplete(601) | {"single": np.vstack([[1.0], np.full((600, 1), np.nan)])}
    np.savez(tmp_path / "X.npz", **X)
    ranks = [subprocess.Popen([sys.executable, "-c", RANK, tmp_path, rank]) for rank in "01"]
    try:
        assert [rank.wait(timeout=120) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    for rank in "01":
        assert all(map(torch.equal, load_graph(tmp_path / rank).stars, build_graph(X).stars))
