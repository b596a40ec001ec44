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
from hgmf.nn.conv.simd import LANES, aligned_zeros
from hgmf.nn.conv.sorted_edges import sorted_edges

_MIN_EDGES_PER_PART = 16_384
_MAX_PARTS = 32

_INPUTS = (
    "Tensor x_src, Tensor x_dst, Tensor att, Tensor bias, Tensor edge_index, Tensor type_src, "
    "Tensor type_dst, float slope, float inner_slope, bool sigmoid, bool group_mass"
)


class _Problem:
    """The operators' inputs, checked and laid out for the kernel."""

    def __init__(self, *inputs: Any) -> None:
        x_src, x_dst, att, bias, edge_index, type_src, type_dst, slope, inner_slope, *flags = inputs
        _, heads, self.channels = x_dst.shape
        shapes = x_src.shape, att.shape[1:], type_dst.shape, edge_index.shape[:-1], bias.shape[1:]
        if (
            shapes
            != (
                (*type_src.shape, heads, self.channels),
                (4, heads, self.channels),
                (len(x_dst),),
                (2,),
                (heads,),
            )
            or len(bias) not in (0, edge_index.size(1))
            or any(tensor.dtype != torch.float32 for tensor in inputs[:4])
        ):
            raise ValueError("the fused kernel needs float32 tensors whose shapes agree")
        check_range(type_dst, len(att), "node_type")
        self.edges = sorted_edges(edge_index, type_src.long(), len(x_dst), len(att))
        self.x = kernel.Arrays(
            _padded(x_src), _padded(x_dst), _padded(att), bias.detach().contiguous().numpy()
        )
        settings = kernel.Settings(np.float32(slope), np.float32(inner_slope), *flags)
        self._arguments = type_dst.long().contiguous().numpy(), self.edges, self.x, settings
        self.most_parts = edge_index.size(1) * heads // _MIN_EDGES_PER_PART

    def run(self, function: Callable, span: tuple[int, int], *outputs: Any) -> None:
        """Calls one of the kernel's functions on a range of targets."""
        function(span, *self._arguments, kernel.Scratch.allocate(self.edges, self.x.att.shape[-1]), *outputs)

    def map(self, task: Callable[[tuple[int, int]], Any], parts: int) -> Iterator:
        """Runs `task` on up to `parts` ranges of targets with torch's thread count, and yields in order."""
        spans = self.edges.split(max(min(parts, self.most_parts), 1))
        threads = min(torch.get_num_threads(), len(spans))
        if threads == 1:
            yield from map(task, spans)
        else:
            with ThreadPoolExecutor(threads) as pool:
                yield from pool.map(task, spans)

    def unpadded(self, array: np.ndarray) -> Tensor:
        """Undoes `_padded`."""
        return torch.from_numpy(np.ascontiguousarray(array[..., : self.channels]))


def _padded(tensor: Tensor) -> np.ndarray:
    array, channels = tensor.detach().numpy(), tensor.size(-1)
    if channels % LANES == 0 and array.flags.c_contiguous:
        return array
    padded = aligned_zeros(*array.shape[:-1], channels + -channels % LANES)
    padded[..., :channels] = array
    return padded


@torch.library.custom_op("hgmf::mbgat", mutates_args=(), device_types="cpu", schema=f"({_INPUTS}) -> Tensor")
def fused_aggregate(*inputs: Any) -> Tensor:
    """Runs both attention levels, and returns the messages `[N_dst, H, C]`. An empty `bias` means none."""
    problem = _Problem(*inputs)
    out = aligned_zeros(*problem.x.x_dst.shape)
    list(problem.map(lambda span: problem.run(kernel.forward, span, out), torch.get_num_threads()))
    return problem.unpadded(out)


@torch.library.custom_op(
    "hgmf::mbgat_backward",
    mutates_args=(),
    device_types="cpu",
    schema=f"(Tensor d_out, {_INPUTS}) -> (Tensor, Tensor, Tensor, Tensor)",
)
def _gradients(d_out: Tensor, *inputs: Any) -> tuple[Tensor, ...]:
    problem = _Problem(*inputs)
    if d_out.shape != inputs[1].shape or d_out.dtype != torch.float32:
        raise ValueError("the fused kernel needs a gradient with the shape and dtype of its output")
    x, padded = problem.x, _padded(d_out)
    d_dst, d_bias = aligned_zeros(*x.x_dst.shape), aligned_zeros(*x.bias.shape)

    def partial_sums(span: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        d = kernel.Arrays(aligned_zeros(*x.x_src.shape), d_dst, aligned_zeros(*x.att.shape), d_bias)
        problem.run(kernel.backward, span, padded, d)
        return d.x_src, d.att

    # Targets share sources, so each part sums into its own arrays. The parts depend on the graph alone and
    # are added in order, which makes the result the same for any thread count. More edges per source pay
    # for more parts, and a power of two divides evenly among the usual thread counts.
    affordable = max(len(problem.edges.source) // (4 * (len(x.x_src) + 4 * len(x.att))), 2)
    parts = problem.map(
        partial_sums, 2 ** int(np.log2(min(affordable, max(problem.most_parts, 1), _MAX_PARTS)))
    )
    d_src, d_att = next(parts)
    for part_src, part_att in parts:
        d_src += part_src
        d_att += part_att
    return *map(problem.unpadded, (d_src, d_dst, d_att)), torch.from_numpy(d_bias)


@fused_aggregate.register_fake
def _(x_src: Tensor, x_dst: Tensor, *others: Any) -> Tensor:
    return x_dst.new_empty(x_dst.shape)


@_gradients.register_fake
def _(d_out: Tensor, *inputs: Any) -> tuple[Tensor, ...]:
    return tuple(tensor.new_empty(tensor.shape) for tensor in inputs[:4])


def _save(ctx: Any, inputs: tuple, output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:7])
    ctx.settings = inputs[7:]


def _backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
    return *_gradients(d_out, *ctx.saved_tensors, *ctx.settings), *[None] * 7


def _double_backward(*_: Any) -> NoReturn:
    raise RuntimeError("the fused kernel has no double backward: use backend='scatter'")


fused_aggregate.register_autograd(_backward, setup_context=_save)
_gradients.register_autograd(_double_backward)
