"""The reference back end: plain torch, on any device and dtype."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from hgmf.nn.conv.checks import checked_index, is_transformed
from hgmf.nn.conv.self_loops import with_self_loops
from hgmf.nn.conv.sparse_products import paired_dot, take, weighted_sum
from hgmf.nn.conv.terms import CENTRE, MESSAGE, NEIGHBOUR, OWN, AttentionWeights, Terms, TypedEdges

try:
    import torch_scatter
except (ImportError, OSError):  # not installed, or built for another version of torch
    torch_scatter = None


def _scatter(values: Tensor, index: Tensor, size: int, reduce: str = "sum") -> Tensor:
    """The sum or maximum of the rows `[E, H]` that share an index, and 0 where there are none."""
    if torch_scatter is not None and not (torch.compiler.is_compiling() or is_transformed()):
        return torch_scatter.scatter(values, index, 0, dim_size=size, reduce=reduce)
    out, index = values.new_zeros(size, values.size(1)), index.unsqueeze(1).expand_as(values)
    if reduce == "sum":
        return out.scatter_add(0, index, values)
    return out.scatter_reduce(0, index, values, "amax", include_self=False)


def _softmax(logits: Tensor, index: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Softmax and log-sum-exp by segment. A segment that is all -inf gets 0 and -inf, and no NaN gradient."""
    top = _scatter(logits.detach(), index, size, "max").clamp(min=torch.finfo(logits.dtype).min)
    weight = (logits - take(top, index)).exp()
    total = _scatter(weight, index, size)
    empty = total == 0
    total = total.masked_fill(empty, 1)
    return weight / take(total, index), (top + total.log()).masked_fill(empty, -torch.inf)


def _score(x: Tensor, vectors: Tensor, types: Tensor) -> Tensor:
    return (x * vectors.index_select(0, types)).sum(-1)


def scatter_aggregate(
    terms: Terms,
    edges: TypedEdges,
    negative_slope: float,
    inner_act: Callable[[Tensor], Tensor] | None,
    group_mass: bool,
    keep_weights: bool = False,
) -> tuple[Tensor, AttentionWeights | None]:
    """Runs both attention levels, and returns the messages `[N_dst, H, C]`, and on request the weights."""
    x_src, x_dst, att, edge_index = terms.x_src, terms.x_dst, terms.att, edges.edge_index
    types, targets = att.size(0), x_dst.size(0)
    src = checked_index(edge_index[0], x_src.size(0), "edge_index[0]")
    dst = checked_index(edge_index[1], targets, "edge_index[1]")
    if edges.own_source is not None:
        edge_index = with_self_loops(torch.stack([src, dst]), edges.own_source, targets)
        src, dst = edge_index
    # In the order of their groups, the edges read and write most memory in sequence.
    keys, order = (dst * types + edges.type_src.index_select(0, src)).sort(stable=True)
    src, dst = src.index_select(0, order), keys // types
    keys, group = keys.unique_consecutive(return_inverse=True)
    node, q, groups = keys // types, keys % types, keys.size(0)
    p = edges.type_dst.index_select(0, node)

    if terms.centre_score is None:
        centre = paired_dot(x_dst, att[:, CENTRE], node, q)
    else:
        centre = take(terms.centre_score.flatten(0, 1), keys)
    exact = torch.promote_types(x_src.dtype, torch.float32)  # half precision cannot count many neighbours
    neighbour = _score(x_src, att[:, NEIGHBOUR], edges.type_src).to(exact)
    logits = F.leaky_relu(take(neighbour, src) + take(centre.to(exact), group), negative_slope)
    if edges.bias is not None:
        logits = logits + take(edges.bias, order)
    alpha, mass = _softmax(logits, group, groups)
    if edges.mask is not None:
        alpha = alpha * take(edges.mask, order)

    if inner_act is None and terms.convert is None:  # all is linear, so no group's summary need be formed
        summary = None
        heard = paired_dot(x_src, att[:, MESSAGE], src, edges.type_dst.index_select(0, dst))
        message_score = _scatter(alpha * heard, group, groups)
    else:
        summary = weighted_sum(alpha, x_src, src, group, groups)
        summary = summary if inner_act is None else inner_act(summary)
        summary = summary if terms.convert is None else terms.convert(summary, q, p)
        message_score = _score(summary, att[:, MESSAGE], p)

    own = _score(x_dst, att[:, OWN], edges.type_dst).to(exact)
    logits = F.leaky_relu(take(own, node) + message_score, negative_slope)
    logits = logits + mass if group_mass else logits.masked_fill(mass == -torch.inf, -torch.inf)
    beta, _ = _softmax(logits, node, targets)
    edge_beta = take(beta, group)
    if summary is None:
        out = weighted_sum(alpha * edge_beta, x_src, src, dst, targets)
    else:
        out = weighted_sum(beta, summary, torch.arange(groups, device=node.device), node, targets)
    if not keep_weights:
        return out, None
    place = order.argsort()
    return out, AttentionWeights(edge_index, *(take(w, place).to(out.dtype) for w in (alpha, edge_beta)))
