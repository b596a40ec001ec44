"""The forms in which PyG passes nodes and edges, checked and brought to one."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.utils import is_sparse, to_edge_index

from hgmf.nn.conv.checks import check_pairs, check_shape, checked_index

Features = Tensor | tuple[Tensor, Tensor | None]
Types = Tensor | tuple[Tensor | None, Tensor | None] | None
Size = tuple[int | None, int | None] | None


def read_nodes(
    x: Features, node_type: Types, size: Size, num_types: int, in_channels: int | list[int]
) -> list[tuple[Tensor, Tensor]]:
    """Returns `(x, node_type)` for the sources and then, in a bipartite graph, for the targets.

    Nodes without a type get type 0, except that with a width per type, separate targets get the last type.
    Targets without features get zeros.
    """
    x_src, x_dst = _both(x)
    if x_src is None:
        raise ValueError("x needs the sources' features")
    if x_dst is None:
        targets = x_src.size(0) if size is None or size[1] is None else size[1]
        x_dst = x_src.new_zeros(targets, max(x_src.size(-1), *_as_list(in_channels)))
    for rows, expected in zip((x_src, x_dst), size or (None, None)):
        if rows.dim() != 2 or (isinstance(in_channels, int) and in_channels not in (-1, rows.size(1))):
            raise ValueError(f"x has shape {list(rows.shape)}, but the layer has in_channels={in_channels}")
        if expected is not None and expected != rows.size(0):
            raise ValueError(f"size is {size}, but x has {rows.size(0)} rows")

    one_side = isinstance(x, Tensor) and not isinstance(node_type, tuple | list)
    usual_types = [0] if one_side else [0, len(_as_list(in_channels)) - 1]
    nodes = []
    for rows, types, usual in zip((x_src, x_dst), _both(node_type), usual_types):
        if types is None:
            types = torch.full(rows.shape[:1], usual, device=rows.device)
        check_shape(types, "node_type", rows.shape[:1], f"x has {rows.size(0)} rows")
        nodes.append((rows, checked_index(types, num_types, "node_type")))
    return nodes


def size_of(edge_index: Any) -> Size:
    """The numbers of sources and of targets, if the edges are a sparse matrix."""
    return (edge_index.size(1), edge_index.size(0)) if is_sparse(edge_index) else None


def read_adjacency(adjacency: Any) -> tuple[Tensor, Tensor]:
    """Returns the `edge_index` and the values of a sparse matrix whose rows are the targets."""
    if isinstance(adjacency, Tensor) and adjacency.is_sparse:
        adjacency = adjacency.coalesce()  # PyG would only mark it so, in place
    index, values = to_edge_index(adjacency)
    return index.flip(0), values


def is_about_edges(third: Types, x: Features, edge_index: Any, num_types: int, lacks_edge_type: bool) -> bool:
    """Whether the argument in the place of `node_type` describes the edges, as it would for PyG's layers."""
    if not isinstance(third, Tensor) or edge_index is None:
        return False
    fits_nodes = third.shape == _both(x)[0].shape[:1]
    if third.is_floating_point():
        return num_types == 1 or not fits_nodes
    return num_types == 1 and (lacks_edge_type or not fits_nodes) and third.size(0) == edge_index.size(1)


class Edges(NamedTuple):
    """An `edge_index`, and each edge's features, weight and relation."""

    edge_index: Tensor
    attr: Tensor | None
    weight: Tensor | None
    relation: Tensor | None

    @classmethod
    def read(
        cls,
        edge_index: Any,
        attr: Tensor | None,
        weight: Tensor | None,
        relation: Tensor | None,
        edge_dim: int | None,
        num_relations: int | None,
    ) -> "Edges":
        """Checks the shapes. One number per edge in `attr` is a feature, or else a relation or a weight."""
        if edge_index is None:
            raise ValueError("give edge_index, hyperedge_index or both")
        if is_sparse(edge_index):
            edge_index, values = read_adjacency(edge_index)
            if values.dim() > 1 or edge_dim == 1:
                attr = values if attr is None else attr
            elif weight is None:
                weight = values
        elif isinstance(edge_index, EdgeIndex):
            edge_index = edge_index.as_tensor()
        check_pairs(edge_index, "edge_index")
        count = edge_index.size(1)
        if attr is not None and attr.dim() == 1:
            if num_relations and relation is None and not attr.is_floating_point():
                attr, relation = None, attr
            elif edge_dim is None and weight is None:
                attr, weight = None, attr
            else:
                attr = attr.unsqueeze(1)
        if attr is not None:
            width = attr.size(-1) if edge_dim == -1 else edge_dim
            check_shape(attr, "edge_attr", (count, width), f"there are {count} edges and edge_dim={edge_dim}")
        return cls(edge_index, attr, weight, _checked(weight, relation, count, num_relations, "edge"))


class Hyperedges(NamedTuple):
    """A `hyperedge_index`, the number of hyperedges, and each one's weight and relation."""

    members: Tensor
    total: int
    weight: Tensor | None
    relation: Tensor | None

    @classmethod
    def read(
        cls,
        members: Tensor,
        weight: Tensor | None,
        relation: Tensor | None,
        nodes: int,
        num_relations: int | None,
    ) -> "Hyperedges":
        """Checks the indices and shapes."""
        check_pairs(members, "hyperedge_index")
        described = relation if weight is None else weight
        total = torch.iinfo(torch.long).max if described is None else described.numel()
        node = checked_index(members[0], nodes, "hyperedge_index[0]")
        hyperedge = checked_index(members[1], total, "hyperedge_index[1]")
        if described is None:  # the numbers may have gaps of any size
            numbers, hyperedge = hyperedge.unique(return_inverse=True)
            total = numbers.size(0)
        relation = _checked(weight, relation, total, num_relations, "hyperedge")
        return cls(torch.stack([node, hyperedge]), total, weight, relation)


def _checked(
    weight: Tensor | None, relation: Tensor | None, count: int, num_relations: int | None, noun: str
) -> Tensor | None:
    """Checks the weights and relations of some edges or hyperedges, and returns the relations."""
    if weight is not None:
        check_shape(weight, f"{noun}_weight", (count,), f"there are {count} {noun}s")
    if relation is None:
        return None
    if num_relations is None:
        raise ValueError(f"{noun}_type needs a layer with num_relations")
    check_shape(relation, f"{noun}_type", (count,), f"there are {count} {noun}s")
    return checked_index(relation, num_relations, f"{noun}_type")


def _both(value: Any) -> tuple:
    return tuple(value) if isinstance(value, tuple | list) else (value, value)


def _as_list(in_channels: int | list[int]) -> list[int]:
    return in_channels if isinstance(in_channels, list) else [in_channels]
