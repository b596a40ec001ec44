import pytest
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
