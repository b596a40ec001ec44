import copy
import math
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close
from torch_geometric import EdgeIndex
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GATConv, Sequential
from torch_geometric.utils import add_remaining_self_loops, coalesce, contains_self_loops, scatter, softmax

from hgmf.nn import MBGATConv

BACKENDS = pytest.mark.parametrize("backend", ["fused", "scatter"])
FORMS = pytest.mark.parametrize(
    "form",
    [{"backend": "fused"}, {"backend": "scatter"}, {"weights": "shared"}, {"weights": "pair"}],
    ids=["fused", "scatter", "shared", "pair"],
)


def dense_mbgat(z, edge_index, node_type, W, V, a, b, inner_act, act, bias=None, group_mass=False):
    """One head of the layer's equations, node by node. W and V are functions of two types."""
    rows = []
    for i, p in enumerate(node_type.tolist()):
        own, scores, messages = W(p, p) @ z[i], [], []
        for q in range(len(a)):
            edges = [
                (k, j) for k, (j, to) in enumerate(edge_index.T.tolist()) if to == i and node_type[j] == q
            ]
            if not edges:
                continue
            e = [F.leaky_relu(a[q] @ torch.cat([W(p, q) @ z[i], W(q, q) @ z[j]]), 0.2) for _, j in edges]
            e = torch.stack(e) + (0 if bias is None else bias[[k for k, _ in edges]])
            s = inner_act(sum(alpha * W(q, q) @ z[j] for alpha, (_, j) in zip(e.softmax(0), edges)))
            r = F.leaky_relu(b(p, own, s, V(q, p) @ s), 0.2)
            scores.append(r + e.logsumexp(0) if group_mass else r)
            messages.append(V(q, p) @ s)
        rows.append(act(own + (torch.stack(scores).softmax(0) @ torch.stack(messages) if scores else 0)))
    return torch.stack(rows)


def test_pair_form_equals_the_published_equations(make_conv, make_graph):
    widths, graph = [6, 2, 5], make_graph()
    conv = make_conv(widths, weights="pair", act="sigmoid", inner_act="sigmoid")
    z = [row[: widths[p]] for row, p in zip(graph.x, graph.node_type)]

    def head(h):
        neighbour, centre, own, message = conv.weights.att[:, :, h].unbind(1)
        b = torch.cat([own, message], 1)
        return dense_mbgat(
            z,
            graph.edge_index,
            graph.node_type,
            W=lambda p, q: conv.weights.w[p][q, h],
            V=lambda q, p: conv.weights.v[q, p, h],
            a=torch.cat([centre, neighbour], 1),
            b=lambda p, own, s, message: b[p] @ torch.cat([own, message]),
            inner_act=torch.sigmoid,
            act=torch.sigmoid,
        )

    assert_close(conv(**vars(graph)), torch.cat([head(0), head(1)], 1))


@BACKENDS
@pytest.mark.parametrize("group_mass", [False, True])
def test_shared_form_equals_the_equations_with_tied_matrices(make_conv, make_graph, backend, group_mass):
    conv, graph = (
        make_conv(weights="shared", edge_dim=2, backend=backend, group_mass=group_mass),
        make_graph(),
    )
    edge_attr, edge_weight, weights = torch.randn(50, 2), torch.rand(50), conv.weights

    def head(h):
        neighbour, centre, own, message = (weights.att + weights.att_offset)[:, :, h].unbind(1)
        W = ((1 + weights.gain[:, :, None]) * weights.w[0])[:, 4 * h : 4 * h + 4]
        b = torch.cat([own, message], 1)
        return dense_mbgat(
            *vars(graph).values(),
            W=lambda p, q: W[p],
            V=lambda q, p: weights.v[h],
            a=torch.cat([centre, neighbour], 1),
            b=lambda p, own, s, message: b[p] @ torch.cat([own, s]),
            inner_act=torch.relu,
            act=lambda value: value,
            bias=edge_attr @ conv.lin_edge.weight[h] + edge_weight.log(),
            group_mass=group_mass,
        )

    out = conv(**vars(graph), edge_attr=edge_attr, edge_weight=edge_weight)
    assert_close(out, torch.cat([head(0), head(1)], 1))


@BACKENDS
@pytest.mark.parametrize("width", [6, 8])
def test_light_form_equals_the_equations_with_self_loops_and_no_other_matrix(
    make_conv, make_graph, backend, width
):
    conv, graph = make_conv(width, backend=backend), make_graph(width=width)
    graph.edge_index, edge_weight = coalesce(graph.edge_index, torch.rand(50))
    weights = conv.weights
    w = torch.eye(8) + weights.w[0] / 8**0.5 if width == 8 else weights.w[0]
    edge_index, looped_weight = add_remaining_self_loops(graph.edge_index, edge_weight)
    assert contains_self_loops(graph.edge_index)

    def head(h):
        neighbour, centre, own, message = (weights.att + weights.att_offset)[:, :, h].unbind(1)
        W = ((1 + weights.gain[:, :, None]) * w)[:, 4 * h : 4 * h + 4]
        b = torch.cat([own, message], 1)
        with_root = dense_mbgat(
            graph.x,
            edge_index,
            graph.node_type,
            W=lambda p, q: W[p],
            V=lambda q, p: torch.eye(4),
            a=torch.cat([centre, neighbour], 1),
            b=lambda p, own, s, message: b[p] @ torch.cat([own, s]),
            inner_act=lambda value: value,
            act=lambda value: value,
            bias=looped_weight.log(),
            group_mass=True,
        )
        return with_root - torch.einsum("ncd,nd->nc", W[graph.node_type], graph.x)

    assert_close(conv(**vars(graph), edge_weight=edge_weight), torch.cat([head(0), head(1)], 1) + conv.bias)


@BACKENDS
@pytest.mark.parametrize("concat", [False, True])
def test_with_one_type_the_default_layer_is_gatconv(make_conv, make_graph, backend, concat):
    conv, graph = make_conv(num_types=None, concat=concat, backend=backend), make_graph()
    gat, weights, edge_index = GATConv(6, 4, 2, concat=concat), conv.weights, coalesce(graph.edge_index)
    neighbour, centre = (weights.att + weights.att_offset)[0, :2, None]
    w = (1 + weights.gain.T) * weights.w[0]
    gat.load_state_dict({"att_src": neighbour, "att_dst": centre, "lin.weight": w, "bias": conv.bias})
    assert_close(conv(graph.x, edge_index), gat(graph.x, edge_index))


@BACKENDS
@pytest.mark.parametrize("heads", [1, 2])
def test_with_zero_attention_vectors_the_two_levels_are_one_flat_softmax(make_graph, backend, heads):
    graph, logits = make_graph(), torch.randn(50)
    conv = MBGATConv(6, 6, 3, heads, project=False, root_weight=False, inner_act=None, backend=backend)
    torch.nn.init.zeros_(conv.weights.att)
    src, dst = graph.edge_index
    expected = scatter(softmax(logits, dst)[:, None] * graph.x[src], dst, dim_size=12)
    assert_close(conv(**vars(graph), edge_weight=logits.exp()), expected.repeat(1, heads))


def test_returned_weights_are_normalised_and_reproduce_the_output(make_conv, make_graph):
    conv, graph = make_conv(6, 3, project=False, root_weight=False, inner_act=None), make_graph()
    out, ((src, dst), alpha, beta) = conv(**vars(graph), return_attention_weights=True)
    for index, weight in (dst * 3 + graph.node_type[src], alpha), (dst, alpha * beta):
        assert_close(scatter(weight, index)[index], torch.ones(50, 2))
    messages = (alpha * beta)[:, :, None] * graph.x.view(12, 2, 3)[src]
    assert_close(out, scatter(messages, dst, dim_size=12).flatten(1))
    assert_close(out, conv(**vars(graph)))


@pytest.mark.parametrize("weights", ["light", "shared", "pair"])
def test_first_and_second_derivatives_match_finite_differences(make_conv, make_graph, weights):
    conv = make_conv(weights=weights, edge_dim=2, inner_act="sigmoid").double()
    graph = make_graph(dtype=torch.double)

    def run(x, edge_attr, edge_weight, *values):
        parameters = dict(zip(dict(conv.named_parameters()), values))
        arguments = x, graph.edge_index, graph.node_type, edge_attr
        return torch.func.functional_call(conv, parameters, arguments, {"edge_weight": edge_weight})

    edge_inputs = (value.double().requires_grad_() for value in (torch.randn(50, 2), torch.rand(50) + 0.5))
    inputs = graph.x, *edge_inputs, *conv.parameters()
    assert torch.autograd.gradcheck(run, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(run, inputs, fast_mode=True)


@FORMS
def test_permuting_nodes_and_edges_permutes_the_output(make_conv, make_graph, form):
    conv, graph, order = make_conv(**form), make_graph(), torch.randperm(12)
    edge_index = order.argsort()[graph.edge_index][:, torch.randperm(50)]
    assert_close(conv(graph.x[order], edge_index, graph.node_type[order]), conv(**vars(graph))[order])


@FORMS
@pytest.mark.parametrize("scale", [1e4, -1e4, 1e30])
def test_huge_logits_stay_finite(make_conv, make_graph, with_gradients, form, scale):
    conv, graph = make_conv(edge_dim=1, **form), make_graph()
    graph.x = graph.x * 1e4
    results = with_gradients(conv, **vars(graph), edge_attr=torch.rand(50) * scale)
    assert all(result.isfinite().all() for result in results)


@FORMS
@pytest.mark.parametrize("edges", [0, 50])
def test_a_node_without_neighbours_gets_no_message(make_conv, make_graph, with_gradients, form, edges):
    conv = make_conv(
        root_weight=False, add_self_loops=False, bias=False, inner_act="sigmoid", edge_dim=1, **form
    )
    inputs = {"edge_attr": torch.rand(edges), "edge_weight": torch.rand(edges)}
    results = with_gradients(conv, **vars(make_graph(edges=edges)), **inputs)
    assert results[0][-1].eq(0).all()
    assert all(result.isfinite().all() for result in results)


@FORMS
def test_a_graph_without_nodes_gives_no_rows(make_conv, form):
    x, nothing = torch.empty(0, 6, requires_grad=True), torch.empty(2, 0, dtype=torch.long)
    out = make_conv(**form)(x, nothing, nothing[0])
    out.sum().backward()
    assert out.shape == (0, 8)


@FORMS
@pytest.mark.parametrize("group_mass", [False, True])
def test_weight_zero_removes_the_edge(make_conv, make_graph, with_gradients, form, group_mass):
    conv, graph = (
        make_conv(inner_act="sigmoid", group_mass=group_mass, add_self_loops=False, **form),
        make_graph(),
    )
    keep = (torch.rand(50) < 0.5) & (graph.edge_index[1] != 0)
    weight = (torch.rand(50) * keep).requires_grad_()
    masked = with_gradients(conv, **vars(graph), edge_weight=weight)
    graph.edge_index = graph.edge_index[:, keep]
    assert masked[2][~keep].eq(0).all()
    masked[2] = masked[2][keep]
    assert_close(masked, with_gradients(conv, **vars(graph), edge_weight=weight[keep]), atol=1e-4, rtol=1e-4)


@FORMS
def test_nan_reaches_only_the_nodes_that_read_it(make_conv, make_graph, form):
    graph = make_graph()
    graph.x = graph.x.index_fill(0, torch.tensor([3]), math.nan)
    readers = {3, *graph.edge_index[1, graph.edge_index[0] == 3].tolist()}
    assert set(make_conv(**form)(**vars(graph)).isnan().any(1).nonzero().flatten().tolist()) == readers


@FORMS
def test_padding_past_a_types_width_is_never_read(make_conv, make_graph, with_gradients, form):
    conv, graph = make_conv([6, 2, 5], **form), make_graph()
    expected = with_gradients(conv, **vars(graph))
    graph.x = graph.x.masked_fill(torch.arange(6) >= torch.tensor([6, 2, 5])[graph.node_type, None], math.nan)
    assert_close(with_gradients(conv, **vars(graph)), expected)


@FORMS
def test_bipartite_input_equals_the_joined_graph(make_conv, form):
    conv, x_src, x_dst = make_conv([6, 6, 2], **form), torch.randn(9, 6), torch.randn(4, 2)
    types = torch.randint(2, (9,)), torch.full((4,), 2)
    src, dst = torch.randint(9, (20,)), torch.randint(4, (20,))
    joined = conv(torch.cat([x_src, F.pad(x_dst, (0, 4))]), torch.stack([src, dst + 9]), torch.cat(types))
    assert_close(conv((x_src, x_dst), torch.stack([src, dst]), types), joined[9:])


@BACKENDS
def test_type_features_serve_any_table_of_types(make_conv, make_graph, backend):
    conv, graph = make_conv(num_types=None, type_dim=4, backend=backend), make_graph()
    bits = torch.tensor([[1, 0, 0, 1], [0, 1, 1, 0], [1, 1, 0, 0]], dtype=torch.bool)
    by_index = MBGATConv(6, 4, 3, 2)
    state = conv.state_dict()
    for name in "weights.att_offset", "weights.gain":
        state[name] = torch.stack([state[name][row].sum(0) for row in bits])
    by_index.load_state_dict(state)
    expected = by_index(**vars(graph))
    assert_close(conv(**vars(graph), type_attr=bits), expected)
    longer = torch.cat([torch.ones(500, 4), bits])
    assert_close(conv(graph.x, graph.edge_index, graph.node_type + 500, type_attr=longer), expected)


def test_shared_form_grows_linearly_with_the_types():
    sizes = [sum(p.numel() for p in MBGATConv(8, 8, types).parameters()) for types in (10, 20, 30)]
    assert sizes[2] - sizes[1] == sizes[1] - sizes[0]


@FORMS
def test_reset_parameters_restores_a_fresh_layer(form):
    fresh = MBGATConv(6, 4, 3, edge_dim=2, **form)
    used = copy.deepcopy(fresh)
    for parameter in used.parameters():
        torch.nn.init.ones_(parameter)
    for conv in fresh, used:
        torch.manual_seed(1)
        conv.reset_parameters()
    assert_close(used.state_dict(), fresh.state_dict())


def test_works_in_sequential_on_a_batch(make_conv, make_graph):
    signature = "x, edge_index, node_type"
    layers = [
        (make_conv(), f"{signature} -> x"),
        torch.nn.ReLU(inplace=True),
        (make_conv(8), f"{signature} -> x"),
    ]
    model, graphs = Sequential(signature, layers), [make_graph(), make_graph(nodes=5)]
    batch = Batch.from_data_list([Data(**vars(graph)) for graph in graphs])
    out = model(batch.x, batch.edge_index, batch.node_type)
    assert_close(out, torch.cat([model(**vars(graph)) for graph in graphs]))


@BACKENDS
@pytest.mark.parametrize("convert", [torch.Tensor.int, EdgeIndex, lambda index: index.T.contiguous().T])
def test_other_forms_of_edge_index_give_the_same(make_conv, make_graph, with_gradients, backend, convert):
    conv, graph = make_conv(backend=backend), make_graph()
    expected = with_gradients(conv, **vars(graph))
    graph.edge_index, graph.node_type = convert(graph.edge_index), graph.node_type.to(torch.uint8)
    assert_close(with_gradients(conv, **vars(graph)), expected)


@pytest.mark.parametrize("weights", ["light", "shared", "pair"])
def test_bfloat16_and_autocast_are_close_to_float32(make_conv, make_graph, weights):
    conv, graph = make_conv(weights=weights), make_graph()
    expected = conv(**vars(graph))
    with torch.autocast("cpu"):
        assert_close(conv(**vars(graph)).float(), expected, atol=0.1, rtol=0.1)
    out = conv.bfloat16()(graph.x.bfloat16(), graph.edge_index, graph.node_type)
    assert_close(out, expected.bfloat16(), atol=0.1, rtol=0.1)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("weights", ["light", "shared", "pair"])
def test_cuda_agrees_with_the_cpu(make_conv, make_graph, with_gradients, weights):
    conv = make_conv(weights=weights, edge_dim=2)
    inputs = {**vars(make_graph()), "edge_attr": torch.randn(50, 2), "edge_weight": torch.rand(50).round()}
    expected = with_gradients(conv, **inputs)
    inputs = {name: value.cuda() for name, value in inputs.items()}
    assert_close(with_gradients(conv.cuda(), **inputs), expected, check_device=False, atol=1e-4, rtol=1e-4)
    inputs["edge_index"][0, 0] = 12
    with pytest.raises(ValueError, match="edge_index"):
        conv(**inputs)


@FORMS
@pytest.mark.parametrize("value", [-1, 12, 2**40])
@pytest.mark.parametrize("name, at", [("edge_index", (0, 7)), ("edge_index", (1, 7)), ("node_type", 7)])
def test_an_index_out_of_range_is_an_error(make_conv, make_graph, form, value, name, at):
    conv, inputs = make_conv(**form), vars(make_graph())
    conv(**inputs)
    inputs[name][at] = value
    with pytest.raises(ValueError, match=f"{name}.* holds {value},"):
        conv(**inputs)


@BACKENDS
@pytest.mark.parametrize(
    "change, message",
    [
        ({"x": torch.ones(12, 5)}, r"x has shape \[12, 5\]"),
        ({"size": (12, 11)}, "x has 12 rows"),
        ({"edge_index": None}, "give edge_index"),
        ({"node_type": torch.ones(12)}, "must hold integers"),
        ({"edge_type": torch.ones(50).long()}, "needs a layer with num_relations"),
        ({"edge_index": torch.ones(50, 2).long()}, r"shape \[2, E\]"),
        ({"edge_index": torch.ones(2, 50)}, "must hold integers"),
        ({"node_type": torch.ones(11).long()}, "x has 12 rows"),
        ({"edge_attr": torch.ones(50, 2)}, "edge_dim=None"),
        ({"edge_weight": torch.ones(49)}, "50 edges"),
        ({"edge_weight": 48.5 - torch.arange(50)}, "negative at edge 49"),
        ({"type_attr": torch.ones(3, 2)}, "type_dim=None"),
    ],
)
def test_bad_input_is_named(make_conv, make_graph, backend, change, message):
    with pytest.raises(ValueError, match=message):
        make_conv(backend=backend)(**vars(make_graph()) | change)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"num_types": None}, r"outside the range \[0, 1\)"),
        ({"in_channels": -2}, "at least 1"),
        ({"num_relations": 0}, "at least 1"),
        ({"dropout": 1.5}, "dropout must be"),
        ({"in_channels": [6, 6]}, "lists 2 widths"),
        ({"in_channels": [6, 7, 6]}, "type 1 need 7"),
        ({"weights": "tied"}, "weights must be"),
        ({"weights": "pair", "type_dim": 2}, "need weights='shared'"),
        ({"type_dim": 2}, "type_attr has no value"),
        ({"project": False}, "needs in_channels equal"),
        ({"act": "rleu"}, "no activation named 'rleu'"),
        ({"backend": "numba"}, "backend must be"),
        ({"backend": "fused", "weights": "pair"}, "needs weights='light' or 'shared'"),
        ({"backend": "fused", "inner_act": "tanh"}, "needs inner_act"),
    ],
)
def test_bad_settings_are_named(make_conv, make_graph, options, message):
    with pytest.raises(ValueError, match=message):
        make_conv(**options)(**vars(make_graph()))


def test_importing_the_layer_loads_neither_faiss_nor_the_estimators():
    code = "import sys; from hgmf.nn import MBGATConv; print({'faiss', 'hypergraph'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
