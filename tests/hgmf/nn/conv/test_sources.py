"""Relations, edge features, hyperedges and self loops."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close
from torch_geometric.nn import HypergraphConv
from torch_geometric.utils import scatter

from hgmf.nn import MBGATConv

pytestmark = pytest.mark.parametrize("backend", ["fused", "scatter"])

MEMBERS = torch.tensor([[0, 1, 2, 2, 3, 4, 5, 1, 5], [0, 0, 0, 1, 1, 1, 1, 3, 3]])


def projected(conv, graph):
    return (graph.x @ conv.weights.w[0].T) * (1 + conv.weights.gain)[graph.node_type]


def without_attention(conv):
    for name, parameter in conv.named_parameters():
        if "att" in name or "lin_edge" in name:
            torch.nn.init.zeros_(parameter)
    return conv


def mean_with_own(own, messages, target, weight):
    total = own + scatter(weight[:, None] * messages, target, dim_size=len(own))
    return total / (1 + scatter(weight, target, dim_size=len(own)))[:, None]


def test_messages_are_scaled_and_shifted_by_relation_and_by_features(make_conv, make_graph, backend):
    conv, graph = without_attention(make_conv(num_relations=4, edge_dim=2, backend=backend)), make_graph()
    relation, attr, weight = torch.randint(4, (50,)), torch.randn(50, 2), torch.rand(50)
    (source, target), z = graph.edge_index, projected(conv, graph)
    messages = (
        z[source] * (1 + 4 * conv.relations.gain.flatten(1)[relation])
        + conv.relations.shift.flatten(1)[relation]
    )
    gain, shift = conv.lin_message(attr).chunk(2, 1)
    expected = mean_with_own(z, messages * (1 + gain) + shift, target, weight) + conv.bias
    assert_close(conv(**vars(graph), edge_attr=attr, edge_weight=weight, edge_type=relation), expected)


@pytest.mark.parametrize("loops", [False, True])
def test_a_fresh_layer_tells_all_likes_from_all_hates(backend, loops):
    x, edge_index = torch.randn(3, 8), torch.tensor([[1, 2], [0, 0]])
    by_type = MBGATConv(8, 8, num_relations=2, add_self_loops=loops, backend=backend)
    by_attr = MBGATConv(8, 8, edge_dim=2, add_self_loops=loops, backend=backend)
    likes, hates = torch.tensor([0, 0]), torch.tensor([1, 1])
    assert not by_type(x, edge_index, edge_type=likes).allclose(by_type(x, edge_index, edge_type=hates))
    assert not by_attr(x, edge_index, F.one_hot(likes, 2).float()).allclose(
        by_attr(x, edge_index, F.one_hot(hates).float())
    )


def test_neighbours_are_grouped_by_relation(make_conv, make_graph, backend):
    conv, graph, relation = make_conv(num_relations=4, backend=backend), make_graph(), torch.randint(4, (50,))
    out, (edge_index, alpha, beta) = conv(**vars(graph), edge_type=relation, return_attention_weights=True)
    assert edge_index.equal(torch.cat([graph.edge_index, torch.arange(12).repeat(2, 1)], 1))
    group = graph.edge_index[1] * 4 + relation
    assert_close(scatter(alpha[:50], group)[group], torch.ones(50, 2))
    assert_close(scatter(alpha * beta, edge_index[1]), torch.ones(12, 2))
    assert_close(conv(**vars(graph), edge_type=relation), out)


def test_with_equal_attention_hyperedges_act_as_in_hypergraphconv(make_conv, backend):
    conv = without_attention(make_conv(num_types=1, add_self_loops=False, backend=backend))
    peer, x = HypergraphConv(6, 8), torch.randn(7, 6)
    peer.load_state_dict({"lin.weight": (1 + conv.weights.gain.T) * conv.weights.w[0], "bias": conv.bias})
    assert_close(conv(x, hyperedge_index=MEMBERS), peer(x, MEMBERS))


def test_hyperedges_stand_beside_edges_with_their_weights_and_relations(make_conv, make_graph, backend):
    conv, graph = without_attention(make_conv(num_relations=2, backend=backend)), make_graph()
    graph.edge_index = graph.edge_index[:, graph.edge_index[0] != graph.edge_index[1]]
    weight, relation, z = (
        torch.tensor([2.0, 0.5, 7.0, 0.0]),
        torch.tensor([1, 0, 0, 1]),
        projected(conv, graph),
    )
    means = scatter(z[MEMBERS[0]], MEMBERS[1], reduce="mean")
    means = (
        means * (1 + 4 * conv.relations.gain.flatten(1)[relation]) + conv.relations.shift.flatten(1)[relation]
    )
    expected = mean_with_own(
        z,
        torch.cat([z[graph.edge_index[0]], means[MEMBERS[1]]]),
        torch.cat([graph.edge_index[1], MEMBERS[0]]),
        torch.cat([torch.ones(graph.edge_index.size(1)), weight[MEMBERS[1]]]),
    )
    out = conv(**vars(graph), hyperedge_index=MEMBERS, hyperedge_weight=weight, hyperedge_type=relation)
    assert_close(out, expected + conv.bias)


def test_one_huge_hyperedge_costs_only_its_members(make_conv, backend):
    x, members = torch.randn(100_000, 6), torch.stack([torch.arange(100_000), torch.full((100_000,), 2**40)])
    conv = make_conv(num_types=1, add_self_loops=False, backend=backend)
    expected = conv(x.mean(0, keepdim=True), torch.zeros(2, 1).long())
    assert_close(conv(x, hyperedge_index=members), expected.expand(100_000, -1), atol=1e-4, rtol=1e-4)


def test_returned_edges_name_the_nodes_and_hyperedges_as_given(make_conv, backend):
    conv, edge_index = make_conv(num_types=1, edge_dim=1, backend=backend), torch.tensor([[6, 6], [0, 1]])
    members = torch.tensor([[0, 3], [9, 9]])
    _, (edges, alpha, _) = conv(
        torch.randn(7, 6), edge_index, torch.rand(2), hyperedge_index=members, return_attention_weights=True
    )
    assert edges.tolist() == [[6, 6, 7 + 9, 7 + 9, *range(7)], [0, 1, 0, 3, *range(7)]]
    assert alpha.shape == (11, 2)


def test_a_node_keeps_the_loop_that_it_has(make_conv, backend):
    conv, x = without_attention(make_conv(num_types=1, backend=backend)), torch.randn(2, 6)
    own = conv(x, torch.empty(2, 0).long())
    out = conv(x, torch.tensor([[0, 1], [0, 0]]), edge_weight=torch.tensor([3.0, 1.0]))
    assert_close(out, torch.stack([0.75 * own[0] + 0.25 * own[1], own[1]]))


@pytest.mark.parametrize(
    "change, message",
    [
        ({"hyperedge_index": MEMBERS + 7}, r"hyperedge_index\[0\] holds 12"),
        ({"hyperedge_index": MEMBERS.T}, "hyperedge_index must have shape"),
        ({"hyperedge_weight": torch.ones(3)}, r"hyperedge_index\[1\] holds 3"),
        ({"hyperedge_weight": -torch.ones(4)}, "negative at hyperedge 0"),
        ({"hyperedge_weight": torch.ones(4), "hyperedge_type": torch.ones(5).long()}, "4 hyperedges"),
        ({"hyperedge_type": torch.full((4,), 2)}, "hyperedge_type holds 2"),
        ({"hyperedge_index": None, "hyperedge_weight": torch.ones(4)}, "need hyperedge_index"),
        ({"edge_type": torch.full((50,), 2)}, "edge_type holds 2"),
        ({"edge_type": torch.zeros(49).long()}, "50 edges"),
        ({"edge_index": torch.tensor([[12], [0]])}, r"edge_index\[0\] holds 12"),
        ({"x": (torch.ones(12, 6), torch.ones(12, 6))}, "one set of nodes"),
    ],
)
def test_bad_input_is_named(make_conv, make_graph, backend, change, message):
    inputs = vars(make_graph()) | {"hyperedge_index": MEMBERS} | change
    with pytest.raises(ValueError, match=message):
        make_conv(num_relations=2, backend=backend)(**inputs)
