import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from hgmf.nn.conv.fused import fused_aggregate, operator
from hgmf.nn.conv.scatter import scatter_aggregate
from hgmf.nn.conv.terms import Terms, TypedEdges


def operands(sources=9, targets=7, edges=40, types=3, heads=2, channels=5, loops=False):
    """The operator's graph and tensors. Low-numbered targets are hubs."""
    shapes = [(size, heads, channels) for size in (sources, targets)] + [
        (types, 4, heads, channels),
        (edges + targets * loops, heads),
        (edges + targets * loops, heads),
    ]
    edge_index = torch.stack([torch.randint(sources, (edges,)), (torch.rand(edges) ** 3 * targets).long()])
    floats = [(torch.randn(shape) / 2).requires_grad_() for shape in shapes]
    type_src, type_dst = (torch.randint(types, (size,)) for size in (sources, targets))
    return [*floats, edge_index, type_src, type_dst, sources - targets if loops else None]


def run_fused(tensors, inner_slope=0.0, sigmoid=False, group_mass=True):
    out = fused_aggregate(*tensors, 0.2, inner_slope, sigmoid, group_mass)
    return [out, *torch.autograd.grad(out.square().sum(), tensors[:5])]


def run_scatter_in_double(tensors, inner_act=torch.relu, group_mass=True):
    *floats, bias, mask = (tensor.double() for tensor in tensors[:5])
    edges = TypedEdges(*tensors[5:8], bias, mask, tensors[8])
    out, _ = scatter_aggregate(Terms(*floats), edges, 0.2, inner_act, group_mass)
    return [out.float(), *torch.autograd.grad(out.square().sum(), tensors[:5])]


@pytest.fixture
def large():
    """Enough edges to be cut into several parts, both ways."""
    return operands(sources=500, targets=700, edges=140_000)


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    sizes=st.tuples(*(st.integers(1, most) for most in (30, 30, 300, 40, 3, 16))),
    act=st.sampled_from([(None, 1.0, False), (torch.relu, 0.0, False), (torch.sigmoid, 0.0, True)]),
    group_mass=st.booleans(),
    loops=st.booleans(),
)
def test_kernel_agrees_with_scatter_on_any_shape(sizes, act, group_mass, loops):
    torch.manual_seed(0)
    tensors = operands(*sizes, loops=loops and sizes[0] >= sizes[1])
    expected = run_scatter_in_double(tensors, act[0], group_mass)
    assert_close(run_fused(tensors, *act[1:], group_mass), expected, atol=2e-4, rtol=2e-4)


@pytest.mark.parametrize("inner_act", [None, "relu", "leaky_relu", "sigmoid"])
def test_back_ends_agree_through_the_layer(make_conv, make_graph, with_gradients, inner_act):
    conv = make_conv(out_channels=40, inner_act=inner_act, negative_slope=0.3, backend="fused")
    inputs = vars(make_graph())
    fused = with_gradients(conv, **inputs)
    conv.backend = "scatter"
    assert_close(fused, with_gradients(conv, **inputs), atol=1e-5, rtol=1e-4)


def test_results_are_identical_for_any_thread_count(large, set_threads):
    set_threads(1)
    alone = run_fused(large)
    assert_close(alone, run_scatter_in_double(large), atol=2e-4, rtol=2e-4)
    for threads in 2, 3:
        set_threads(threads)
        assert_close(run_fused(large), alone, atol=0, rtol=0)


def test_calls_from_several_threads_do_not_interfere(large, set_threads):
    set_threads(2)
    jobs = [large, operands(), large, operands(edges=3000)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(run_fused, jobs))
    assert_close(together, [run_fused(job) for job in jobs], atol=0, rtol=0)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_runs_in_a_process_forked_after_threaded_use(large, set_threads):
    set_threads(2)
    expected = run_fused(large)[0]

    def child():
        torch.set_num_threads(1)  # as DataLoader does: torch's own OpenMP pool does not survive a fork
        raise SystemExit(not fused_aggregate(*large, 0.2, 0.0, False, True).equal(expected))

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


def test_default_layer_saves_nothing_larger_than_its_input(make_conv, make_graph):
    graph, sizes = make_graph(nodes=50, edges=2000, width=8, types=30), []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda t: sizes.append(t.numel() * t.is_floating_point()), id
    ):
        make_conv(8, num_types=30)(**vars(graph))
    assert max(sizes) == max(graph.x.numel(), 30 * 4 * 8)  # the input, or the attention vectors


def test_operator_is_registered_correctly():
    checks = "test_schema", "test_autograd_registration", "test_faketensor"
    results = torch.library.opcheck(operator, (*operands(), 0.2, 0.0, False, True), test_utils=checks)
    assert set(results.values()) == {"SUCCESS"}


def test_compiles_into_one_graph_that_still_checks_indices(make_conv, make_graph, with_gradients):
    conv = make_conv(edge_dim=1)
    compiled = torch.compile(conv, fullgraph=True, backend="aot_eager")
    inputs = {**vars(make_graph()), "edge_attr": torch.randn(50), "edge_weight": torch.rand(50).round()}
    assert_close(with_gradients(compiled, **inputs), with_gradients(conv, **inputs))
    for name in "edge_index", "node_type":
        with pytest.raises(ValueError, match=name):
            compiled(**inputs | {name: inputs[name] + 12})


def test_a_retained_graph_gives_its_gradients_twice(make_conv, make_graph):
    graph = make_graph()
    loss = make_conv()(**vars(graph)).square().sum()
    assert_close(*(torch.autograd.grad(loss, graph.x, retain_graph=True) for _ in range(2)))


def test_an_input_changed_before_the_backward_pass_is_an_error(make_conv, make_graph):
    graph = make_graph()
    loss = make_conv()(**vars(graph)).sum()
    graph.edge_index.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_double_backward_points_to_the_scatter_back_end(make_conv, make_graph):
    graph = make_graph()
    (gradient,) = torch.autograd.grad(make_conv()(**vars(graph)).sum(), graph.x, create_graph=True)
    with pytest.raises(RuntimeError, match="backend='scatter'"):
        gradient.sum().backward()


@pytest.mark.parametrize("position", range(8))
def test_operator_refuses_tensors_that_do_not_fit_together(position):
    tensors = operands()
    tensors[position] = tensors[position][:-1]
    with pytest.raises(ValueError):
        run_fused(tensors)
