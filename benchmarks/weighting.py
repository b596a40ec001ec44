"""The default's checks on cells against none, and against an oracle that drops exactly the faulty cells.

A fifth of the samples, in training and after, have one faulty modality. Accuracy is on the new samples that
have a fault, or on all of them where none has. No model sees a test row in training.
"""

import warnings

import common
import holdout
import numpy as np

from hgmf import HGMFClassifier
from hgmf.data import MultimodalData
from hgmf.priors import Priors

HIDDEN_SHARE = {"landuse21": 0.0, "pie": 0.0}
FAULTY_SHARE = 0.2
FAULTS = {
    "none": None,
    "another sample's": lambda x, rng: rng.permutation(x),
    "zeros": lambda x, rng: np.zeros_like(x),
    "times 1000": lambda x, rng: 1000 * x,
}


def damage(data: MultimodalData, fault: str, rng: np.random.Generator) -> tuple[MultimodalData, np.ndarray]:
    """The data with faults, and a mask of the cells that have them."""
    size, count = data.shape
    if FAULTS[fault] is None:
        return data, np.zeros(data.shape, bool)
    bad = np.eye(count, dtype=bool)[rng.integers(count, size=size)] & (rng.random((size, 1)) < FAULTY_SHARE)
    X = {
        name: np.where(chosen[:, None], FAULTS[fault](modality.take(), rng), modality.take())
        for (name, modality), chosen in zip(data.modalities.items(), bad.T)
    }
    return MultimodalData(X, data.y), bad


def run(data: MultimodalData, _: float, seed: int, develop: bool) -> tuple[dict]:
    """The percentages of one seed, by (row, column) of their table."""
    rng, figures = np.random.default_rng(seed), {}
    for fault in FAULTS:
        (train, train_bad), (test, bad) = (damage(part, fault, rng) for part in holdout.split(data, develop))
        scored = bad.any(1) if bad.any() else slice(None)
        cases = {"unchecked": (train, test), "default": (train, test)}
        cases |= {"oracle": (train.hide(~train_bad), test.hide(~bad))} if bad.any() else {}
        for name, (old, new) in cases.items():
            model = HGMFClassifier(priors=Priors(reliability=name == "default"), random_state=seed)
            model.fit(old, old.y)
            figures[fault, name] = 100 * model.score(new[scored], new[scored].y)
            if name == "default":
                aside = np.asarray(model.modality_weights(new)) == 0
        figures[fault, "sound cells set aside"] = 100 * aside[~bad].mean()
        if bad.any():
            figures[fault, "faulty cells set aside"] = 100 * aside[bad].mean()
    return (figures,)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", message="modality .* is distrusted")
    holdout.main(__doc__, HIDDEN_SHARE, common.load, run, {"Fault": 1})
