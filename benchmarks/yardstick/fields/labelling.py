"""Choosing which samples to label: four per class in all, half before any label is known.

The peer is hgmf 0.1.0, given twice as many labels at random; its scores in the table stay as they are.
"""

import cases
import numpy as np

MARGIN = 0.0
PER_CLASS = 4


def load(name, seed, root):
    case = cases.load(name, 0.5, seed, root)
    case.budget, case.seed = PER_CLASS * (int(case.y.max()) + 1), seed
    return case


def fitted(case, rows):
    from hgmf import HGMFClassifier

    known = np.isin(np.arange(len(case.y)), rows)
    model = HGMFClassifier(random_state=case.seed).fit(case.X, np.where(known, case.y, np.nan))
    return model, 100 * (np.asarray(model.transduction_) == case.y)[~known].mean()


def ours(case, seed):
    from hypergraph import build_graph

    rows = list(build_graph(case.X).representatives(case.budget // 2))
    for count in (case.budget // 4, case.budget - case.budget // 2 - case.budget // 4):
        rows += list(fitted(case, rows)[0].next_labels(count))
    assert len(set(rows)) == case.budget
    return fitted(case, rows)[1]


def twice_as_many_at_random(case):
    return fitted(case, np.random.default_rng(case.seed).permutation(len(case.y))[: 2 * case.budget])[1]


PEERS = (twice_as_many_at_random,)
