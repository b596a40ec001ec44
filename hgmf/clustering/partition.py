"""Splitting the samples into a given number of clusters."""

import warnings

import numpy as np
import scipy.sparse as sp
from scipy.linalg import orth
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from hypergraph.embedding.geometry import Geometry
from hypergraph.embedding.spectrum import graph_spectrum, neighbour_graph
from hypergraph.embedding.view import unit_rows

ROUNDS, BALANCING_STEPS = 10, 10
SHARPNESS = 2.0
SIZE_FREEDOM = 0.1
PATTERN_PULL = 0.6


def partition(geometry: Geometry) -> np.ndarray:
    """Returns each sample's beliefs in ``geometry.rank`` clusters.

    Five embeddings are each split by k-means and refined. No one of them is best on all data, so they vote,
    each the more the fewer edges it cuts.
    """
    count, rng = geometry.rank, geometry.rng
    unweighted = neighbour_graph(geometry.views.values(), geometry.count)
    canonical = geometry.canonical_map()
    embeddings = [
        unit_rows(graph_spectrum(unweighted, count, rng).vectors),
        geometry.diffusion_map(),
        canonical,
        unit_rows(geometry.held_out(canonical)),
        geometry.both_maps(),
    ]
    starts = [_k_means(embedding, count, rng, tries=3) for embedding in embeddings]
    voters = [refine(geometry, start).argmax(axis=1) for start in starts]
    cuts = np.array([_cut_share(geometry.adjacency + unweighted, voter) for voter in voters]) + 1e-3
    weights = (cuts.min() / cuts) ** 2
    ballots = [weight * _ballot(voter, count) for weight, voter in zip(weights, voters)]
    return refine(geometry, _k_means(np.hstack(ballots), count, rng, tries=4))


def refine(geometry: Geometry, clusters: np.ndarray) -> np.ndarray:
    """Lets the views teach each other: beliefs move to what the other samples' beliefs predict.

    The clusters' sizes are held near those of the start. Left free, a large cluster swallows the others or
    is eaten away. A cluster is also pulled gently away from the views that it is over-represented in, since
    two samples look closer merely for having the same views.
    """
    beliefs = np.eye(geometry.rank, dtype=np.float32)[clusters]
    shares = beliefs.mean(axis=0) + 1e-4
    patterns = orth(geometry.present - geometry.present.mean(axis=0)).astype(np.float32)
    for _ in range(ROUNDS):
        scores = geometry.held_out(beliefs)
        scores *= score_scale(scores)
        scores -= PATTERN_PULL * patterns @ (patterns.T @ beliefs) / (shares + 1e-3)
        updated = softmax(scores + balancing_bias(scores, shares), axis=1)
        beliefs = (beliefs + updated) / 2
    return updated


def score_scale(scores: np.ndarray) -> np.ndarray:
    """Factors that turn each cluster's scores into logits, and halve the lead of those that vary most."""
    scale = (scores.std(axis=0) + 1e-9) ** -0.5
    typical_best = max(float((scores * scale).max(axis=1).mean()), 1e-9)
    return scale * float(SHARPNESS * (1 + np.log(len(scale))) / typical_best)


def balancing_bias(logits: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Biases under which the clusters come near the given shares, by damped Sinkhorn steps."""
    odds, bias = softmax(logits, axis=1) + 1e-20, np.zeros_like(shares)
    for _ in range(BALANCING_STEPS):
        weight = np.exp(bias)
        mass = weight * ((1 / (odds @ weight)) @ odds) / len(odds)
        bias = (1 - SIZE_FREEDOM) * bias + np.log(shares / (mass + 1e-9))
    return bias


def _k_means(embedding: np.ndarray, count: int, rng: np.random.Generator, tries: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Too few distinct rows.
        return KMeans(count, n_init=tries, random_state=rng.integers(2**31)).fit_predict(embedding)


def _cut_share(adjacency: sp.csr_array, clusters: np.ndarray) -> float:
    edges = adjacency.tocoo()
    return edges.data[clusters[edges.row] != clusters[edges.col]].sum() / edges.data.sum()


def _ballot(clusters: np.ndarray, count: int) -> np.ndarray:
    """Indicator rows, longer in small clusters so that k-means does not overlook those."""
    sizes = np.bincount(clusters, minlength=count)
    return np.eye(count, dtype=np.float32)[clusters] / (sizes + 1) ** 0.25
