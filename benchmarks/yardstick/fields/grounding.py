"""Texts with class names as descriptions. The variant is the number of labels per class, from 0."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading

from fields import per_class, read, score

MARGIN = 3.0


def load(name, seed, root):
    case = read(name, seed, root)
    case.train, case.names = per_class(case.y, int(case.variant), case.rng), case.stored["class_names"]
    return case


def ours(case, seed):
    from hgmf import HGMFClassifier

    y = [str(case.names[label]) if known else None for label, known in zip(case.y, case.train)]
    model = HGMFClassifier(grounding="pretrained", random_state=seed)
    model.fit({"text": case.text.tolist()}, y, text={name: name for name in case.names.tolist()})
    return 100 * (np.asarray(model.transduction_) == case.names[case.y])[~case.train].mean()


def embedded(case):
    """The samples' and then the names' vectors, and their labels, with -1 for none."""
    from hgmf.preprocessing import PretrainedText

    x = normalize(np.asarray(PretrainedText().embed([*case.text.tolist(), *case.names.tolist()])))
    return x, np.r_[np.where(case.train, case.y, -1), np.arange(len(case.names))]


def scored(case, proba):
    return score(case.y[~case.train], proba[: len(case.y)][~case.train])


def prototypes(case):
    x, y = embedded(case)
    return scored(case, x @ normalize([x[y == label].mean(0) for label in range(len(case.names))]).T)


def logistic(case):
    x, y = embedded(case)
    return scored(case, LogisticRegression(C=30, max_iter=300).fit(x[y >= 0], y[y >= 0]).predict_proba(x))


def label_spreading(case):
    model = LabelSpreading(gamma=12, alpha=0.8, max_iter=20).fit(*embedded(case))
    return scored(case, model.label_distributions_)


PEERS = (prototypes, logistic, label_spreading)
