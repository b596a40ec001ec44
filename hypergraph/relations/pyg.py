"""Samples, labels and relations out of PyG's ``Data`` and ``HeteroData``."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.utils import index_to_mask

from hypergraph.relations.pairs import Pairs, to_pairs
from hypergraph.relations.parsing import by_name


class Unpacked(NamedTuple):
    """What a PyG graph holds, in the forms that a graph is built from.

    Attributes:
        X: The modality "x", absent throughout if the nodes have no features.
        y: The labels, NaN where unknown, if there are any.
        train: The mask of the nodes whose labels may be used, if there is one.
        edges: The relations among the nodes.
        hyperedges: Their relations to nodes of other types, each of which is a hyperedge.
    """

    X: dict[str, Any]
    y: Any
    train: np.ndarray | None
    edges: dict[str, Any]
    hyperedges: dict[str, Any]


def unpack(data: Data | HeteroData) -> Unpacked:
    """Reads a graph. The samples of a ``HeteroData`` are the nodes of the type that has ``y``."""
    if isinstance(data, HeteroData):
        target = _sample_type(data)
        nodes = data[target]
        edges, hyperedges = _typed_relations(data, target)
    else:
        nodes = data
        edges, hyperedges = _plain_relations(data)
    x = nodes.x.detach().cpu() if "x" in nodes else torch.full((nodes.num_nodes, 1), torch.nan)
    return Unpacked({"x": x}, _labels(nodes), _train_mask(nodes), _closed(edges), _closed(hyperedges))


def _closed(relations: dict[str, Any]) -> dict[str, Pairs]:
    return {name: to_pairs(value)._replace(closed=True) for name, value in by_name(relations).items()}


def _sample_type(data: HeteroData) -> str:
    for key in ("train_mask", "y", "x"):
        holders = [name for name, nodes in data.node_items() if key in nodes]
        if len(holders) == 1:
            return holders[0]
    raise ValueError(f"which of the node types {data.node_types} are the samples? Give y to that type alone")


def _labels(nodes: Any) -> Any:
    """PyG numbers classes from 0, and marks an unknown one with -1."""
    if "y" not in nodes:
        return None
    y = pd.DataFrame(nodes.y.detach().cpu().numpy())
    if len(y) != nodes.num_nodes:
        raise ValueError(f"y has {len(y)} rows, but the graph has {nodes.num_nodes} nodes")
    numbered = not nodes.y.is_floating_point() and bool((nodes.y == 0).any())
    return y.mask(y == -1) if numbered else y


def _train_mask(nodes: Any) -> np.ndarray | None:
    if "train_mask" not in nodes:
        return None
    mask = nodes.train_mask.cpu()
    if mask.dim() != 1:
        raise ValueError(f"train_mask has shape {list(mask.shape)}: choose one of its splits")
    is_index = mask.dtype == torch.long and (len(mask) != nodes.num_nodes or mask.max() > 1)
    return (index_to_mask(mask, nodes.num_nodes) if is_index else mask.bool()).numpy()


def _weighted_index(store: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """A store's edges from source to target, and their weights."""
    if "edge_index" in store:
        index = store.edge_index.cpu().numpy()
        weight = (
            store.edge_weight.detach().cpu().numpy() if "edge_weight" in store else np.ones(index.shape[1])
        )
        return index, weight
    if "adj_t" in store:
        pairs = to_pairs(store.adj_t)
        return np.stack([pairs.second, pairs.first]), pairs.weight
    return None


def _plain_relations(data: Data) -> tuple[dict[str, Any], dict[str, Any]]:
    edges: dict[str, Any] = {"edges": _weighted_index(data)}
    if "edge_type" in data and edges["edges"]:
        (index, weight), types = edges["edges"], data.edge_type.cpu().numpy()
        edges = {
            f"edges{kind}": (index[:, types == kind], weight[types == kind]) for kind in np.unique(types)
        }
    members = data.hyperedge_index if "hyperedge_index" in data else None
    if members is not None and "hyperedge_weight" in data:
        members = members, data.hyperedge_weight
    return edges, {"hyperedges": members}


def _typed_relations(data: HeteroData, target: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The relations that touch the samples. One that only mirrors another is read once."""
    edges: dict[str, Any] = {}
    hyperedges: dict[str, Any] = {}
    seen = set()
    for (source, relation, destination), store in data.edge_items():
        found = _weighted_index(store)
        if found is None or target not in (source, destination):
            continue
        index, other = (found[0], destination) if source == target else (found[0][::-1], source)
        pairs = np.unique(np.sort(index, axis=0) if other == target else index, axis=1)
        if (other, pairs.tobytes()) not in seen:
            seen.add((other, pairs.tobytes()))
            (edges if other == target else hyperedges)[f"{source}-{relation}-{destination}"] = index, found[1]
    return edges, hyperedges
