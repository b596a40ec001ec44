"""MBGAT's two-level aggregation: one function in front of both back ends."""

from collections.abc import Callable

from torch import Tensor

from hgmf.nn.conv.scatter import scatter_aggregate
from hgmf.nn.conv.terms import AttentionWeights, Terms, TypedEdges


def aggregate(
    terms: Terms,
    edges: TypedEdges,
    *,
    negative_slope: float,
    inner_act: Callable[[Tensor], Tensor] | None,
    group_mass: bool,
    backend: str,
) -> tuple[Tensor, AttentionWeights | None]:
    """Returns the messages `[N_dst, H, C]`, and the attention weights."""
    return scatter_aggregate(terms, edges, negative_slope, inner_act, group_mass)
