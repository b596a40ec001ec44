"""MBGATConv with default arguments, dropped into one fixed network in place of other PyG layers.

Each hyperedge becomes a node of its relation's type, with features of zero. There are 20 labels
per class, and 500 more choose the epoch.
"""

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from sklearn.preprocessing import normalize
from torch_geometric.nn import GATConv, GCNConv, SAGEConv

from fields import graphs, score

MARGIN = 0.0
WIDTH, HEADS = 64, 4


def load(name, seed, root):
    case = graphs.load(name, seed, root)
    xs, edges = [sp.csr_matrix(case.X["words"])], [torch.tensor(e).long() for e in case.edges.values()]
    for members in case.hyperedges.values():
        pairs = torch.tensor(members).long() + torch.tensor([[0], [sum(x.shape[0] for x in xs)]])
        edges += [pairs, pairs.flip(0)]
        xs.append(sp.csr_matrix((members[1].max() + 1, xs[0].shape[1]), dtype=np.float32))
    case.x, case.edge_index = normalize(sp.vstack(xs).tocsr()), torch.cat(edges, 1)
    case.node_type = torch.repeat_interleave(torch.tensor([x.shape[0] for x in xs]))
    rest = case.rng.permutation(np.flatnonzero(~case.train))
    case.validation, case.test = rest[:500], rest[500:]
    return case


def trained(case, make_conv, *extra):
    torch.manual_seed(case.seed)
    first, last = (
        torch.nn.EmbeddingBag(case.x.shape[1], WIDTH, mode="sum"),
        torch.nn.Linear(WIDTH, case.y.max() + 1),
    )
    torch.nn.init.xavier_uniform_(first.weight)
    words, starts, counts = map(torch.tensor, (case.x.indices, case.x.indptr[:-1], case.x.data))
    modules = torch.nn.ModuleList([first, last, make_conv(), make_conv()])
    optimiser = torch.optim.Adam(modules.parameters(), 0.01, weight_decay=5e-4)

    def forward(training):
        modules.train(training)
        x = first(words, starts, F.dropout(counts, 0.5, training))
        for conv in modules[2:]:
            x = F.dropout(F.elu(conv(x, case.edge_index, *extra)), 0.5, training)
        return last(x)[: len(case.y)]

    epochs = []
    for _ in range(60):
        optimiser.zero_grad()
        F.cross_entropy(forward(True)[case.train], torch.tensor(case.y[case.train])).backward()
        optimiser.step()
        with torch.no_grad():
            logits = forward(False).numpy()
        epochs.append([score(case.y[rows], logits[rows]) for rows in (case.validation, case.test)])
    return max(epochs, key=lambda scores: scores[0])[1]


def ours(case, seed):
    from hgmf.nn import MBGATConv

    types = int(case.node_type.max()) + 1
    return trained(
        case, lambda: MBGATConv(WIDTH, WIDTH // HEADS, num_types=types, heads=HEADS), case.node_type
    )


def gat(case):
    return trained(case, lambda: GATConv(WIDTH, WIDTH // HEADS, HEADS))


def gcn(case):
    return trained(case, lambda: GCNConv(WIDTH, WIDTH, cached=True))


def sage(case):
    return trained(case, lambda: SAGEConv(WIDTH, WIDTH))


PEERS = (gat, gcn, sage)
