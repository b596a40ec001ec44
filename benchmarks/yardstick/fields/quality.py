"""A fifth of the samples, in training and after, have a modality that is another's (`swap`) or `zeros`.

The score is the accuracy on the new samples that are affected. The bar lies halfway from hgmf 0.1.0 to
the same model told which cells to drop; its scores in the table stay as they are.
"""

import numpy as np

from fields import read

MARGIN = 0.0


def load(name, seed, root):
    case = read(name, seed, root)
    size = len(case.y)
    case.bad = np.eye(len(case.X), dtype=bool)[case.rng.integers(len(case.X), size=size)]
    case.bad &= case.rng.random((size, 1)) < 0.2
    for x, bad in zip(case.X.values(), case.bad.T):
        x[bad] = 0 if case.variant == "zeros" else x[case.rng.integers(size, size=bad.sum())]
    return case


def accuracy(case, X):
    from hgmf import HGMFClassifier

    train = np.arange(len(case.y)) < len(case.y) // 2
    test = ~train & case.bad.any(1)
    model = HGMFClassifier(random_state=case.seed).fit(
        {name: x[train] for name, x in X.items()}, case.y[train]
    )
    return 100 * (np.asarray(model.predict({name: x[test] for name, x in X.items()})) == case.y[test]).mean()


def ours(case, seed):
    return accuracy(case, case.X)


def halfway_to_oracle(case):
    dropped = {name: np.where(bad[:, None], np.nan, x) for (name, x), bad in zip(case.X.items(), case.bad.T)}
    return (accuracy(case, case.X) + accuracy(case, dropped)) / 2


PEERS = (halfway_to_oracle,)
