"""MBGAT's two-level aggregation: one function in front of both back ends."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from hgmf.nn.conv.checks import is_transformed
from hgmf.nn.conv.fused import fused_aggregate
from hgmf.nn.conv.scatter import scatter_aggregate
from hgmf.nn.conv.terms import AttentionWeights, Terms, TypedEdges

# The inner activations that the kernel has, each as (slope below zero, whether it is a sigmoid instead).
_FUSED_ACTS: dict[object, tuple[float, bool]] = {
    None: (1.0, False),
    F.relu: (0.0, False),
    F.leaky_relu: (0.01, False),
    F.sigmoid: (0.0, True),
}
_WIDEST_HEAD = 1024  # the kernel's code grows with the width


def aggregate(
    terms: Terms,
    edges: TypedEdges,
    *,
    negative_slope: float,
    inner_act: Callable[[Tensor], Tensor] | None,
    group_mass: bool,
    backend: str,
    keep_weights: bool,
) -> tuple[Tensor, AttentionWeights | None]:
    """Returns the messages `[N_dst, H, C]`, and on request the attention, which only scatter forms."""
    x_src, x_dst, att = terms.x_src, terms.x_dst, terms.att
    needs = {
        "weights='light' or 'shared'": terms.convert is None,
        "float32 on the CPU": x_src.dtype == torch.float32 and x_src.device.type == "cpu",
        "inner_act=None, 'relu', 'leaky_relu' or 'sigmoid'": inner_act in _FUSED_ACTS,
        f"heads of at most {_WIDEST_HEAD} channels": x_src.size(2) <= _WIDEST_HEAD,
        "reverse-mode autograd, outside torch.func": not is_transformed(),
    }
    unmet = [need for need, met in needs.items() if not met]
    if backend == "fused" and unmet and not keep_weights:
        raise ValueError(f"backend='fused' needs {unmet[0]}")
    if backend == "scatter" or unmet or keep_weights:
        return scatter_aggregate(terms, edges, negative_slope, inner_act, group_mass, keep_weights)
    nothing = x_dst.new_empty(0, x_dst.size(1))
    by_edge = (nothing if value is None else value.to(x_src.dtype) for value in (edges.bias, edges.mask))
    graph = edges.edge_index, edges.type_src, edges.type_dst, edges.own_source
    settings = negative_slope, *_FUSED_ACTS[inner_act], group_mass
    return fused_aggregate(x_src, x_dst, att, *by_edge, *graph, *settings), None
