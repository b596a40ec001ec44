import contextlib
import weakref

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from hgmf.nn.conv.sorted_edges import sorted_edges


def test_edges_are_sorted_by_target_and_grouped_by_type():
    edges = sorted_edges(torch.tensor([[3, 0, 1, 2], [2, 0, 2, 2]]), torch.tensor([0, 0, 1, 1]), 3, 2)
    assert edges.edge_ptr.tolist() == [0, 1, 1, 4]
    assert edges.source.tolist() == [0, 3, 1, 2]
    assert edges.group.tolist() == [0, 0, 1, 0]
    assert edges.group_type.tolist() == [0, 1, 0]


def test_alternating_graphs_are_each_sorted_once_and_freed_with_their_tensor(make_graph):
    graphs = [make_graph() for _ in range(20)]

    def sort_all():
        return [sorted_edges(graph.edge_index, graph.node_type, 12, 3).source for graph in graphs]

    first = [weakref.ref(source) for source in sort_all()]
    assert all(ref() is source for ref, source in zip(first, sort_all()))
    graphs.clear()
    assert all(ref() is None for ref in first)


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.inference_mode])
@pytest.mark.parametrize("view", [torch.Tensor.detach, torch.Tensor.numpy])
@pytest.mark.parametrize("name", ["edge_index", "node_type"])
def test_a_change_in_place_is_noticed(make_conv, make_graph, mode, view, name):
    conv = make_conv(backend="fused")
    with mode():
        inputs = vars(make_graph())
        before = conv(**inputs)
        view(inputs[name])[..., :5] = 1
        after = conv(**inputs)
        conv.backend = "scatter"
        assert_close(after, conv(**inputs))
        assert not after.allclose(before)


def test_skewed_degrees_are_split_into_equal_work():
    targets = (torch.rand(20_000) ** 2 * 2000).long()
    edges = sorted_edges(torch.stack([targets * 0, targets]), torch.tensor([0]), 2000, 1)
    spans = edges.split(4)
    assert np.concatenate([np.arange(*span) for span in spans]).tolist() == list(range(2000))
    assert all(4000 < edges.edge_ptr[stop] - edges.edge_ptr[start] < 6000 for start, stop in spans)
