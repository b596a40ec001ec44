"""What measuring an absent modality would be worth."""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import softmax

from hgmf.tasks import Task
from hypergraph.hypernode_graph import HypernodeGraph
from hypergraph.lookup import Lookup
from hypergraph.patterns import find_patterns

MAX_DONORS = 2000
CHUNK_ROWS = 1024
NEARNESS = 3.0  # how fast a vote fades with distance, against the hyperedge's mean
SMOOTHING = 0.1  # the share of the class prior in a vote
TRUST = 0.8  # the exponent on a vote's likelihood ratio
LIKENESS = 3  # the exponent on the overlap between a donor's belief and the sample's
UNSHARED_WEIGHT = 0.1  # of a donor that has none of the sample's modalities
UNLABELLED_WEIGHT = 0.05
NEIGHBOURS_WORTH = 6.0  # the number of neighbours that count as much as all other donors of their class


class Advisor:
    """Estimates how much an absent modality would lower a sample's log-loss, from the stored graph.

    Stored samples that have the modality are donors. A donor's evidence is the vote of its neighbours in
    that modality, which its own label is no part of. For each class that the sample may have, the
    evidence of that class's donors updates the sample's belief in turn. Donors count more if they are its
    neighbours, or if its own modalities leave them in the same doubt, so a modality that only repeats what
    is known is worth little.

    Where targets are not classes, the classes are the task's cells of the stored predictions.

    Args:
        graph: The graph.
        task: The fitted task.
        beliefs: Those of the stored samples.
    """

    def __init__(self, graph: HypernodeGraph, task: Task, beliefs: np.ndarray) -> None:
        look, self.by_class = graph.lookup, task.exclusive
        self.present = look.patterns[look.node_type]
        if self.by_class:
            codes = np.append(pd.Index(task.names).get_indexer(look.classes), -1)[look.codes]
            labelled, self.member = codes >= 0, beliefs.astype(np.float32)
            self.member[labelled] = codes[labelled, None] == np.arange(beliefs.shape[1])
        else:
            scaled = task.belief(task.scores_of(beliefs))
            self.member = task.membership(scaled.to(task.prototypes)).cpu().numpy()
            labelled = np.ones(len(beliefs), dtype=bool)
        self.classes, self.prior = self.member.argmax(1), self.member.mean(0).clip(1e-9)
        self.weight = np.where(labelled, 1, UNLABELLED_WEIGHT)
        self.evidence = np.stack([self._evidence(look, m) for m in range(len(look.names))], 1)
        order = np.random.default_rng(0).permutation(len(beliefs))
        order = order[np.argsort(~labelled[order], kind="stable")]
        self.donors = [order[has[order]][:MAX_DONORS] for has in self.present.T]

    def gains(self, beliefs: np.ndarray, present: np.ndarray, edge_index: np.ndarray) -> np.ndarray:
        """The expected gain in nats, ``[samples, modalities]``, NaN where the modality is present.

        Args:
            beliefs: The samples' beliefs.
            present: Their modalities.
            edge_index: The stored node and the sample of each of their edges.
        """
        shape = len(present), len(self.present)
        near = sp.csr_array((np.ones(edge_index.shape[1], np.float32), tuple(edge_index[::-1])), shape=shape)
        doubt = (beliefs if self.by_class else self._vote(near)).astype(np.float32)
        result = np.full(present.shape, np.nan)
        patterns, types = find_patterns(present)
        for number, pattern in enumerate(patterns):
            alike = np.flatnonzero(types == number)
            for rows in np.split(alike, range(CHUNK_ROWS, len(alike), CHUNK_ROWS)):
                for m in np.flatnonzero(~pattern):
                    result[rows, m] = self._gain(doubt[rows], pattern, near[rows].tocoo(), int(m))
        return result

    def _gain(self, doubt: np.ndarray, pattern: np.ndarray, near: sp.coo_array, m: int) -> np.ndarray:
        """The worth of modality ``m`` to some samples of one pattern, given their beliefs and neighbours."""
        donors = self.donors[m]
        evidence, of_class = TRUST * self.evidence[donors, m], np.eye(doubt.shape[1])[self.classes[donors]]
        gain = (evidence * of_class).sum(1) - np.log(doubt @ np.exp(evidence).T)
        theirs = softmax(self.evidence[donors][:, pattern].sum(1), axis=1)
        weight = ((np.sqrt(doubt) @ np.sqrt(theirs).T) ** LIKENESS + 1e-9) * self.weight[donors]
        weight *= np.where(self.present[donors][:, pattern].any(1), 1, UNSHARED_WEIGHT)
        total = NEIGHBOURS_WORTH * (weight * gain) @ of_class / (weight @ of_class).clip(1e-30)
        count = np.full(total.shape, NEIGHBOURS_WORTH)

        has = self.present[near.col, m]
        row, node = near.row[has], near.col[has]
        evidence, weight = TRUST * self.evidence[node, m], near.data[has] * self.weight[node]
        gain = evidence[np.arange(len(node)), self.classes[node]] - np.log(
            (doubt[row] * np.exp(evidence)).sum(1)
        )
        np.add.at(total, (row, self.classes[node]), weight * gain)
        np.add.at(count, (row, self.classes[node]), weight)
        return (doubt * total / count).sum(1)

    def _evidence(self, look: Lookup, m: int) -> np.ndarray:
        """Each node's log likelihood ratio for each class, by its neighbours in one modality, or zeros."""
        edges = np.flatnonzero((look.blocks[:, m] & (look.blocks.sum(1) == 1))[look.edge_block])
        source, target, distance = look.source[edges], look.target[edges], look.distance[edges] + 1e-6
        usual = np.bincount(target, distance)[target] / np.bincount(target)[target]
        size = len(self.present)
        weights = sp.csr_array((np.exp(-NEARNESS * distance / usual), (target, source)), shape=(size, size))
        return np.log(self._vote(weights) / self.prior).astype(np.float32)

    def _vote(self, weights: sp.csr_array) -> np.ndarray:
        """The smoothed share of each class among each row's voters; the prior if it has none."""
        votes = weights @ self.member + 1e-12 * self.prior
        return (1 - SMOOTHING) * votes / votes.sum(1, keepdims=True) + SMOOTHING * self.prior
