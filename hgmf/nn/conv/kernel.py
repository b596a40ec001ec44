"""Both attention levels for a range of targets, forward and backward, in numba.

One target and head is finished at a time, in a scratch space that stays in cache. The backward pass
repeats the forward one, so nothing is saved per edge or per group. Every loop runs over all of a target's
edges or all of its groups: loops within a group would be short, and their branches unpredictable.

The functions release the GIL and start no threads. They check no bounds: `fused.py` does that.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numba import njit

from hgmf.nn.conv.simd import LANES, aligned_zeros, exp, if_greater, lane_sum, load, prefetch, splat, store
from hgmf.nn.conv.sorted_edges import SortedEdges
from hgmf.nn.conv.terms import CENTRE, MESSAGE, NEIGHBOUR, OWN

_ZERO, _ONE, _LOWEST = np.float32(0), np.float32(1), np.finfo(np.float32).min
# Nothing here allocates, and with `_nrt` on, numba leaves atomic reference counting in the innermost loops.
_compile = partial(njit, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)
_entry = _compile(cache=True, nogil=True)
_inner = _compile(no_cpython_wrapper=True, forceinline=True)


class Arrays(NamedTuple):
    """The differentiable inputs, or their gradients. Channels are padded to a multiple of `LANES`."""

    x_src: np.ndarray  # [N_src, H, C]
    x_dst: np.ndarray  # [N_dst, H, C]
    att: np.ndarray  # [T, 4, H, C]
    bias: np.ndarray  # [E, H], or [0, H] for none


class Settings(NamedTuple):
    """The inner activation is a sigmoid, or else a LeakyReLU with `inner_slope`."""

    slope: np.float32
    inner_slope: np.float32
    sigmoid: bool
    group_mass: bool


class Scratch(NamedTuple):
    """Working values for one target and head: by edge, by group, and by group and channel."""

    edge_slope: np.ndarray  # LeakyReLU's derivative in e_ij
    alpha: np.ndarray
    d_alpha: np.ndarray
    centre: np.ndarray  # the target's half of e_ij; in the backward pass, its gradient
    top: np.ndarray  # the largest e_ij
    total: np.ndarray  # the sum of exp(e_ij - top)
    group_slope: np.ndarray  # LeakyReLU's derivative in r_iq
    beta: np.ndarray
    d_beta: np.ndarray
    shift: np.ndarray  # what the gradient of each e_ij in the group has in common
    summary: np.ndarray  # s_i^q; in the backward pass, the gradient of its argument

    @classmethod
    def allocate(cls, edges: SortedEdges, channels: int) -> "Scratch":
        """Makes room for the largest target, and for a last vector that runs past its end."""
        by_edge, by_group = ((size // LANES + 1) * LANES for size in (edges.most_edges, edges.most_groups))
        scalars = [*aligned_zeros(3, by_edge), *aligned_zeros(7, by_group)]
        return cls._make([*scalars, aligned_zeros(edges.most_groups * channels)])


@_inner
def _dot(a: np.ndarray, at_a: int, b: np.ndarray, at_b: int, width: int) -> np.float32:
    total = load(a, at_a) * load(b, at_b)
    for c in range(LANES, width, LANES):
        total = total + load(a, at_a + c) * load(b, at_b + c)
    return lane_sum(total)


@_inner
def _add(out: np.ndarray, at_out: int, scale: np.float32, x: np.ndarray, at_x: int, width: int) -> None:
    for c in range(0, width, LANES):
        store(out, at_out + c, load(out, at_out + c) + scale * load(x, at_x + c))


@_inner
def _prefetch_row(x: np.ndarray, at_x: int, width: int) -> None:
    for c in range(0, width, LANES):
        prefetch(x, at_x + c)


@_inner
def _exp_in_place(values: np.ndarray, count: int) -> None:
    for k in range(0, count, LANES):
        store(values, k, exp(load(values, k)))


@_compile(no_cpython_wrapper=True)
def _attend(i: int, h: int, p: int, edges: SortedEdges, x: Arrays, settings: Settings, s: Scratch) -> None:
    """Fills the scratch space with alpha, the summaries and beta of target `i`, of type `p`, in head `h`."""
    first, degree = edges.edge_ptr[i], edges.edge_ptr[i + 1] - edges.edge_ptr[i]
    first_group, groups = edges.group_ptr[i], edges.group_ptr[i + 1] - edges.group_ptr[i]
    _, heads, width = x.x_dst.shape
    row, head = heads * width, h * width
    own = i * row + head

    for g in range(groups):
        q = edges.group_type[first_group + g]
        s.centre[g] = _dot(x.att, (4 * q + CENTRE) * row + head, x.x_dst, own, width)
        s.top[g], s.total[g] = _LOWEST, _ZERO
        for c in range(0, width, LANES):
            store(s.summary, g * width + c, splat(0))
    for k in range(degree):
        g, j = edges.group[first + k], edges.source[first + k]
        q = edges.group_type[first_group + g]
        score = s.centre[g] + _dot(x.att, (4 * q + NEIGHBOUR) * row + head, x.x_src, j * row + head, width)
        s.alpha[k] = score
    for k in range(degree):
        s.edge_slope[k] = _ONE if s.alpha[k] > 0 else settings.slope
        s.alpha[k] *= s.edge_slope[k]
    if len(x.bias):
        for k in range(degree):
            s.alpha[k] += x.bias[edges.edge_id[first + k], h]
    for k in range(degree):
        g = edges.group[first + k]
        s.top[g] = max(s.top[g], s.alpha[k])
    for k in range(degree):
        s.alpha[k] -= s.top[edges.group[first + k]]
    _exp_in_place(s.alpha, degree)
    for k in range(degree):
        s.total[edges.group[first + k]] += s.alpha[k]
    for k in range(degree):
        g, j = edges.group[first + k], edges.source[first + k]
        s.alpha[k] /= max(s.total[g], _ONE)  # a total is at least 1, or 0 if all its edges are removed
        _add(s.summary, g * width, s.alpha[k], x.x_src, j * row + head, width)
        upcoming = edges.source[min(first + degree + k, len(edges.source) - 1)]
        _prefetch_row(x.x_src, upcoming * row + head, width)

    for c in range(0, groups * width, LANES):
        value = load(s.summary, c)
        if settings.sigmoid:
            small = exp(if_greater(value, 0, 0 - value, value))
            store(s.summary, c, if_greater(value, 0, 1, small) / (1 + small))
        else:
            store(s.summary, c, if_greater(value, 0, value, value * settings.inner_slope))

    own_score = _dot(x.att, (4 * p + OWN) * row + head, x.x_dst, own, width)
    for g in range(groups):
        s.beta[g] = own_score + _dot(x.att, (4 * p + MESSAGE) * row + head, s.summary, g * width, width)
    top = _LOWEST
    for g in range(groups):
        s.group_slope[g] = _ONE if s.beta[g] > 0 else settings.slope
        score = s.beta[g] * s.group_slope[g] + (s.top[g] if settings.group_mass else _ZERO)
        s.beta[g] = np.float32(-np.inf) if s.total[g] == 0 else score
        top = max(top, s.beta[g])
    for g in range(groups):
        s.beta[g] -= top
    _exp_in_place(s.beta, groups)
    total = _ZERO
    for g in range(groups):
        s.beta[g] *= s.total[g] if settings.group_mass else _ONE
        total += s.beta[g]
    for g in range(groups):
        s.beta[g] /= max(total, _ONE)


@_entry
def forward(
    span: tuple[int, int],
    type_dst: np.ndarray,
    edges: SortedEdges,
    x: Arrays,
    settings: Settings,
    s: Scratch,
    out: np.ndarray,
) -> None:
    """Adds the messages of the targets in `span` to their rows of `out`."""
    _, heads, width = x.x_dst.shape
    for i in range(span[0], span[1]):
        for h in range(heads):
            _attend(i, h, type_dst[i], edges, x, settings, s)
            for g in range(edges.group_ptr[i + 1] - edges.group_ptr[i]):
                _add(out, (i * heads + h) * width, s.beta[g], s.summary, g * width, width)


@_entry
def backward(
    span: tuple[int, int],
    type_dst: np.ndarray,
    edges: SortedEdges,
    x: Arrays,
    settings: Settings,
    s: Scratch,
    d_out: np.ndarray,
    d: Arrays,
) -> None:
    """Adds to `d` the gradients that come from the targets in `span`.

    Other spans write to other rows of `d.x_dst` and `d.bias`, but to the same of `d.x_src` and `d.att`.
    """
    _, heads, width = x.x_dst.shape
    row = heads * width
    for i in range(span[0], span[1]):
        first, degree = edges.edge_ptr[i], edges.edge_ptr[i + 1] - edges.edge_ptr[i]
        first_group, groups = edges.group_ptr[i], edges.group_ptr[i + 1] - edges.group_ptr[i]
        for h in range(heads):
            p, head = type_dst[i], h * width
            own, b_own, b_message = i * row + head, (4 * p + OWN) * row + head, (4 * p + MESSAGE) * row + head
            _attend(i, h, p, edges, x, settings, s)

            mean, d_own = _ZERO, _ZERO
            for g in range(groups):
                s.d_beta[g] = _dot(d_out, own, s.summary, g * width, width)
                mean += s.beta[g] * s.d_beta[g]
            for g in range(groups):
                beta = s.beta[g]
                d_logit = beta * (s.d_beta[g] - mean)
                d_score = d_logit * s.group_slope[g]
                d_own += d_score
                s.shift[g], s.centre[g] = d_logit if settings.group_mass else _ZERO, _ZERO
                for c in range(0, width, LANES):
                    value = load(s.summary, g * width + c)
                    store(d.att, b_message + c, load(d.att, b_message + c) + d_score * value)
                    slope = (
                        value * (1 - value)
                        if settings.sigmoid
                        else if_greater(value, 0, 1, settings.inner_slope)
                    )
                    d_value = beta * load(d_out, own + c) + d_score * load(x.att, b_message + c)
                    store(s.summary, g * width + c, d_value * slope)
            _add(d.x_dst, own, d_own, x.att, b_own, width)
            _add(d.att, b_own, d_own, x.x_dst, own, width)

            for k in range(degree):
                g, j = edges.group[first + k], edges.source[first + k]
                s.d_alpha[k] = _dot(s.summary, g * width, x.x_src, j * row + head, width)
                s.shift[g] -= s.alpha[k] * s.d_alpha[k]
                _prefetch_row(d.x_src, j * row + head, width)
            for k in range(degree):
                g, j = edges.group[first + k], edges.source[first + k]
                alpha, source = s.alpha[k], j * row + head
                a_neighbour = (4 * edges.group_type[first_group + g] + NEIGHBOUR) * row + head
                d_logit = alpha * (s.d_alpha[k] + s.shift[g])
                if len(x.bias):
                    d.bias[edges.edge_id[first + k], h] = d_logit
                d_score = d_logit * s.edge_slope[k]
                s.centre[g] += d_score
                for c in range(0, width, LANES):
                    d_source = alpha * load(s.summary, g * width + c) + d_score * load(x.att, a_neighbour + c)
                    store(d.x_src, source + c, load(d.x_src, source + c) + d_source)
                _add(d.att, a_neighbour, d_score, x.x_src, source, width)
            for g in range(groups):
                a_centre = (4 * edges.group_type[first_group + g] + CENTRE) * row + head
                _add(d.x_dst, own, s.centre[g], x.att, a_centre, width)
                _add(d.att, a_centre, s.centre[g], x.x_dst, own, width)
