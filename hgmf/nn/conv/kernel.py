"""Both attention levels for a range of targets, forward and backward, in numba.

One target and head is finished at a time, in a scratch space that stays in cache. The backward pass
repeats the forward one, so nothing is saved per edge or per group. Every loop runs over all of a target's
edges or all of its groups: loops within a group would be short, and their branches unpredictable.

The functions release the GIL and start no threads. They check no bounds: `fused.py` does that.
"""

from typing import Any, NamedTuple

import numpy as np

from hgmf.nn.conv.jit import compiled, inlined
from hgmf.nn.conv.simd import (
    LANES,
    Rows,
    aligned_zeros,
    exp,
    exp_in_place,
    if_greater,
    lane_sum,
    load,
    prefetch,
    store,
)
from hgmf.nn.conv.sorted_edges import SortedEdges
from hgmf.nn.conv.terms import CENTRE, MESSAGE, NEIGHBOUR, OWN

_ZERO, _ONE, _LOWEST = np.float32(0), np.float32(1), np.finfo(np.float32).min


class Arrays(NamedTuple):
    """The differentiable inputs, or their gradients. Channels are padded to a multiple of `LANES`."""

    x_src: Rows  # [N_src, H, C]
    x_dst: Rows  # [N_dst, H, C]
    att: Rows  # [T, 4, H, C]
    bias: np.ndarray  # [E, H], or [0, H] for none
    mask: np.ndarray  # likewise


class Settings(NamedTuple):
    """The inner activation is a sigmoid, or else a LeakyReLU with `inner_slope`."""

    slope: np.float32
    inner_slope: np.float32
    sigmoid: bool
    group_mass: bool


class Scratch(NamedTuple):
    """Working values: by source and head; then, for one target and head, by edge and by group."""

    neighbour: np.ndarray  # the source's half of e_ij
    d_neighbour: np.ndarray
    edge_slope: np.ndarray  # LeakyReLU's derivative in e_ij
    weight: np.ndarray  # exp(e_ij - top)
    d_logit: np.ndarray  # the gradient of e_ij, before the share that its group has in common
    centre: np.ndarray  # the target's half of e_ij; in the backward pass, its gradient
    top: np.ndarray  # the largest e_ij
    total: np.ndarray  # the sum of the weights
    scale: np.ndarray  # 1 / total, which turns a weight into alpha
    group_slope: np.ndarray  # LeakyReLU's derivative in r_iq
    beta: np.ndarray
    d_beta: np.ndarray
    shift: np.ndarray  # what the gradient of each e_ij in the group has in common
    summary: Rows  # s_i^q; in the backward pass, the gradient of the weighted sum within it

    @classmethod
    def allocate(cls, edges: SortedEdges, x: Arrays) -> "Scratch":
        """Makes room for the largest target, and for a last block that runs past its end."""
        sources, heads, width = x.x_src.data.shape
        return cls._make(
            [
                *np.zeros((2, sources, heads), np.float32),
                *np.zeros((3, edges.most_edges + LANES), np.float32),
                *np.zeros((8, edges.most_groups + LANES), np.float32),
                Rows.of(aligned_zeros(edges.most_groups, width)),
            ]
        )


@inlined
def _add(rows: Rows, index: tuple, value: Any) -> None:
    store(rows, index, load(rows, index) + value)


@inlined
def _edges_into(i: int, edges: SortedEdges) -> tuple[np.ndarray, ...]:
    """The sources, groups and numbers of a target's edges, and the types of its groups."""
    first, last = edges.edge_ptr[i], edges.edge_ptr[i + 1]
    group_type = edges.group_type[edges.group_ptr[i] : edges.group_ptr[i + 1]]
    return edges.source[first:last], edges.group[first:last], edges.edge_id[first:last], group_type


@inlined
def _upcoming(i: int, k: int, edges: SortedEdges) -> int:
    """The source that is k edges past the last of target `i`, whose row will soon be read."""
    return edges.source[np.uint64(min(edges.edge_ptr[i + 1] + k, len(edges.source) - 1))]


@inlined
def _score_sources(type_src: np.ndarray, x: Arrays, s: Scratch) -> None:
    for j in range(len(type_src)):
        for h in range(s.neighbour.shape[1]):
            s.neighbour[j, h] = lane_sum(load(x.att, (type_src[j], NEIGHBOUR, h)) * load(x.x_src, (j, h)))


@inlined
def _activate(summary: np.ndarray, g: int, settings: Settings) -> None:
    """Goes a block at a time, since the code for a whole row would take long to compile."""
    blocks = Rows(summary, (0,))
    for c in range(0, summary.shape[1], LANES):
        value = load(blocks, (g, c))
        if settings.sigmoid:
            small = exp(if_greater(value, 0, 0 - value, value))
            store(blocks, (g, c), if_greater(value, 0, 1, small) / (1 + small))
        else:
            store(blocks, (g, c), if_greater(value, 0, value, value * settings.inner_slope))


@inlined
def _attend(i: int, h: int, p: int, edges: SortedEdges, x: Arrays, settings: Settings, s: Scratch) -> None:
    """Leaves in `s` the weights, summaries and beta of target `i`, of type `p`, in head `h`."""
    source, group, edge_id, group_type = _edges_into(i, edges)
    degree, groups, own = len(source), len(group_type), load(x.x_dst, (i, h))

    for g in range(groups):
        s.centre[g] = lane_sum(load(x.att, (group_type[g], CENTRE, h)) * own)
        s.top[g], s.total[g] = _LOWEST, _ZERO
        store(s.summary, (g,), 0)
    for k in range(degree):
        s.weight[k] = s.centre[group[k]] + s.neighbour[source[k], h]
    for k in range(degree):
        s.edge_slope[k] = _ONE if s.weight[k] > 0 else settings.slope
        s.weight[k] *= s.edge_slope[k]
    if len(x.bias):
        for k in range(degree):
            s.weight[k] += x.bias[edge_id[k], h]
    for k in range(degree):
        s.top[group[k]] = max(s.top[group[k]], s.weight[k])
    for k in range(degree):
        s.weight[k] -= s.top[group[k]]
    exp_in_place(s.weight, degree)
    for k in range(degree):
        g, weight = group[k], s.weight[k]
        s.total[g] += weight
        if len(x.mask):
            weight *= x.mask[edge_id[k], h]
        _add(s.summary, (g,), weight * load(x.x_src, (source[k], h)))
        prefetch(x.x_src, (_upcoming(i, k, edges), h))

    own_score, b_message = lane_sum(load(x.att, (p, OWN, h)) * own), load(x.att, (p, MESSAGE, h))
    for g in range(groups):
        s.scale[g] = _ONE / max(s.total[g], _ONE)  # a total is at least 1, or 0 if all its edges are removed
    for g in range(groups):
        store(s.summary, (g,), s.scale[g] * load(s.summary, (g,)))
        if settings.sigmoid or settings.inner_slope != 1:
            _activate(s.summary.data, g, settings)
        s.beta[g] = own_score + lane_sum(b_message * load(s.summary, (g,)))
    for g in range(groups):
        s.group_slope[g] = _ONE if s.beta[g] > 0 else settings.slope
        score = s.beta[g] * s.group_slope[g] + (s.top[g] if settings.group_mass else _ZERO)
        s.beta[g] = np.float32(-np.inf) if s.total[g] == 0 else score
    top, total = _LOWEST, _ZERO
    for g in range(groups):
        top = max(top, s.beta[g])
    for g in range(groups):
        s.beta[g] -= top
    exp_in_place(s.beta, groups)
    for g in range(groups):
        s.beta[g] *= s.total[g] if settings.group_mass else _ONE
        total += s.beta[g]
    for g in range(groups):
        s.beta[g] /= max(total, _ONE)


@compiled
def forward(
    span: tuple[int, int],
    type_src: np.ndarray,
    type_dst: np.ndarray,
    edges: SortedEdges,
    x: Arrays,
    settings: Settings,
    s: Scratch,
    out: Rows,
) -> None:
    """Adds the messages of the targets in `span` to their rows of `out`."""
    _score_sources(type_src, x, s)
    for i in range(span[0], span[1]):
        for h in range(s.neighbour.shape[1]):
            _attend(i, h, type_dst[i], edges, x, settings, s)
            message = load(out, (i, h))
            for g in range(edges.group_ptr[i + 1] - edges.group_ptr[i]):
                message = message + s.beta[g] * load(s.summary, (g,))
            store(out, (i, h), message)


@inlined
def _attend_backward(
    i: int,
    h: int,
    p: int,
    edges: SortedEdges,
    x: Arrays,
    settings: Settings,
    s: Scratch,
    d_out: Any,
    d: Arrays,
) -> None:
    """Adds the gradients that come from the row `d_out`, given the scratch space as `_attend` leaves it."""
    source, group, edge_id, group_type = _edges_into(i, edges)
    degree, groups, own = len(source), len(group_type), load(x.x_dst, (i, h))

    mean, d_own_score = _ZERO, _ZERO
    for g in range(groups):
        s.d_beta[g] = lane_sum(d_out * load(s.summary, (g,)))
        mean += s.beta[g] * s.d_beta[g]
    b_message, d_b_message = load(x.att, (p, MESSAGE, h)), load(d.att, (p, MESSAGE, h))
    for g in range(groups):
        d_logit = s.beta[g] * (s.d_beta[g] - mean)
        d_score = d_logit * s.group_slope[g]
        d_own_score += d_score
        value = load(s.summary, (g,))
        d_b_message = d_b_message + d_score * value
        d_value = s.beta[g] * s.scale[g] * d_out + d_score * s.scale[g] * b_message
        if settings.sigmoid:
            d_value = d_value * value * (1 - value)
        elif settings.inner_slope != 1:
            d_value = if_greater(value, 0, d_value, d_value * settings.inner_slope)
        store(s.summary, (g,), d_value)
        s.shift[g], s.centre[g] = d_logit if settings.group_mass else _ZERO, _ZERO
    store(d.att, (p, MESSAGE, h), d_b_message)
    _add(d.att, (p, OWN, h), d_own_score * own)

    for k in range(degree):
        g, j, weight = group[k], source[k], s.weight[k]
        d_sum = load(s.summary, (g,))
        d_logit = weight * lane_sum(d_sum * load(x.x_src, (j, h)))
        if len(x.mask):
            d.mask[edge_id[k], h] = d_logit
            weight *= x.mask[edge_id[k], h]
            d_logit *= x.mask[edge_id[k], h]
        _add(d.x_src, (j, h), weight * d_sum)
        s.d_logit[k] = d_logit
        prefetch(d.x_src, (_upcoming(i, k, edges), h))
    for k in range(degree):
        s.shift[group[k]] -= s.d_logit[k]
    for k in range(degree):
        g = group[k]
        d_logit = s.d_logit[k] + s.weight[k] * s.scale[g] * s.shift[g]
        if len(x.bias):
            d.bias[edge_id[k], h] = d_logit
        d_score = d_logit * s.edge_slope[k]
        s.centre[g] += d_score
        s.d_neighbour[source[k], h] += d_score

    d_own = d_own_score * load(x.att, (p, OWN, h))
    for g in range(groups):
        d_own = d_own + s.centre[g] * load(x.att, (group_type[g], CENTRE, h))
        _add(d.att, (group_type[g], CENTRE, h), s.centre[g] * own)
    store(d.x_dst, (i, h), d_own)


@compiled
def backward(
    span: tuple[int, int],
    type_src: np.ndarray,
    type_dst: np.ndarray,
    edges: SortedEdges,
    x: Arrays,
    settings: Settings,
    s: Scratch,
    d_out: Rows,
    d: Arrays,
) -> None:
    """Adds to `d` the gradients that come from the targets in `span`.

    Other spans write to the same rows of `d.x_src` and `d.att`, but to other rows of the rest.
    """
    heads = s.neighbour.shape[1]
    _score_sources(type_src, x, s)
    for i in range(span[0], span[1]):
        for h in range(heads):
            _attend(i, h, type_dst[i], edges, x, settings, s)
            _attend_backward(i, h, type_dst[i], edges, x, settings, s, load(d_out, (i, h)), d)
    for j in range(len(type_src)):
        for h in range(heads):
            if s.d_neighbour[j, h] != 0:
                _add(d.x_src, (j, h), s.d_neighbour[j, h] * load(x.att, (type_src[j], NEIGHBOUR, h)))
                _add(d.att, (type_src[j], NEIGHBOUR, h), s.d_neighbour[j, h] * load(x.x_src, (j, h)))
