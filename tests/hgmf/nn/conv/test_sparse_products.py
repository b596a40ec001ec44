import pytest
import torch
from torch.testing import assert_close

from hgmf.nn.conv import sparse_products
from hgmf.nn.conv.sparse_products import paired_dot, weighted_sum


@pytest.fixture(params=[20, 10_000], ids=["in chunks", "at once"], autouse=True)
def chunk(request, monkeypatch):
    monkeypatch.setattr(sparse_products, "_CPU_CHUNK", request.param)


def assert_twice_differentiable(function, *inputs):
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


def leaves(*shapes):
    return [torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in shapes]


@pytest.mark.parametrize("rows", [4, 30])
def test_weighted_sum_is_a_product_with_the_dense_matrix(rows):
    (weight, x), source, target = (
        leaves((25, 2), (9, 2, 3)),
        torch.randint(9, (25,)),
        torch.randint(rows, (25,)),
    )
    matrix = weight.new_zeros(rows, 9, 2).index_put((target, source), weight, accumulate=True)
    assert_close(weighted_sum(weight, x, source, target, rows), torch.einsum("ijh,jhc->ihc", matrix, x))
    assert_twice_differentiable(lambda *values: weighted_sum(*values, source, target, rows), weight, x)


@pytest.mark.parametrize("rows", [4, 30])
def test_paired_dot_picks_from_all_products(rows):
    (a, b), at_a, at_b = leaves((9, 2, 3), (rows, 2, 3)), torch.randint(9, (25,)), torch.randint(rows, (25,))
    assert_close(paired_dot(a, b, at_a, at_b), (a[:, None] * b).sum(3)[at_a, at_b])
    assert_twice_differentiable(lambda *values: paired_dot(*values, at_a, at_b), a, b)


def test_half_precision_still_counts_a_large_neighbourhood():
    zeros = torch.zeros(4096, dtype=torch.long)
    assert weighted_sum(torch.ones(4096, 1), torch.ones(1, 1, 1).bfloat16(), zeros, zeros, 1).item() == 4096
