import pytest
import torch
from torch.testing import assert_close

from hgmf.nn.conv import scatter


def test_torch_scatter_is_used_and_agrees_with_plain_torch(
    make_conv, make_graph, with_gradients, monkeypatch
):
    assert pytest.importorskip("torch_scatter") is scatter.torch_scatter
    conv, inputs = make_conv(backend="scatter"), vars(make_graph())
    expected = with_gradients(conv, **inputs)
    monkeypatch.setattr(scatter, "torch_scatter", None)
    assert_close(with_gradients(conv, **inputs), expected)


@pytest.mark.parametrize("types", [1, 30])
def test_no_tensor_of_edges_by_width_is_saved(make_conv, make_graph, types):
    conv, sizes = make_conv(64, 32, types, backend="scatter"), []
    graph = make_graph(nodes=300, edges=6000, width=64, types=types)
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: sizes.append(tensor.numel()), id):
        conv(**vars(graph))
    assert max(sizes) == graph.x.numel()


@pytest.mark.parametrize("inner_act", [None, "relu"])
def test_a_graph_too_large_to_gather_agrees_with_the_kernel(make_conv, make_graph, with_gradients, inner_act):
    conv = make_conv(out_channels=16, heads=4, inner_act=inner_act, backend="fused")
    inputs = vars(make_graph(nodes=300, edges=6000))
    expected = with_gradients(conv, **inputs)
    conv.backend = "scatter"
    assert_close(with_gradients(conv, **inputs), expected, atol=1e-4, rtol=1e-4)
    with torch.autocast("cpu"):
        out, d_x, *_ = with_gradients(conv, **inputs)
    assert_close([out.float(), d_x], expected[:2], atol=0.3, rtol=0.1)
