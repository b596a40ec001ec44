from types import SimpleNamespace

import pytest
import torch

from hgmf.nn import MBGATConv


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def make_graph():
    """A random graph with unsorted and repeated edges, in which the last node has no neighbour."""

    def make(nodes=12, edges=50, width=6, types=3, dtype=torch.float32):
        return SimpleNamespace(
            x=torch.randn(nodes, width, dtype=dtype, requires_grad=True),
            edge_index=torch.stack([torch.randint(nodes, (edges,)), torch.randint(nodes - 1, (edges,))]),
            node_type=torch.randint(types, (nodes,)),
        )

    return make


@pytest.fixture
def make_conv():
    """A layer with every parameter random, since the offsets by type start at zero."""

    def make(in_channels=6, out_channels=4, num_types=3, heads=2, **options):
        conv = MBGATConv(in_channels, out_channels, num_types, heads, **options)
        for parameter in conv.parameters():
            torch.nn.init.normal_(parameter, std=parameter.size(-1) ** -0.5)
        return conv

    return make


@pytest.fixture
def with_gradients():
    """The output, followed by the gradient of every parameter and of every input that wants one."""

    def run(conv, **inputs):
        leaves = [
            value for value in inputs.values() if isinstance(value, torch.Tensor) and value.requires_grad
        ]
        out = conv(**inputs)
        direction = torch.arange(out.numel(), device=out.device).view(out.shape).cos().to(out.dtype)
        return [
            out,
            *torch.autograd.grad(out, [*leaves, *conv.parameters()], direction, materialize_grads=True),
        ]

    return run
