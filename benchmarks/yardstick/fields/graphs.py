"""Samples that come with links, 20 labels per class. The variant is the share of samples with no features.

The strong peers fill absent features by feature propagation (Rossi et al., 2022), then run PageRank or a GCN.
"""

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from fields import per_class, read, score

MARGIN = 1.5


def load(name, seed, root):
    case = read(name, seed, root, shuffle=False)
    case.edges = {key[6:]: e for key, e in case.stored.items() if key.startswith("edges_")}
    case.hyperedges = {key[11:]: e for key, e in case.stored.items() if key.startswith("hyperedges_")}
    case.train = per_class(case.y, 20, case.rng)
    case.has = case.rng.random(len(case.y)) >= float(case.variant or 0)
    case.X["words"][~case.has] = np.nan
    return case


def ours(case, seed):
    from hgmf import HGMFClassifier

    y = np.where(case.train, case.y, np.nan)
    model = HGMFClassifier(random_state=seed).fit(case.X, y, edges=case.edges, hyperedges=case.hyperedges)
    return scored(case, np.asarray(model.label_distributions_))


def scored(case, proba):
    return score(case.y[~case.train], proba[~case.train])


def diffusion(case):
    """The mean over relations of the symmetrically normalised adjacency, with self-loops."""
    size, parts = len(case.y), []
    for ends in case.edges.values():
        parts.append(sp.csr_matrix((np.ones(ends.shape[1]), ends), (size, size)) + sp.eye(size))
    for members in case.hyperedges.values():
        incidence = sp.csr_matrix((np.ones(members.shape[1]), members), (size, members[1].max() + 1))
        parts.append(normalize(incidence, "l1", axis=0) @ incidence.T + 0.25 * sp.eye(size))
    scales = [sp.diags(np.asarray(part.sum(1)).ravel() ** -0.5) for part in parts]
    return (
        (sum(scale @ part @ scale for scale, part in zip(scales, parts)) / len(parts))
        .astype(np.float32)
        .tocsr()
    )


def words(case):
    """256 latent semantic axes, and zeros where a sample has no features."""
    rows = TfidfTransformer().fit_transform(sp.csr_matrix(case.X["words"][case.has]))
    x = np.zeros((len(case.y), min(256, rows.shape[0] - 1, rows.shape[1] - 1)), np.float32)
    x[case.has] = TruncatedSVD(x.shape[1], random_state=0).fit_transform(rows)
    return x


def propagated(case, step):
    x = known = words(case)
    for _ in range(0 if case.has.all() else 40):
        x = np.where(case.has[:, None], known, step @ x)
    return x


def spread(step, start):
    """Personalised PageRank."""
    result = start
    for _ in range(20):
        result = 0.9 * (step @ result) + 0.1 * start
    return result


def logistic_on(case, x):
    model = LogisticRegression(C=10, max_iter=300).fit(normalize(x)[case.train], case.y[case.train])
    return scored(case, model.predict_proba(normalize(x)))


def no_links(case):
    return logistic_on(case, words(case))


def label_propagation(case):
    return scored(case, spread(diffusion(case), np.eye(case.y.max() + 1)[case.y] * case.train[:, None]))


def pagerank_logistic(case):
    step = diffusion(case)
    return logistic_on(case, spread(step, propagated(case, step)))


def propagation_gcn(case):
    torch.manual_seed(case.seed)
    step = diffusion(case)
    x = propagated(case, step)[:, :48]
    x, y = torch.tensor(normalize(step @ (x - x.mean(0)))), torch.tensor(case.y[case.train])
    gather = torch.tensor(step[case.train].toarray())
    network = torch.nn.Sequential(torch.nn.Dropout(0.3), torch.nn.Linear(x.shape[1], 64), torch.nn.ReLU(),
                                  torch.nn.Dropout(0.5), torch.nn.Linear(64, int(y.max()) + 1))  # fmt: skip
    optimiser = torch.optim.AdamW(network.parameters(), 0.01, weight_decay=0.05)
    for _ in range(60):
        optimiser.zero_grad()
        F.cross_entropy(gather @ network(x), y).backward()
        optimiser.step()
    return scored(case, step @ network.eval()(x).detach().numpy())


PEERS = (no_links, label_propagation, pagerank_logistic, propagation_gcn)
