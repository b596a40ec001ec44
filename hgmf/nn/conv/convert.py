"""From PyG's other graph forms to the flat input of `MBGATConv`."""

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.utils import coalesce, cumsum

from hgmf.nn.conv.checks import checked_index


def from_hyperedge_index(hyperedge_index: Tensor) -> Tensor:
    """Joins every two members of a hyperedge, once, and each member to itself: the pattern of HH'.

    Args:
        hyperedge_index: Nodes and the hyperedges that they belong to, `[2, M]`, as for `HypergraphConv`.

    Returns:
        An `edge_index`, sorted by target.

    Example:
        >>> from_hyperedge_index(torch.tensor([[0, 1, 1, 2], [0, 0, 1, 1]]))
        tensor([[0, 1, 0, 1, 2, 1, 2],
                [0, 0, 1, 1, 1, 2, 2]])
    """
    if hyperedge_index.dim() != 2 or len(hyperedge_index) != 2:
        raise ValueError(f"hyperedge_index must have shape [2, M], not {list(hyperedge_index.shape)}")
    hyperedge_index = checked_index(hyperedge_index, torch.iinfo(torch.long).max, "hyperedge_index")
    node, hyperedge = hyperedge_index[:, hyperedge_index[1].argsort()]
    _, hyperedge, sizes = hyperedge.unique_consecutive(return_inverse=True, return_counts=True)
    partners = sizes[hyperedge]
    member = torch.repeat_interleave(partners)
    rank = torch.arange(len(member), device=node.device) - cumsum(partners)[member]
    pairs = torch.stack([node[cumsum(sizes)[hyperedge[member]] + rank], node[member]])
    return coalesce(pairs, sort_by_row=False)


def from_hetero_data(data: HeteroData) -> tuple[Data, list[int]]:
    """Flattens a heterogeneous graph whose node types may differ in width.

    Args:
        data: A graph, or a batch of them, with features `x` for every node type.

    Returns:
        A graph with zero-padded `x`, `edge_index` and `node_type`, numbered as in `data.node_types`; and
        the width of each type, to pass as `in_channels`.

    Example:
        >>> data = HeteroData(user={"x": torch.ones(2, 3)}, item={"x": torch.ones(1, 5)})
        >>> data["user", "buys", "item"].edge_index = torch.tensor([[1], [0]])
        >>> graph, widths = from_hetero_data(data)
        >>> graph.edge_index.tolist(), graph.node_type.tolist(), widths
        ([[1], [2]], [0, 0, 1], [3, 5])
    """
    for name, store in data.node_items():
        if "x" not in store or store.x.dim() != 2:
            raise ValueError(f"node type {name!r} needs features x of shape [N, width]")
    graph = data.to_homogeneous()
    if graph.edge_index is None:
        graph.edge_index = graph.node_type.new_empty(2, 0)
    return graph, [store.x.size(1) for store in data.node_stores]
