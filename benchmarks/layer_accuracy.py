"""Test accuracy of MBGATConv beside PyG's layers, each untuned in one fixed network.

    python benchmarks/layer_accuracy.py [--data FOLDER] [--cases CASE...] [--layers LAYER...] [--seeds N...]

Prints a Markdown table. Two graphs are simulated. With --data, the public sets in FOLDER/NAME/data.npz
are scored too, with 20 labels per class.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import GATConv, GCNConv, HANConv, HGTConv, HypergraphConv, RGCNConv, SAGEConv
from torch_geometric.utils import add_self_loops

from hgmf.nn import MBGATConv
from hgmf.nn.conv.sparse_products import weighted_sum

WIDTH, HEADS, VALIDATION = 64, 4, 500
CLASSES, NODES, FOLLOWS = 4, 1500, 12
PUBLIC = "cora", "cora_coauthor", "acm"


def simulated(case: str, seed: int) -> Data:
    """Nodes show their class faintly, and have neighbours of three kinds, by node type or by edge type.

    The first kind mostly share their class, the second mostly hold the next one, and the third are random.
    """
    torch.manual_seed(seed)
    y, by_node = torch.randint(CLASSES, (NODES,)), case == "typed nodes"
    kind = torch.randint(3, (1 if by_node else NODES, NODES)).expand(NODES, NODES)  # [target, source]
    drawn_to = y == (y[:, None] + kind) % CLASSES
    chance = torch.where(kind == 2, 1.0, 0.2 + 3.2 * drawn_to).fill_diagonal_(0)
    source, target = (
        torch.multinomial(chance, FOLLOWS).flatten(),
        torch.arange(NODES).repeat_interleave(FOLLOWS),
    )
    node_type = kind[0] if by_node else torch.zeros_like(y)
    x = torch.cat([F.one_hot(y) + 0.8 * torch.randn(NODES, CLASSES), F.one_hot(node_type, 3)], 1)
    graph = Data(x, torch.stack([source, target]), y=y, node_type=node_type, epochs=100, input_dropout=0.0)
    graph.edge_type, graph.train = kind[target, source], torch.arange(NODES) < NODES // 3
    graph.relations_are_given, graph.members = not by_node, graph.edge_index
    return graph


def public(path: Path, seed: int) -> Data:
    """Words as features. Each hyperedge is also a node of its relation's type, with features of zero."""
    stored, rng = np.load(path), np.random.default_rng(seed)
    y = torch.tensor(stored["y"]).unique(return_inverse=True)[1]
    counts, edges, members = [len(y)], [], []
    for name in stored:
        if name.startswith("edges_"):
            edges.append(torch.tensor(stored[name]).long())
            members.append(edges[-1])
        elif name.startswith("hyperedges_"):
            members.append(torch.tensor(stored[name]).long() + torch.tensor([[0], [sum(counts)]]))
            edges += [members[-1], members[-1].flip(0)]
            counts.append(int(stored[name][1].max()) + 1)
    x = F.normalize(torch.tensor(stored["x_words"]).float())
    graph = Data(x, torch.cat(edges, 1), y=y, num_nodes=sum(counts), epochs=60, input_dropout=0.5)
    graph.node_type = torch.repeat_interleave(torch.tensor(counts))
    graph.edge_type = torch.repeat_interleave(torch.tensor([part.size(1) for part in edges]))
    graph.relations_are_given, graph.members = False, torch.cat(members, 1)
    graph.train = torch.zeros(len(y), dtype=torch.bool)
    for label in y.unique():
        graph.train[rng.permutation(np.flatnonzero(y == label))[:20]] = True
    return graph


class Bound(nn.Module):
    """A layer with its graph."""

    def __init__(self, conv: nn.Module, *graph: Any, **named: Any) -> None:
        super().__init__()
        self.conv, self.graph, self.named = conv, graph, named

    def forward(self, x: Tensor) -> Tensor:
        """Runs the layer."""
        return self.conv(x, *self.graph, **self.named)


class ByType(nn.Module):
    """A layer that takes dictionaries by type. With `loops`, each type gets a relation of self loops."""

    def __init__(self, layer: Callable[..., nn.Module], graph: Data, loops: bool) -> None:
        super().__init__()
        types = graph.node_type
        self.rows = {f"t{k}": (types == k).nonzero()[:, 0] for k in types.unique().tolist()}
        self.place = torch.cat(list(self.rows.values())).argsort()
        rank = (F.one_hot(types).cumsum(0) - 1)[torch.arange(len(types)), types]
        source, target = types[graph.edge_index]
        triples, triple = torch.stack([source, graph.edge_type, target], 1).unique(dim=0, return_inverse=True)
        self.edges = {
            (f"t{s}", f"r{r}", f"t{t}"): rank[graph.edge_index[:, triple == k]]
            for k, (s, r, t) in enumerate(triples.tolist())
        }
        if loops:
            self.edges |= {(name, "own", name): rank[rows].repeat(2, 1) for name, rows in self.rows.items()}
        self.conv = layer(WIDTH, WIDTH, (list(self.rows), list(self.edges)), heads=HEADS)

    def forward(self, x: Tensor) -> Tensor:
        """Runs the layer, and puts the rows back in order."""
        out = self.conv({name: x[rows] for name, rows in self.rows.items()}, self.edges)
        return torch.cat([out[name] for name in self.rows])[self.place]


def mbgat(graph: Data, **options: Any) -> nn.Module:
    """The layer with node types, and with relations where these say more than the types do."""
    relation = graph.edge_type if graph.relations_are_given else None
    count = None if relation is None else int(relation.max()) + 1
    conv = MBGATConv(
        WIDTH, WIDTH // HEADS, int(graph.node_type.max()) + 1, HEADS, num_relations=count, **options
    )
    return Bound(conv, graph.edge_index, graph.node_type, edge_type=relation)


def hypergraph(graph: Data) -> nn.Module:
    """The given hyperedges, or else each node with its neighbours."""
    return Bound(HypergraphConv(WIDTH, WIDTH), add_self_loops(graph.members, num_nodes=len(graph.y))[0])


LAYERS: dict[str, Callable[[Data], nn.Module]] = {
    "MBGATConv": mbgat,
    "shared": lambda graph: mbgat(graph, weights="shared"),
    "GATConv": lambda graph: Bound(GATConv(WIDTH, WIDTH // HEADS, HEADS), graph.edge_index),
    "GCNConv": lambda graph: Bound(GCNConv(WIDTH, WIDTH, cached=True), graph.edge_index),
    "SAGEConv": lambda graph: Bound(SAGEConv(WIDTH, WIDTH), graph.edge_index),
    "HANConv": lambda graph: ByType(HANConv, graph, loops=True),
    "RGCNConv": lambda graph: Bound(
        RGCNConv(WIDTH, WIDTH, int(graph.edge_type.max()) + 1), graph.edge_index, graph.edge_type
    ),
    "HGTConv": lambda graph: ByType(HGTConv, graph, loops=False),
    "HypergraphConv": hypergraph,
}


def accuracy(graph: Data, layer: str, seed: int) -> float:
    """Trains a linear map, two layers and a linear map, and scores the epoch that validates best."""
    torch.manual_seed(seed)
    first, last = nn.Linear(graph.x.size(1), WIDTH, bias=False), nn.Linear(WIDTH, int(graph.y.max()) + 1)
    nn.init.xavier_uniform_(first.weight)
    convs = nn.ModuleList(LAYERS[layer](graph) for _ in range(2))
    parameters = [*first.parameters(), *convs.parameters(), *last.parameters()]
    optimiser = torch.optim.Adam(parameters, 0.01, weight_decay=5e-4)
    rest = (~graph.train).nonzero()[:, 0][torch.randperm(int((~graph.train).sum()))]
    row, column = graph.x.nonzero().T
    values = graph.x[row, column]

    def scores(training: bool) -> Tensor:
        kept = F.dropout(values, graph.input_dropout, training)
        x = weighted_sum(kept[:, None], first.weight.T[:, None], column, row, graph.num_nodes)[:, 0]
        for conv in convs:
            x = F.dropout(F.elu(conv(x)), 0.5, training)
        return last(x[: len(graph.y)])

    history = []
    for epoch in range(1, graph.epochs + 1):
        optimiser.zero_grad()
        F.cross_entropy(scores(True)[graph.train], graph.y[graph.train]).backward()
        optimiser.step()
        if epoch % 4 == 0:
            with torch.no_grad():
                right = (scores(False).argmax(1) == graph.y)[rest].float()
            history.append((right[:VALIDATION].mean().item(), right[VALIDATION:].mean().item()))
    return 100 * max(history, key=lambda pair: pair[0])[1]


def main() -> None:
    """Prints each layer's mean accuracy in each case."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--cases", nargs="+")
    parser.add_argument("--layers", nargs="+", choices=LAYERS, default=list(LAYERS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    args = parser.parse_args()
    cases = args.cases or [*(PUBLIC if args.data else ()), "typed nodes", "typed edges"]
    graphs = {
        (case, seed): public(args.data / case / "data.npz", seed) if case in PUBLIC else simulated(case, seed)
        for case in cases
        for seed in args.seeds
    }
    print("| Layer |", " | ".join(cases), "|\n| --- |" + " ---: |" * len(cases))
    for layer in args.layers:
        means = (
            np.mean([accuracy(graphs[case, seed], layer, seed) for seed in args.seeds]) for case in cases
        )
        print(f"| {layer} |", " | ".join(f"{mean:.1f}" for mean in means), "|", flush=True)


if __name__ == "__main__":
    main()
