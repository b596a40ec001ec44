import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Batch

from hypergraph import build_graph, load_graph
from hypergraph.search import neighbour_index


@pytest.fixture(params=["exact", "approximate"])
def search(request, monkeypatch):
    if request.param == "approximate":
        monkeypatch.setattr(neighbour_index, "MAX_EXACT", 20)


def same(first, second):
    return all(map(torch.equal, first, second))


@pytest.mark.parametrize("options", [{}, {"blocks": "all", "connect": "clique"}])
@pytest.mark.parametrize("levels", [None, 3])
def test_stored_rows_that_exclude_themselves_get_their_stored_edges(incomplete, search, options, levels):
    X = incomplete(300, levels=levels)
    graph = build_graph(X, 5, **options)
    assert same(graph.attach(X, exclude=torch.arange(300)), graph.stars)


@pytest.mark.parametrize("levels", [None, 2, 5])
def test_a_row_gets_the_same_edges_alone_as_in_a_batch(incomplete, search, levels):
    graph = build_graph(incomplete(400, (1, 8, 30), levels=levels))
    new = incomplete(5000, (1, 8, 30), levels=levels, seed=1)
    (source, target), block, distance = graph.attach(new)
    for row in range(25):
        alone = graph.attach({name: values[[row]] for name, values in new.items()})
        own = target == row
        assert same((alone.edge_index[0], *alone[1:]), (source[own], block[own], distance[own]))


def test_an_unseen_pattern_uses_the_largest_block_it_contains():
    values = np.random.default_rng(0).normal(size=(40, 2))
    early = np.arange(40)[:, None] < 20
    X = {"a": np.where(early, values, np.nan), "b": np.where(early, values, np.nan)}
    graph = build_graph(X | {"c": np.where(early, np.nan, values)}, 3)
    used = graph.attach(dict.fromkeys("cba", values[:1])).edge_block.unique()
    assert graph.blocks[used].int().tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]]


def test_new_columns_are_matched_by_name_and_mismatches_are_named(incomplete):
    frame = pd.DataFrame(incomplete(absent=0)["m0"], columns=list("xyz"))
    graph = build_graph({"a": frame})
    assert same(graph.attach({"a": frame[list("zxy")]}), graph.attach({"a": frame}))
    for X, message in [
        ({"b": frame}, "unknown modalities"),
        ({"a": frame[["x", "y"]]}, "'z'"),
        ({"a": np.ones((1, 2))}, "has 2 columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            graph.attach(X)
    with pytest.raises(ValueError, match="exclude needs"):
        graph.attach({"a": frame}, exclude=[0])


def test_saved_and_copied_graphs_attach_like_the_original(incomplete, search, tmp_path):
    X = {name: pd.DataFrame(values).rename("s{}".format) for name, values in incomplete(300).items()}
    graph, new = build_graph(X, connect="clique", y=np.arange(300) % 3), incomplete(seed=1)
    expected = graph.attach(new)
    graph.save(tmp_path / "g")
    for other in (
        load_graph(tmp_path / "g"),
        graph.clone(),
        copy.copy(graph),
        pickle.loads(pickle.dumps(graph)),
    ):
        assert same(other.attach(new), expected) and torch.equal(other.edge_index, graph.edge_index)
        assert other.ids.equals(graph.ids) and other.classes == [0, 1, 2]


@pytest.mark.parametrize("connect", ["star", "clique"])
def test_a_batch_keeps_each_graphs_patterns_blocks_and_hyperedges(incomplete, connect):
    graphs = [build_graph(incomplete(rows, seed=rows), 4, connect=connect) for rows in (9, 50)]
    batch = Batch.from_data_list(graphs)
    assert torch.equal(batch.patterns[batch.node_type], batch.present)
    assert torch.equal(batch.blocks[batch.edge_block], torch.cat([g.blocks[g.edge_block] for g in graphs]))
    assert (batch.to_scipy()[9:, graphs[0].num_hyperedges :] != graphs[1].to_scipy()).nnz == 0
    assert same(batch[1].stars, graphs[1].stars)
    with pytest.raises(ValueError, match="whole graph"):
        batch.attach(incomplete())


def test_moving_a_graph_moves_its_tensors_and_attachments(incomplete):
    graph = build_graph(incomplete()).to("meta")
    assert graph.edge_distance.is_meta and graph.patterns.is_meta
    assert graph.attach(incomplete(2)).edge_index.is_meta


def test_fractional_labels_become_quartiles():
    graph = build_graph(np.eye(9), y=[*np.arange(8) / 3, np.nan])
    assert graph.y.tolist() == [0, 0, 1, 1, 2, 2, 3, 3, -1]
