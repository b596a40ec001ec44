"""The fused CPU back end: the numba kernel as a torch operator, spread over threads.

The threads are Python's own. Numba's threading layers would either load one more OpenMP runtime beside
those of torch and faiss, or abort when called from two threads or after a fork.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor

from hgmf.nn.conv import kernel
from hgmf.nn.conv.checks import check_range
from hgmf.nn.conv.simd import LANES, Rows, aligned_zeros
from hgmf.nn.conv.sorted_edges import sorted_edges

_MIN_EDGES_PER_PART = 65_536
_MAX_PARTS = 32

_FLOATS, _TENSORS = 5, 8  # how many of the inputs, from the first, are differentiable, and are tensors
_INPUTS = (
    "Tensor x_src, Tensor x_dst, Tensor att, Tensor bias, Tensor mask, Tensor edge_index, Tensor type_src, "
    "Tensor type_dst, SymInt? own_source, float slope, float inner_slope, bool sigmoid, bool group_mass"
)


class _Problem:
    """The operators' inputs, checked and laid out for the kernel."""

    def __init__(self, *inputs: Any) -> None:
        _check_agreement(*inputs[: _TENSORS + 1])
        x_src, x_dst, att, bias, mask, edge_index, type_src, type_dst = inputs[:_TENSORS]
        own_source, slope, inner_slope, *flags = inputs[_TENSORS:]
        targets, heads, self.channels = x_dst.shape
        self.edges = sorted_edges(edge_index, type_src.long(), targets, att.size(0), own_source)
        by_edge = (tensor.detach().contiguous().numpy() for tensor in (bias, mask))
        self.x = kernel.Arrays(_padded(x_src), _padded(x_dst), _padded(att), *by_edge)
        types = (tensor.long().contiguous().numpy() for tensor in (type_src, type_dst))
        settings = kernel.Settings(np.float32(slope), np.float32(inner_slope), *flags)
        self._arguments = *types, self.edges, self.x, settings
        self._most_parts = max(len(self.edges.source) * heads // _MIN_EDGES_PER_PART, 1)

    def messages(self) -> Tensor:
        """The forward pass."""
        out = _zeros_like(self.x.x_dst)
        list(self._map(lambda span: self._run(kernel.forward, span, out), torch.get_num_threads()))
        return self._unpadded(out.data)

    def gradients(self, d_out: Tensor) -> tuple[Tensor, ...]:
        """The backward pass."""
        x, padded = self.x, _padded(d_out)
        d_dst, d_bias, d_mask = _zeros_like(x.x_dst), np.zeros_like(x.bias), np.zeros_like(x.mask)

        def partial_sums(span: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
            d = kernel.Arrays(_zeros_like(x.x_src), d_dst, _zeros_like(x.att), d_bias, d_mask)
            self._run(kernel.backward, span, padded, d)
            return d.x_src.data, d.att.data

        # Targets share sources, so each part sums into its own arrays. The parts depend on the graph alone
        # and are added in order, which makes the result the same for any thread count. More edges per source
        # pay for more parts, and a power of two divides evenly among the usual thread counts.
        affordable = max(len(self.edges.source) // (8 * (len(x.x_src.data) + 4 * len(x.att.data))), 2)
        parts = self._map(partial_sums, 2 ** (min(affordable, self._most_parts, _MAX_PARTS).bit_length() - 1))
        d_src, d_att = next(parts)
        for part_src, part_att in parts:
            d_src += part_src
            d_att += part_att
        return *map(self._unpadded, (d_src, d_dst.data, d_att)), *map(torch.from_numpy, (d_bias, d_mask))

    def _run(self, function: Callable, span: tuple[int, int], *outputs: Any) -> None:
        function(span, *self._arguments, kernel.Scratch.allocate(self.edges, self.x), *outputs)

    def _map(self, task: Callable[[tuple[int, int]], Any], parts: int) -> Iterator:
        """Runs `task` on up to `parts` ranges of targets with torch's thread count, and yields in order."""
        spans = self.edges.split(min(parts, self._most_parts))
        threads = min(torch.get_num_threads(), len(spans))
        if threads == 1:
            yield from map(task, spans)
        else:
            with ThreadPoolExecutor(threads) as pool:
                yield from pool.map(task, spans)

    def _unpadded(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array[..., : self.channels]))


def _check_agreement(*inputs: Any) -> None:
    x_src, x_dst, att, bias, mask, edge_index, type_src, type_dst, own_source = inputs
    targets, heads, channels = x_dst.shape
    by_edge = (0, heads), (edge_index.size(-1) + (0 if own_source is None else targets), heads)
    if not (
        x_src.shape == (*type_src.shape, heads, channels)
        and att.shape[1:] == (4, heads, channels)
        and type_dst.shape == (targets,)
        and edge_index.shape[:-1] == (2,)
        and bias.shape in by_edge
        and mask.shape in by_edge
        and (own_source is None or 0 <= own_source <= x_src.size(0) - targets)
        and all(tensor.dtype == torch.float32 for tensor in inputs[:_FLOATS])
    ):
        raise ValueError("the fused kernel needs float32 tensors whose shapes agree")
    check_range(type_dst, att.size(0), "node_type")


def _padded(tensor: Tensor) -> Rows:
    array, channels = tensor.detach().numpy(), tensor.size(-1)
    if channels % LANES == 0 and array.flags.c_contiguous:
        return Rows.of(array)
    padded = aligned_zeros(*array.shape[:-1], channels + -channels % LANES)
    padded[..., :channels] = array
    return Rows.of(padded)


def _zeros_like(rows: Rows) -> Rows:
    return Rows.of(aligned_zeros(*rows.data.shape))


def fused_aggregate(*inputs: Any) -> Tensor:
    """Runs both attention levels, and returns the messages `[N_dst, H, C]`.

    The arguments are those of the operator `hgmf::mbgat`. An empty `bias` or `mask` means none.
    """
    return operator(*inputs) if torch.compiler.is_compiling() else _Eager.apply(*inputs)


class _Eager(torch.autograd.Function):
    """Keeps the laid-out inputs for the backward pass, which an operator cannot."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        _save(ctx, inputs)
        ctx.problem = _Problem(*inputs)
        return ctx.problem.messages()

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        problem, ctx.problem = ctx.problem, None
        # The operator serves a second pass, one to be differentiated, and a batch of gradients.
        if problem is None or torch.is_grad_enabled() or not torch._C._has_storage(d_out):
            return _backward(ctx, d_out)
        ctx.saved_tensors  # noqa: B018  # raises if one was changed in place
        return *problem.gradients(d_out), *[None] * (_TENSORS - _FLOATS + len(ctx.settings))


@torch.library.custom_op("hgmf::mbgat", mutates_args=(), device_types="cpu", schema=f"({_INPUTS}) -> Tensor")
def operator(*inputs: Any) -> Tensor:
    """The form in which `torch.compile` and `torch.export` see the kernel."""
    return _Problem(*inputs).messages()


@torch.library.custom_op(
    "hgmf::mbgat_backward",
    mutates_args=(),
    device_types="cpu",
    schema=f"(Tensor d_out, {_INPUTS}) -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
)
def _gradients(d_out: Tensor, *inputs: Any) -> tuple[Tensor, ...]:
    if d_out.shape != inputs[1].shape or d_out.dtype != torch.float32:
        raise ValueError("the fused kernel needs a gradient with the shape and dtype of its output")
    return _Problem(*inputs).gradients(d_out)


@operator.register_fake
def _(x_src: Tensor, x_dst: Tensor, *others: Any) -> Tensor:
    return x_dst.new_empty(x_dst.shape)


@_gradients.register_fake
def _(d_out: Tensor, *inputs: Any) -> tuple[Tensor, ...]:
    return tuple(tensor.new_empty(tensor.shape) for tensor in inputs[:_FLOATS])


def _save(ctx: Any, inputs: tuple, output: Tensor | None = None) -> None:
    ctx.save_for_backward(*inputs[:_TENSORS])
    ctx.settings = inputs[_TENSORS:]


def _backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
    inputs = *ctx.saved_tensors, *ctx.settings
    return *_gradients(d_out, *inputs), *[None] * (len(inputs) - _FLOATS)


def _double_backward(*_: Any) -> NoReturn:
    raise RuntimeError("the fused kernel has no double backward: use backend='scatter'")


operator.register_autograd(_backward, setup_context=_save)
_gradients.register_autograd(_double_backward)
