"""What a weight form hands to a back end, and what comes back."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

# Rows of `Terms.att`: the two halves of a_q, then the two halves of b_p.
NEIGHBOUR, CENTRE, OWN, MESSAGE = range(4)


class Terms(NamedTuple):
    """Projected nodes and attention vectors. A group is the neighbours of one node that share a type.

    Attributes:
        x_src: Source nodes, `[N_src, H, C]`.
        x_dst: Target nodes, `[N_dst, H, C]`.
        att: Attention vectors by type, `[T, 4, H, C]`.
        centre_score: Pair form only: a_q' W_pq z_i, `[N_dst, T, H]`.
        convert: Pair form only: applies V_qp to the groups' summaries, given each group's q and p.
    """

    x_src: Tensor
    x_dst: Tensor
    att: Tensor
    centre_score: Tensor | None = None
    convert: Callable[[Tensor, Tensor, Tensor], Tensor] | None = None


class TypedEdges(NamedTuple):
    """The edges that a back end attends over.

    Attributes:
        edge_index: Sources and targets, `[2, E]`.
        type_src: Each source's row of `Terms.att`.
        type_dst: Each target's.
        bias: A term to add to each edge's score, `[E, H]`.
        mask: A factor on each edge's alpha, `[E, H]`, from dropout or an explainer.
        own_source: If self loops are to be added, the source that is target 0; the others follow it. `bias`
            and `mask` then have `N_dst` more rows, the first of which go to the loops.
    """

    edge_index: Tensor
    type_src: Tensor
    type_dst: Tensor
    bias: Tensor | None = None
    mask: Tensor | None = None
    own_source: int | None = None


class AttentionWeights(NamedTuple):
    """Attention by edge. `alpha * beta` sums to 1 over a node's incoming edges.

    Attributes:
        edge_index: The given edges, then those from hyperedges, then the added self loops, `[2, E]`.
        alpha: The edge's weight among the target's neighbours of the same type, `[E, H]`.
        beta: The weight that the target gives to that type, `[E, H]`.
    """

    edge_index: Tensor
    alpha: Tensor
    beta: Tensor
