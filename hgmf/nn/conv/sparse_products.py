"""The two products of attention, in plain torch, without a tensor of edges x width.

Each is the other's derivative, so both can be differentiated any number of times.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from hgmf.nn.conv.checks import is_transformed

# The most values to gather at once: what stays in a CPU's cache, or what keeps an accelerator busy.
_CPU_CHUNK, _ACCELERATOR_CHUNK = 2**17, 2**24


def take(values: Tensor, index: Tensor) -> Tensor:
    """The rows of `[N, H]` at an index. On rows this short, `gather` is faster than `index_select`."""
    return values.gather(0, index.unsqueeze(1).expand(-1, values.size(1)))


def weighted_sum(weight: Tensor, x: Tensor, source: Tensor, target: Tensor, size: int) -> Tensor:
    """Adds `weight[e] * x[source[e]]` to row `target[e]`: `[E, H]` and `[N, H, C]` give `[size, H, C]`."""
    if not _at_once(source, x):
        return _WeightedSum.apply(weight, x, source, target, size)
    # Half precision cannot count a large neighbourhood.
    terms = weight.unsqueeze(2).to(torch.promote_types(x.dtype, torch.float32)) * x.index_select(0, source)
    return terms.new_zeros(size, *x.shape[1:]).index_add(0, target, terms).to(x.dtype)


def paired_dot(a: Tensor, b: Tensor, index_a: Tensor, index_b: Tensor) -> Tensor:
    """The dot product of `a[index_a[e]]` and `b[index_b[e]]`: two tensors `[*, H, C]` give `[E, H]`."""
    if _at_once(index_a, a):
        return _gathered_dot(a, b, index_a, index_b)
    if a.size(0) * b.size(0) <= 4 * index_a.size(0):  # all products are then cheaper than those asked for
        table = torch.einsum("ahc,bhc->abh", a, b).flatten(0, 1).to(a.dtype)
        return take(table, index_a * b.size(0) + index_b)
    return _PairedDot.apply(a, b, index_a, index_b)


def _at_once(index: Tensor, x: Tensor) -> bool:
    """Whether to gather all rows: they are few, a compiler will fuse the steps, or a transform needs them."""
    return torch.compiler.is_compiling() or is_transformed() or index.size(0) <= _chunk_rows(x)


def _chunk_rows(x: Tensor) -> int:
    return max((_CPU_CHUNK if x.is_cpu else _ACCELERATOR_CHUNK) // (x.size(1) * x.size(2)), 1)


def _gathered_dot(a: Tensor, b: Tensor, index_a: Tensor, index_b: Tensor) -> Tensor:
    return (a.index_select(0, index_a) * b.index_select(0, index_b)).sum(2).to(a.dtype)


class _WeightedSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, x: Tensor, source: Tensor, target: Tensor, size: int) -> Tensor:
        ctx.save_for_backward(weight, x, source, target)
        order = (target.int() if size < 2**31 else target).argsort(stable=True)  # fewer bits sort faster
        starts = F.pad(target.bincount(minlength=size).cumsum(0), (1, -1))
        source, weight = source.index_select(0, order), take(weight.to(x.dtype), order)
        heads = [
            F.embedding_bag(
                source, rows.contiguous(), starts, mode="sum", per_sample_weights=scale.contiguous()
            )
            for rows, scale in zip(x.detach().unbind(1), weight.detach().unbind(1))
        ]
        return torch.stack(heads, 1)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        weight, x, source, target = ctx.saved_tensors
        d_weight = paired_dot(x, d_out, source, target) if ctx.needs_input_grad[0] else None
        d_x = weighted_sum(weight, d_out, target, source, x.size(0)) if ctx.needs_input_grad[1] else None
        return d_weight, d_x, None, None, None


class _PairedDot(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, index_a: Tensor, index_b: Tensor) -> Tensor:
        ctx.save_for_backward(a, b, index_a, index_b)
        a, b, rows = a.contiguous(), b.contiguous(), _chunk_rows(a)
        out = a.new_empty(index_a.size(0), a.size(1))
        for part, *indices in zip(out.split(rows), index_a.split(rows), index_b.split(rows)):
            part.copy_(_gathered_dot(a, b, *indices))
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        a, b, index_a, index_b = ctx.saved_tensors
        d_a = weighted_sum(d_out, b, index_b, index_a, a.size(0)) if ctx.needs_input_grad[0] else None
        d_b = weighted_sum(d_out, a, index_a, index_b, b.size(0)) if ctx.needs_input_grad[1] else None
        return d_a, d_b, None, None
