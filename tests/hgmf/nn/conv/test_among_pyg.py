"""PyG's conventions, and the tools of PyG and torch that work on a layer."""

import copy
import pickle

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.explain import AttentionExplainer, Explainer, GNNExplainer
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks
from torch_geometric.nn import Sequential, to_hetero
from torch_geometric.utils import coalesce, to_torch_coo_tensor, to_torch_csc_tensor, to_torch_csr_tensor

from hgmf.nn import MBGATConv

BACKENDS = pytest.mark.parametrize("backend", ["fused", "scatter"])
NODE_SCORES = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}


@BACKENDS
def test_dropout_removes_and_rescales_attention_in_training_only(make_conv, make_graph, backend):
    conv, graph = make_conv(dropout=0.5, backend=backend), make_graph()
    plain, (_, alpha, _) = conv.eval()(**vars(graph), return_attention_weights=True)
    assert_close(conv(**vars(graph)), plain)
    torch.manual_seed(1)
    out, (_, dropped, _) = conv.train()(**vars(graph), return_attention_weights=True)
    assert set((dropped / alpha).flatten().tolist()) == {0, 2}
    torch.manual_seed(1)
    assert_close(conv(**vars(graph)), out)


@pytest.mark.parametrize("convert", [to_torch_coo_tensor, to_torch_csr_tensor, to_torch_csc_tensor])
def test_a_sparse_matrix_gives_its_edges_and_weights(make_conv, make_graph, convert):
    conv, graph = make_conv(), make_graph()
    edge_index, weight = coalesce(graph.edge_index, torch.rand(50))
    adj_t = convert(edge_index.flip(0), weight, size=12)
    assert_close(
        conv(graph.x, adj_t, graph.node_type), conv(graph.x, edge_index, graph.node_type, None, weight)
    )


@BACKENDS
def test_size_counts_targets_that_have_no_features(make_conv, backend):
    conv, x, edge_index = make_conv(backend=backend), torch.randn(5, 6), torch.tensor([[0, 4], [1, 1]])
    out = conv((x, None), edge_index, size=(5, 3))
    assert_close(conv((x, None), to_torch_coo_tensor(edge_index.flip(0), size=(3, 5))), out)
    conv.self_loops = False
    assert_close(out, conv((x, torch.zeros(3, 6)), edge_index))


@pytest.mark.parametrize(
    "options, extra",
    [
        ({"num_types": 1}, "edge_weight"),
        ({}, "edge_weight"),
        ({}, "node_type, edge_weight"),
        ({"num_types": 1, "edge_dim": 2}, "edge_attr"),
        ({"edge_dim": 2}, "node_type, edge_attr, edge_weight"),
        ({"num_types": 1, "num_relations": 2}, "edge_type"),
        ({"num_relations": 2}, "node_type, edge_type"),
    ],
)
def test_sequential_passes_what_describes_the_edges(make_conv, make_graph, options, extra):
    conv, graph, signature = make_conv(**options), make_graph(), f"x, edge_index, {extra}"
    by_edge = {
        "edge_attr": torch.randn(50, 2),
        "edge_weight": torch.rand(50),
        "edge_type": torch.arange(50) % 2,
    }
    inputs = {name: (vars(graph) | by_edge)[name] for name in signature.split(", ")}
    assert_close(Sequential(signature, [(conv, f"{signature} -> x")])(*inputs.values()), conv(**inputs))


@pytest.mark.parametrize("weights", ["light", "shared", "pair"])
def test_lazy_widths_are_read_from_the_first_input_or_from_a_state_dict(weights):
    conv = MBGATConv((-1, -1), 4, weights=weights, edge_dim=-1)
    untouched, inputs = (
        copy.deepcopy(conv),
        ((torch.randn(5, 3), torch.randn(2, 7)), torch.tensor([[0, 4], [1, 1]])),
    )
    untouched.load_state_dict(conv.state_dict())
    out = conv(*inputs, edge_attr=torch.ones(2, 9))
    assert [w.size(-1) for w in conv.weights.w] == [3, 7]
    untouched.load_state_dict(conv.state_dict())
    assert_close(untouched(*inputs, edge_attr=torch.ones(2, 9)), out)


def test_a_lazy_layer_names_a_later_input_of_another_width(make_graph):
    conv, graph = MBGATConv(-1, 4), make_graph()
    conv(graph.x, graph.edge_index)
    with pytest.raises(ValueError, match="in_channels=6"):
        conv(graph.x[:, :5], graph.edge_index)


def test_survives_pickling(make_conv, make_graph):
    conv, graph = make_conv(), make_graph()
    assert_close(pickle.loads(pickle.dumps(conv))(**vars(graph)), conv(**vars(graph)))


@BACKENDS
def test_an_explainers_mask_scales_each_edges_message(make_conv, make_graph, backend):
    conv, graph, mask = (
        make_conv(6, 6, 1, 1, project=False, root_weight=False, inner_act=None, backend=backend),
        make_graph(),
        torch.rand(50),
    )
    (source, target), inputs = graph.edge_index, (graph.x, graph.edge_index)
    before, (_, alpha, _) = conv(*inputs, return_attention_weights=True)
    set_masks(conv, mask, graph.edge_index, apply_sigmoid=False)
    assert_close(
        conv(*inputs), torch.zeros(12, 6).index_add(0, target, mask[:, None] * alpha * graph.x[source])
    )
    with pytest.raises(ValueError, match="mask that fits"):
        conv(graph.x, graph.edge_index[:, 1:])
    clear_masks(conv)
    assert_close(conv(*inputs), before)


def test_gnnexplainer_finds_the_edge_that_decides():
    conv = MBGATConv(2, 2)
    x, edge_index = torch.tensor([[0.0, 3], [7, 0], [0, 3], [1, 1]]), torch.tensor([[1, 2, 0], [0, 0, 3]])
    torch.nn.init.zeros_(conv.weights.w[0])
    torch.nn.init.zeros_(conv.weights.att)
    explainer = Explainer(conv, GNNExplainer(40, lr=0.2), "model", NODE_SCORES, edge_mask_type="object")
    decisive, contrary, elsewhere = explainer(x, edge_index, index=0).edge_mask
    assert decisive > 0.5 > contrary > elsewhere == 0


def test_attentionexplainer_reports_each_edges_share(make_conv, make_graph):
    conv, graph = make_conv(), make_graph()
    explainer = Explainer(conv, AttentionExplainer(), "model", NODE_SCORES, edge_mask_type="object")
    _, (_, alpha, beta) = conv(**vars(graph), return_attention_weights=True)
    assert_close(explainer(**vars(graph)).edge_mask, (alpha * beta).amax(1)[:50])


def test_to_hetero_sums_a_layer_for_each_relation():
    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = MBGATConv((-1, -1), 4), MBGATConv(4, 4)

        def forward(self, x, edge_index):
            return self.second(self.first(x, edge_index), edge_index)

    x, pairs = {"u": torch.randn(4, 3), "i": torch.randn(2, 5)}, torch.tensor([[0, 1, 3], [1, 1, 0]])
    edges = {("u", "buys", "i"): pairs, ("i", "sold", "u"): pairs.flip(0), ("u", "knows", "u"): pairs}
    model = to_hetero(Network(), (list(x), list(edges)))
    out = model(x, edges)
    for layers in model.first, model.second:
        x = {
            "i": layers["u__buys__i"]((x["u"], x["i"]), pairs),
            "u": layers["i__sold__u"]((x["i"], x["u"]), pairs.flip(0)) + layers["u__knows__u"](x["u"], pairs),
        }
    assert_close(out, x)


@pytest.mark.parametrize("options", [{}, {"in_channels": [6, 2, 5]}, {"weights": "pair"}])
def test_torch_func_agrees_with_autograd(make_conv, make_graph, options):
    conv, graph, weight = make_conv(**options), make_graph(), torch.rand(50)

    def run(x):
        return conv(x, graph.edge_index, graph.node_type, edge_weight=weight)

    jacobian, x, direction = (
        torch.autograd.functional.jacobian(run, graph.x),
        graph.x.detach(),
        torch.randn(12, 6),
    )
    assert_close(torch.autograd.functional.jacobian(run, x, vectorize=True), jacobian)
    assert_close(torch.func.jacfwd(run)(x), jacobian)
    assert_close(torch.func.jacrev(run)(x), jacobian)
    assert_close(torch.func.grad(lambda x: run(x).sum())(x), jacobian.sum((0, 1)))
    assert_close(torch.func.vmap(run)(torch.stack([x, direction]))[1], run(direction))
    with torch.autograd.forward_ad.dual_level():
        out = run(torch.autograd.forward_ad.make_dual(x, direction))
        assert_close(torch.autograd.forward_ad.unpack_dual(out).tangent, (jacobian * direction).sum((2, 3)))


@pytest.mark.parametrize(
    "options, linked",
    [
        ({"in_channels": [6, 2, 5]}, False),
        ({"in_channels": [6, 2], "num_types": 2, "weights": "pair"}, False),
        ({"num_relations": 2}, True),
        ({"num_relations": 2, "backend": "scatter"}, True),
    ],
)
def test_compiled_and_exported_layers_serve_other_edges_too(
    make_conv, make_graph, with_gradients, options, linked
):
    conv = make_conv(**options)

    def make_inputs():
        links = {"edge_type": torch.randint(2, (50,)), "hyperedge_index": torch.randint(12, (2, 9))}
        return vars(make_graph(types=conv.num_types)) | (links if linked else {})

    torch.compiler.reset()
    compiled = torch.compile(conv, fullgraph=True, backend="aot_eager")
    exported = torch.export.export(conv, (), make_inputs()).module()
    for inputs in make_inputs(), make_inputs():
        assert_close(with_gradients(compiled, **inputs), with_gradients(conv, **inputs))
        assert_close(exported(**inputs), conv(**inputs))


def test_whole_numbers_after_edge_index_are_weights():
    conv, x, edge_index = MBGATConv(4, 2), torch.randn(3, 4), torch.tensor([[1, 2], [0, 0]])
    assert_close(conv(x, edge_index, torch.tensor([1, 3])), conv(x, edge_index, torch.tensor([1.0, 3.0])))
