"""Multi-fold bilevel graph attention."""

from collections.abc import Callable, Sequence
from typing import Literal, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import Linear, MessagePassing
from torch_geometric.nn.inits import reset, zeros

from hgmf.nn.conv.aggregate import aggregate
from hgmf.nn.conv.forms import make_weights
from hgmf.nn.conv.inputs import Edges, Features, Hyperedges, Size, Types, is_about_edges, read_nodes, size_of
from hgmf.nn.conv.relations import Relations
from hgmf.nn.conv.shared_weights import SharedWeights
from hgmf.nn.conv.sources import Sources, as_given, padded
from hgmf.nn.conv.terms import AttentionWeights, Terms, TypedEdges

Activation = str | Callable[[Tensor], Tensor] | None


class MBGATConv(MessagePassing):
    r"""The bilevel attention layer of HGMF (Chen and Zhang, KDD 2020), for any graph or hypergraph.

    Node i, of type p, attends over its neighbours j in each group q, and then over the groups. A group is a
    node type, or a relation where edges have types. By default a node is its own neighbour, and:

    .. math::
        e_{ij} &= \mathrm{LeakyReLU}(a_q^\top [W_p z_i \| m_{ij}]) \\
        s_i^q &= \textstyle\sum_j \mathrm{softmax}_j(e_{ij})\, m_{ij} \\
        r_{iq} &= \mathrm{LeakyReLU}(b_p^\top [W_p z_i \| s_i^q]) + \mathrm{logsumexp}_j\, e_{ij} \\
        z'_i &= \textstyle\sum_q \mathrm{softmax}_q(r_{iq})\, s_i^q + \mathrm{bias}

    The message :math:`m_{ij}` is j's projection, scaled and shifted by the edge's relation and features.

    Args:
        in_channels: The input width, or one width per type, in which case `x` is padded on the right and the
            padding is never read. A width of -1 is taken from the first input.
        out_channels: The width of each head.
        num_types: The number of node types, if there are several and `type_dim` does not describe them.
        heads: The number of heads.
        weights: `"light"` has one W with channel gains by type, which stays near the identity if it is
            square. `"shared"` has a free W, and a matrix V for the messages. `"pair"`, as published, has a W
            and a V for each ordered pair of types.
        concat: Whether to concatenate the heads, or else to average them.
        dropout: The dropout rate on the edges' attention.
        add_self_loops: Whether a node that has no plain edge from itself gets one. In a bipartite graph it
            carries the target's own features. `None` means in the light form.
        bias: Whether to add a learnt bias. `None` means in the light form.
        num_relations: The number of relations in `edge_type` and `hyperedge_type`.
        edge_dim: The width of `edge_attr`, which changes e_ij and, in the light form, the message.
        type_dim: The width of `type_attr`, from which each type's parameters are then composed, so that the
            types may differ from call to call.
        project: If false, the form is `"shared"` without W, V or gains, so messages stay in the input's
            basis. Each head reads the whole input if that is `out_channels` wide, or else its own slice.
        root_weight: Whether to add the node's own projection. `None` means in all forms but the light one.
        act: The output's activation, as a callable or its name in `torch.nn.functional`.
        inner_act: The activation of each s_iq. `"auto"` is none in the light form, and else ReLU.
        group_mass: Whether r_iq has the log-sum-exp, without which the score of a group's only edge would
            not count. `None` means in all forms but the pair one.
        negative_slope: The slope of LeakyReLU in both scores.
        backend: `"fused"` is a CPU kernel for float32. `"scatter"` is plain torch, runs anywhere and allows
            double backward. `"auto"` takes the kernel where it applies.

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
        weights: Literal["light", "shared", "pair"] = "light",
        concat: bool = True,
        dropout: float = 0.0,
        add_self_loops: bool | None = None,
        bias: bool | None = None,
        num_relations: int | None = None,
        edge_dim: int | None = None,
        type_dim: int | None = None,
        project: bool = True,
        root_weight: bool | None = None,
        act: Activation = None,
        inner_act: Activation = "auto",
        group_mass: bool | None = None,
        negative_slope: float = 0.2,
        backend: Literal["auto", "fused", "scatter"] = "auto",
    ) -> None:
        super().__init__(aggr=None, node_dim=0)
        if backend not in ("auto", "fused", "scatter"):
            raise ValueError(f"backend must be 'auto', 'fused' or 'scatter', not {backend!r}")
        if not 0 <= dropout <= 1:
            raise ValueError(f"dropout must be from 0 to 1, not {dropout}")
        light = weights == "light" and project
        self.in_channels = torch.as_tensor(in_channels).tolist()
        if num_types is None and type_dim is None:
            num_types = len(self.in_channels) if isinstance(self.in_channels, list) else 1
        self.out_channels, self.num_types, self.heads, self.concat = out_channels, num_types, heads, concat
        self.num_relations, self.edge_dim, self.type_dim = num_relations, edge_dim, type_dim
        self.dropout, self.negative_slope, self.backend = dropout, negative_slope, backend
        # `to_hetero` refuses a layer whose `add_self_loops` is true, so that attribute stays as given.
        self.add_self_loops = add_self_loops
        self.self_loops = light if add_self_loops is None else add_self_loops
        self.root_weight = not light if root_weight is None else root_weight
        self.group_mass = weights != "pair" if group_mass is None else group_mass
        self.act = _activation(act)
        self.inner_act = _activation((None if light else "relu") if inner_act == "auto" else inner_act)

        self.weights = make_weights(
            weights,
            self.in_channels,
            out_channels,
            heads,
            offsets=(num_types if type_dim is None else type_dim) or 0,
            composed=type_dim is not None,
            project=project,
            root_weight=self.root_weight,
        )
        width = heads * out_channels
        self.relations = None if num_relations is None else Relations(num_relations, out_channels, heads)
        self.lin_edge = None if edge_dim is None else Linear(edge_dim, heads, bias=False)
        self.lin_message = Linear(edge_dim, 2 * width, bias=False) if edge_dim and light else None
        biased = light if bias is None else bias
        self.bias = nn.Parameter(torch.empty(width if concat else out_channels)) if biased else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Resets all learnable parameters."""
        for module in self.children():
            reset(module)
        zeros(self.bias)

    def forward(
        self,
        x: Features,
        edge_index: Tensor | None = None,
        node_type: Types = None,
        edge_attr: Tensor | None = None,
        edge_weight: Tensor | None = None,
        *,
        edge_type: Tensor | None = None,
        hyperedge_index: Tensor | None = None,
        hyperedge_weight: Tensor | None = None,
        hyperedge_type: Tensor | None = None,
        type_attr: Tensor | None = None,
        size: Size = None,
        return_attention_weights: bool | None = False,
    ) -> Tensor | tuple[Tensor, AttentionWeights]:
        """Runs the layer.

        As in PyG's other layers, `edge_attr`, `edge_weight` or `edge_type` may come straight after
        `edge_index`, or after `node_type`.

        Args:
            x: Node features `[N, in_channels]`, or those of the sources and of the targets.
            edge_index: Sources and targets `[2, E]` in any order, or a sparse matrix of targets by sources.
            node_type: Types `[N]`, or those of the sources and of the targets.
            edge_attr: Edge features `[E, edge_dim]`.
            edge_weight: Weights `[E]`, whose logarithm is added to e_ij. Zero removes the edge.
            edge_type: Relations `[E]`.
            hyperedge_index: Nodes and their hyperedges `[2, M]`. Each hyperedge is a neighbour of its
                members, and carries their mean.
            hyperedge_weight: A weight for each hyperedge, which counts as an edge's does.
            hyperedge_type: A relation for each hyperedge.
            type_attr: Type features `[T, type_dim]`, which `node_type` indexes.
            size: The numbers of sources and of targets, needed only if the targets' features are `None`.
            return_attention_weights: Whether to return them too. Such a call runs on the scatter back end.

        Returns:
            The targets' new features `[N, heads * out_channels]`, or `[N, out_channels]` without `concat`;
            and on request `(edge_index, alpha, beta)`.
        """
        num_types = self._count_types(type_attr)
        untyped = self.relations is not None and edge_type is None
        if edge_attr is None and is_about_edges(node_type, x, edge_index, num_types, untyped):
            node_type, edge_attr = None, cast(Tensor, node_type)
        nodes = read_nodes(x, node_type, size or size_of(edge_index), num_types, self.in_channels)
        (x_src, type_src), type_dst = nodes[0], nodes[-1][1]
        hyperedges = None
        if hyperedge_index is not None:
            if len(nodes) > 1:
                raise ValueError("hyperedge_index needs one set of nodes, not sources and targets")
            described = hyperedge_index, hyperedge_weight, hyperedge_type
            hyperedges = Hyperedges.read(*described, x_src.size(0), self.num_relations)
            edge_index = type_src.new_empty(2, 0) if edge_index is None else edge_index
        elif hyperedge_weight is not None or hyperedge_type is not None:
            raise ValueError("hyperedge_weight and hyperedge_type need hyperedge_index")
        edges = Edges.read(edge_index, edge_attr, edge_weight, edge_type, self.edge_dim, self.num_relations)

        terms = self._project(nodes, type_attr)
        if edges.relation is not None or hyperedges is not None:
            terms = terms._replace(att=self._with_relations(terms.att))
        sources = self._along(edges, Sources(terms.x_src, type_src, edges.edge_index), num_types)
        if self.self_loops and (isinstance(x, Tensor) or x[1] is not None):
            sources = sources.with_own(terms.x_dst, type_dst)
        if hyperedges is not None:
            sources = sources.joined(Sources.of(hyperedges, terms.x_src, self.relations, num_types))

        mask = self._explainer_mask(edges) if self.explain else None
        messages, attention = self._attend(terms, sources, type_dst, mask, return_attention_weights)
        out = self._finish(messages, terms.x_dst)
        if attention is None or not return_attention_weights:
            return out
        named = as_given(attention.edge_index, edges.edge_index, hyperedge_index, x_src.size(0))
        return out, attention._replace(edge_index=named)

    def __repr__(self) -> str:
        """Describes the layer's sizes."""
        types = f"num_types={self.num_types}" if self.type_dim is None else f"type_dim={self.type_dim}"
        return f"{type(self).__name__}({self.in_channels}, {self.out_channels}, {types}, heads={self.heads})"

    def _count_types(self, type_attr: Tensor | None) -> int:
        if type_attr is None and self.type_dim is None and self.num_types:
            return self.num_types
        if type_attr is None or type_attr.shape[1:] != (self.type_dim,):
            found = "no value" if type_attr is None else f"shape {list(type_attr.shape)}"
            raise ValueError(f"type_attr has {found}, but the layer has type_dim={self.type_dim}")
        return type_attr.size(0)

    def _project(self, nodes: list[tuple[Tensor, Tensor]], type_attr: Tensor | None) -> Terms:
        self.weights.w.materialize(nodes)
        if self.in_channels == -1:
            self.in_channels = self.weights.w[0].size(-1)
        return self.weights(nodes, type_attr)

    def _along(self, edges: Edges, sources: Sources, num_types: int) -> Sources:
        """Applies the edges' relations, features and weights."""
        if self.relations is not None and edges.relation is not None:
            sources = sources.by_relation(edges.relation, self.relations, num_types)
        if self.lin_edge is not None and edges.attr is not None:
            attr = edges.attr.to(self.lin_edge.weight.dtype)
            sources = sources.favoured(self.lin_edge(attr))
            if self.lin_message is not None:
                sources = sources.by_edge(*self.lin_message(attr).unflatten(1, (2, self.heads, -1)).unbind(1))
        return sources if edges.weight is None else sources.weighted(edges.weight)

    def _with_relations(self, att: Tensor) -> Tensor:
        """Puts the attention vectors of each relation, and of untyped hyperedges, after the types'."""
        if not isinstance(self.weights, SharedWeights):
            raise ValueError("edge_type and hyperedge_index need weights='light' or 'shared'")
        common = self.weights.att.unsqueeze(0)
        by_relation = [] if self.relations is None else [common + self.relations.att_offset]
        return torch.cat([att, *by_relation, common]).to(att.dtype)

    def _attend(
        self, terms: Terms, sources: Sources, type_dst: Tensor, mask: Tensor | None, keep_weights: bool | None
    ) -> tuple[Tensor, AttentionWeights | None]:
        """Runs a back end, with dropout, and with the mask and the hooks of PyG's explainers."""
        rows = sources.edge_index.size(1) + (0 if sources.own is None else type_dst.size(0))
        bias = None if sources.bias is None else padded(sources.bias, rows, 0).expand(-1, self.heads)
        mask = None if mask is None else padded(mask.unsqueeze(1), rows, 1).expand(-1, self.heads)
        if self.training and self.dropout:
            mask = F.dropout(terms.att.new_ones(rows, self.heads) if mask is None else mask, self.dropout)
        out, attention = aggregate(
            terms._replace(x_src=sources.x),
            TypedEdges(sources.edge_index, sources.types, type_dst, bias, mask, sources.own),
            negative_slope=self.negative_slope,
            inner_act=self.inner_act,
            group_mass=self.group_mass,
            backend=self.backend,
            keep_weights=bool(keep_weights or self._message_forward_hooks),
        )
        if attention is not None:
            for hook in self._message_forward_hooks.values():
                hook(self, ({"alpha": attention.alpha * attention.beta},), out)
        return out, attention

    def _finish(self, messages: Tensor, own: Tensor) -> Tensor:
        out = self.weights.finish(messages)
        if self.root_weight:
            out = own + out
        out = out.flatten(1) if self.concat else out.mean(1)
        if self.bias is not None:
            out = out + self.bias.to(out.dtype)
        return out if self.act is None else self.act(out)

    def _explainer_mask(self, edges: Edges) -> Tensor:
        if self._edge_mask is None or self._edge_mask.shape != edges.edge_index.shape[1:]:
            raise ValueError("the layer is set to explain, but was given no mask that fits its edges")
        return self._edge_mask.sigmoid() if self._apply_sigmoid else self._edge_mask


def _activation(act: Activation) -> Callable[[Tensor], Tensor] | None:
    if isinstance(act, str) and not hasattr(F, act):
        raise ValueError(f"torch.nn.functional has no activation named {act!r}")
    return getattr(F, act) if isinstance(act, str) else act
