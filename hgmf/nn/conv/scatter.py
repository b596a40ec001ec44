"""The reference back end: gather and scatter, on any device and dtype."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from hgmf.nn.conv.checks import checked_index
from hgmf.nn.conv.terms import CENTRE, MESSAGE, NEIGHBOUR, OWN, AttentionWeights, Terms, TypedEdges

try:
    import torch_scatter
except (ImportError, OSError):  # not installed, or built for another version of torch
    torch_scatter = None


def _scatter(values: Tensor, index: Tensor, size: int, reduce: str = "sum") -> Tensor:
    """The sum or maximum of the rows that share an index, and 0 where there are none."""
    if torch_scatter is not None:
        return torch_scatter.scatter(values, index, 0, dim_size=size, reduce=reduce)
    out = values.new_zeros(size, *values.shape[1:])
    if reduce == "sum":
        return out.index_add_(0, index, values)
    return out.scatter_reduce_(0, index.unsqueeze(1).expand_as(values), values, "amax", include_self=False)


def _softmax(logits: Tensor, index: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Softmax and log-sum-exp by segment. A segment that is all -inf gets 0 and -inf, and no NaN gradient."""
    top = _scatter(logits.detach(), index, size, "max")
    top = top.clamp(min=torch.finfo(logits.dtype).min)
    # Half precision cannot count a large neighbourhood.
    weight = (logits - top[index]).to(torch.promote_types(logits.dtype, torch.float32)).exp()
    total = _scatter(weight, index, size)
    empty = total == 0
    total = total.masked_fill(empty, 1)
    mass = (top + total.log()).masked_fill(empty, -torch.inf)
    return (weight / total.index_select(0, index)).to(logits.dtype), mass.to(logits.dtype)


def _score(x: Tensor, vectors: Tensor, types: Tensor) -> Tensor:
    return (x * vectors.index_select(0, types)).sum(-1)


def scatter_aggregate(
    terms: Terms,
    edges: TypedEdges,
    negative_slope: float,
    inner_act: Callable[[Tensor], Tensor] | None,
    group_mass: bool,
) -> tuple[Tensor, AttentionWeights]:
    """Runs both attention levels, and returns the messages `[N_dst, H, C]` with the weights."""
    x_src, x_dst, att = terms.x_src, terms.x_dst, terms.att
    src = checked_index(edges.edge_index[0], len(x_src), "edge_index[0]")
    dst = checked_index(edges.edge_index[1], len(x_dst), "edge_index[1]")
    keys, group = torch.unique(dst * len(att) + edges.type_src[src], return_inverse=True)
    node, q = keys // len(att), keys % len(att)
    p = edges.type_dst[node]

    if terms.centre_score is None:
        centre = _score(x_dst.index_select(0, node), att[:, CENTRE], q)
    else:
        centre = terms.centre_score.flatten(0, 1).index_select(0, keys)
    neighbour = _score(x_src, att[:, NEIGHBOUR], edges.type_src)
    logits = F.leaky_relu(neighbour.index_select(0, src) + centre.index_select(0, group), negative_slope)
    if edges.bias is not None:
        logits = logits + edges.bias
    alpha, mass = _softmax(logits, group, keys.size(0))

    summary = _scatter(alpha.unsqueeze(-1) * x_src.index_select(0, src), group, keys.size(0))
    if inner_act is not None:
        summary = inner_act(summary)
    if terms.convert is not None:
        summary = terms.convert(summary, q, p)

    own = _score(x_dst, att[:, OWN], edges.type_dst).index_select(0, node)
    logits = F.leaky_relu(own + _score(summary, att[:, MESSAGE], p), negative_slope)
    logits = logits + mass if group_mass else logits.masked_fill(mass == -torch.inf, -torch.inf)
    beta, _ = _softmax(logits, node, len(x_dst))
    out = _scatter(beta.unsqueeze(-1) * summary, node, len(x_dst))
    return out, AttentionWeights(edges.edge_index, alpha, beta.index_select(0, group))
