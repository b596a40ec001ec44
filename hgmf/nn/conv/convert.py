"""From PyG's other graph forms to the flat input of `MBGATConv`."""

import copy

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.data.storage import EdgeStorage
from torch_geometric.utils import coalesce, cumsum
from torch_geometric.utils.num_nodes import maybe_num_nodes

from hgmf.nn.conv.inputs import Hyperedges, read_adjacency
from hgmf.nn.conv.self_loops import with_self_loops


def from_hyperedge_index(
    hyperedge_index: Tensor, num_nodes: int | None = None, hyperedge_weight: Tensor | None = None
) -> Tensor | tuple[Tensor, Tensor]:
    """Joins every two members of a hyperedge, once, and each node to itself: the pattern of HH' + I.

    A hyperedge of k nodes makes up to k² edges. `MBGATConv` also takes `hyperedge_index` as it is.

    Args:
        hyperedge_index: Nodes and the hyperedges that they belong to, `[2, M]`, as for `HypergraphConv`.
        num_nodes: The number of nodes, if the last ones may be in no hyperedge.
        hyperedge_weight: A weight for each hyperedge.

    Returns:
        An `edge_index`, sorted by target. Given weights, also an `edge_weight`: the sum over the hyperedges
        that two nodes share, and 1 on the loop of a node that is in none.

    Example:
        >>> from_hyperedge_index(torch.tensor([[0, 1, 1, 2], [0, 0, 1, 1]]), num_nodes=4)
        tensor([[0, 1, 0, 1, 2, 1, 2, 3],
                [0, 0, 1, 1, 1, 2, 2, 3]])
    """
    most = torch.iinfo(torch.long).max if num_nodes is None else num_nodes
    members = Hyperedges.read(hyperedge_index, hyperedge_weight, None, most, None).members
    num_nodes = maybe_num_nodes(members[0], num_nodes)
    node, hyperedge = coalesce(members, sort_by_row=False)
    sizes = hyperedge.bincount()
    partners = sizes[hyperedge]
    member = torch.repeat_interleave(partners)
    rank = torch.arange(len(member), device=node.device) - cumsum(partners)[member]
    pairs = torch.stack([node[cumsum(sizes)[hyperedge[member]] + rank], node[member]])
    pairs = with_self_loops(pairs, 0, num_nodes)
    if hyperedge_weight is None:
        return coalesce(pairs, sort_by_row=False)
    weight = F.pad(hyperedge_weight[hyperedge[member]], (0, pairs.size(1) - len(member)), value=1)
    return coalesce(pairs, weight, sort_by_row=False)


def from_hetero_data(data: HeteroData) -> tuple[Data, list[int]]:
    """Flattens a heterogeneous graph whose node types may differ in width.

    Args:
        data: A graph, or a batch of them, whose relations are stored as `edge_index`, `adj_t` or `adj`. A
            node type without features `x` gets a column of ones, and so one learnt vector for all its nodes.

    Returns:
        A graph with zero-padded `x`, `edge_index`, and `node_type` and `edge_type` numbered as in `data`;
        and the width of each type, to pass as `in_channels`. If any relation has weights or is a sparse
        matrix, the graph has an `edge_weight`, which is 1 in the others.

    Example:
        >>> data = HeteroData(user={"x": torch.ones(2, 3)}, item={"x": torch.ones(1, 5)})
        >>> data["user", "buys", "item"].edge_index = torch.tensor([[1], [0]])
        >>> graph, widths = from_hetero_data(data)
        >>> graph.edge_index.tolist(), graph.node_type.tolist(), widths
        ([[1], [2]], [0, 0, 1], [3, 5])
    """
    data = copy.copy(data)
    like = next((store.x for store in data.node_stores if "x" in store), torch.empty(0))
    for name, nodes in data.node_items():
        if "x" not in nodes:
            if nodes.num_nodes is None:
                raise ValueError(f"node type {name!r} needs features x, or num_nodes")
            nodes.x = like.new_ones(nodes.num_nodes, 1)
        if nodes.x.dim() != 2:
            raise ValueError(f"node type {name!r} needs features x of shape [N, width]")
    for name, edges in data.edge_items():
        _list_edges(name, edges)
    if any("edge_weight" in edges for edges in data.edge_stores):
        for edges in data.edge_stores:
            edges.setdefault("edge_weight", like.new_ones(edges.num_edges))
    graph = data.to_homogeneous()
    if graph.edge_index is None:
        graph.edge_index = graph.node_type.new_empty(2, 0)
    return graph, [store.x.size(1) for store in data.node_stores]


def _list_edges(name: tuple[str, str, str], edges: EdgeStorage) -> None:
    """Gives a relation an `edge_index` in place of a sparse matrix."""
    matrices = {key: edges.pop(key) for key in ("adj", "adj_t") if key in edges}
    if "edge_index" in edges:
        return
    if not matrices:
        raise ValueError(f"relation {name} needs an edge_index, adj_t or adj")
    key, matrix = matrices.popitem()
    edge_index, values = read_adjacency(matrix)
    edges.edge_index = edge_index if key == "adj_t" else edge_index.flip(0)
    edges["edge_weight" if values.dim() == 1 else "edge_attr"] = values
