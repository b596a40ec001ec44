"""Multi-fold bilevel graph attention."""

from collections.abc import Callable, Sequence
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.nn.conv.aggregate import aggregate
from hgmf.nn.conv.checks import checked_index
from hgmf.nn.conv.pair_weights import PairWeights
from hgmf.nn.conv.shared_weights import SharedWeights
from hgmf.nn.conv.terms import AttentionWeights, TypedEdges


class MBGATConv(nn.Module):
    r"""The bilevel attention layer of HGMF (Chen and Zhang, KDD 2020), for any graph with typed nodes.

    Node i, of type p, attends over its neighbours j of each type q, and then over those types. The
    equations are reconstructed from published summaries of the paper:

    .. math::
        e_{ij} &= \mathrm{LeakyReLU}(a_q^\top [W_{pq} z_i \| W_{qq} z_j]) \\
        s_i^q &= \mathrm{inner\_act}(\textstyle\sum_j \mathrm{softmax}_j(e_{ij}) W_{qq} z_j) \\
        r_{iq} &= \mathrm{LeakyReLU}(b_p^\top [W_{pp} z_i \| V_{qp} s_i^q]) \\
        z'_i &= \mathrm{act}(W_{pp} z_i + \textstyle\sum_q \mathrm{softmax}_q(r_{iq}) V_{qp} s_i^q)

    Args:
        in_channels: The input width, or one width per type. In that case `x` is padded on the right, and
            the padding is never read.
        out_channels: The width of each head.
        num_types: The number of node types. Give this or `type_dim`.
        heads: The number of heads, whose outputs are concatenated.
        weights: `"pair"` has a W and a V for each ordered pair of types, as above. `"shared"` has one of
            each, with channel gains and attention vectors by type.
        edge_dim: The width of `edge_attr`, a linear function of which is added to e_ij.
        type_dim: The width of `type_attr`, from which the shared form then composes each type's
            parameters, so that the types may differ from call to call.
        project: If false, the shared form has no W, V or gains, and messages stay in the input's basis.
            Each head reads the whole input if that is `out_channels` wide, or else its own slice.
        root_weight: Whether to add the node's own term, W_pp z_i.
        act: The output's activation, as a callable or its name in `torch.nn.functional`.
        inner_act: The activation between the two levels. The fused kernel has `None`, `"relu"`,
            `"leaky_relu"` and `"sigmoid"`.
        group_mass: Whether to add logsumexp_j e_ij to r_iq, so that an edge's score still counts when it is
            the only one of its type. `None` turns it on for the shared form only.
        negative_slope: The slope of LeakyReLU in both scores.
        backend: `"fused"` is a CPU kernel for the shared form in float32. `"scatter"` runs anywhere and
            allows double backward. `"auto"` takes the kernel where it applies.

    Example:
        >>> conv = MBGATConv(8, 4, num_types=2, heads=3)
        >>> edge_index = torch.tensor([[0, 1, 2, 3], [1, 0, 0, 2]])
        >>> conv(torch.randn(4, 8), edge_index, torch.tensor([0, 0, 1, 1])).shape
        torch.Size([4, 12])
    """

    def __init__(
        self,
        in_channels: int | Sequence[int],
        out_channels: int,
        num_types: int | None = None,
        heads: int = 1,
        *,
        weights: Literal["shared", "pair"] = "shared",
        edge_dim: int | None = None,
        type_dim: int | None = None,
        project: bool = True,
        root_weight: bool = True,
        act: str | Callable[[Tensor], Tensor] | None = None,
        inner_act: str | Callable[[Tensor], Tensor] | None = "relu",
        group_mass: bool | None = None,
        negative_slope: float = 0.2,
        backend: Literal["auto", "fused", "scatter"] = "auto",
    ) -> None:
        super().__init__()
        self.in_channels = torch.as_tensor(in_channels).tolist()
        self.out_channels, self.num_types, self.heads = out_channels, num_types, heads
        self.edge_dim, self.type_dim = edge_dim, type_dim
        self.root_weight, self.negative_slope, self.backend = root_weight, negative_slope, backend
        self.act, self.inner_act = _activation(act), _activation(inner_act)
        self.group_mass = weights == "shared" if group_mass is None else group_mass
        self.weights = self._make_weights(weights, project)
        self.lin_edge = None if edge_dim is None else nn.Linear(edge_dim, heads, bias=False)
        if backend not in ("auto", "fused", "scatter"):
            raise ValueError(f"backend must be 'auto', 'fused' or 'scatter', not {backend!r}")
        self.reset_parameters()

    def _make_weights(self, form: str, project: bool) -> SharedWeights | PairWeights:
        offsets = self.num_types if self.type_dim is None else self.type_dim
        if offsets is None:
            raise ValueError("give num_types, or type_dim to describe the types by their features")
        widths = self.in_channels if isinstance(self.in_channels, list) else [self.in_channels] * offsets
        if min(offsets, self.out_channels, self.heads, *widths) < 1:
            raise ValueError("in_channels, out_channels, heads and num_types or type_dim must be at least 1")
        if len(widths) != offsets or (isinstance(self.in_channels, list) and self.type_dim):
            raise ValueError(
                f"in_channels lists {len(widths)} widths: set num_types to match, and no type_dim"
            )
        if form == "pair":
            if self.type_dim or not project:
                raise ValueError("type_dim and project=False need weights='shared'")
            return PairWeights(widths, self.out_channels, self.heads)
        if form != "shared":
            raise ValueError(f"weights must be 'shared' or 'pair', not {form!r}")
        if not project and self.in_channels not in (self.out_channels, self.heads * self.out_channels):
            raise ValueError("project=False needs in_channels equal to out_channels or heads * out_channels")
        return SharedWeights(self.in_channels, self.out_channels, self.heads, offsets, project)

    def reset_parameters(self) -> None:
        """Resets all learnable parameters."""
        for module in self.children():
            if hasattr(module, "reset_parameters"):
                module.reset_parameters()  # type: ignore[operator]

    def forward(
        self,
        x: Tensor | tuple[Tensor, Tensor],
        edge_index: Tensor,
        node_type: Tensor | tuple[Tensor, Tensor],
        edge_attr: Tensor | None = None,
        *,
        edge_weight: Tensor | None = None,
        type_attr: Tensor | None = None,
        return_attention_weights: bool = False,
    ) -> Tensor | tuple[Tensor, AttentionWeights]:
        """Runs the layer. It adds no self loops, and a node with no neighbour gets a zero message.

        Args:
            x: Node features `[N, in_channels]`, or those of the sources and of the targets.
            edge_index: Sources and targets `[2, E]`, in any order.
            node_type: Types `[N]`, or those of the sources and of the targets.
            edge_attr: Edge features `[E, edge_dim]`.
            edge_weight: Weights `[E]`, whose logarithm is added to e_ij. Zero removes the edge.
            type_attr: Type features `[T, type_dim]`, which `node_type` indexes.
            return_attention_weights: Whether to return them too. Such a call runs on scatter kernels.

        Returns:
            The targets' new features `[N, heads * out_channels]`, and on request `(edge_index, alpha, beta)`.
        """
        if edge_index.dim() != 2 or len(edge_index) != 2:
            raise ValueError(f"edge_index must have shape [2, E], not {list(edge_index.shape)}")
        nodes = self._checked_nodes(x, node_type, self._count_types(type_attr))
        terms = self.weights(nodes, type_attr)
        bias = self._edge_bias(edge_attr, edge_weight, edge_index.size(1))
        messages, attention = aggregate(
            terms,
            TypedEdges(
                edge_index, nodes[0][1], nodes[-1][1], None if bias is None else bias.to(terms.att.dtype)
            ),
            negative_slope=self.negative_slope,
            inner_act=self.inner_act,
            group_mass=self.group_mass,
            backend="scatter" if return_attention_weights else self.backend,
        )
        out = self.weights.finish(messages)
        out = (terms.x_dst + out if self.root_weight else out).flatten(1)
        if self.act is not None:
            out = self.act(out)
        return (out, attention) if return_attention_weights and attention is not None else out

    def extra_repr(self) -> str:
        """Describes the layer's sizes."""
        types = f"num_types={self.num_types}" if self.type_dim is None else f"type_dim={self.type_dim}"
        return f"{self.in_channels}, {self.out_channels}, {types}, heads={self.heads}"

    def _count_types(self, type_attr: Tensor | None) -> int:
        if type_attr is None and self.type_dim is None and self.num_types:
            return self.num_types
        if type_attr is None or type_attr.shape[1:] != (self.type_dim,):
            raise ValueError(f"type_attr has {_shape(type_attr)}, but the layer has type_dim={self.type_dim}")
        return len(type_attr)

    def _checked_nodes(
        self, x: Tensor | tuple[Tensor, Tensor], node_type: Tensor | tuple[Tensor, Tensor], num_types: int
    ) -> list[tuple[Tensor, Tensor]]:
        """Returns `(x, node_type)` for the sources and then, in a bipartite graph, for the targets."""
        if isinstance(x, Tensor) and isinstance(node_type, Tensor):
            sides = [(x, node_type)]
        else:
            sides = list(zip(_both(x), _both(node_type)))
        for rows, types in sides:
            if (
                rows is None
                or rows.dim() != 2
                or (isinstance(self.in_channels, int) and rows.size(1) != self.in_channels)
            ):
                raise ValueError(f"x has {_shape(rows)}, but the layer has in_channels={self.in_channels}")
            if types.shape != rows.shape[:1]:
                raise ValueError(f"node_type has {_shape(types)}, but x has {len(rows)} rows")
        return [(rows, checked_index(types, num_types, "node_type")) for rows, types in sides]

    def _edge_bias(self, edge_attr: Tensor | None, edge_weight: Tensor | None, edges: int) -> Tensor | None:
        bias = None
        if edge_attr is not None:
            edge_attr = edge_attr.unsqueeze(1) if edge_attr.dim() == 1 else edge_attr
            if self.lin_edge is None or edge_attr.shape != (edges, self.edge_dim):
                raise ValueError(
                    f"edge_attr has {_shape(edge_attr)}, for {edges} edges and edge_dim={self.edge_dim}"
                )
            bias = self.lin_edge(edge_attr)
        if edge_weight is not None:
            if edge_weight.shape != (edges,):
                raise ValueError(f"edge_weight has {_shape(edge_weight)}, but there are {edges} edges")
            log_weight = _log_weight(edge_weight).unsqueeze(1).expand(-1, self.heads)
            bias = log_weight if bias is None else bias + log_weight
        return bias


def _activation(act: str | Callable[[Tensor], Tensor] | None) -> Callable[[Tensor], Tensor] | None:
    if isinstance(act, str) and not hasattr(F, act):
        raise ValueError(f"torch.nn.functional has no activation named {act!r}")
    return getattr(F, act) if isinstance(act, str) else act


def _log_weight(weight: Tensor) -> Tensor:
    """The logarithm, with gradient 0 rather than NaN at a weight of 0."""
    if weight.numel() and not torch.compiler.is_compiling():
        least = weight.min().item()
        if least < 0:
            raise ValueError(f"edge_weight is negative at edge {int(weight.argmin())}")
        if least > 0:
            return weight.log()
    removed = weight == 0
    return weight.masked_fill(removed, 1).log().masked_fill(removed, -torch.inf)


def _both(value: Tensor | tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    return (value, value) if isinstance(value, Tensor) else value


def _shape(tensor: Tensor | None) -> str:
    return "no value" if tensor is None else f"shape {list(tensor.shape)}"
