"""Recovery against simpler ways to fill absent modalities, and its effect on accuracy.

Cells are hidden before anything is fitted, in training and test rows alike. No model sees a test row in
training. Errors are in standard deviations of each column, relative to mean fill.
"""

from pathlib import Path

import common
import holdout
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.impute import KNNImputer
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from hgmf import HGMFClassifier
from hgmf.data import MultimodalData, hide_cells

HIDDEN_SHARE = {"handwritten": 0.5, "mosi_utterance": 0.4, "watch_exercises": 0.25}
SEQUENCE_STRIDE = 4


def load(root: Path, name: str) -> MultimodalData:
    """Reads a set, keeping every fourth step of its sequences so that the runs suit a CPU."""
    data = common.load(root, name)
    X = {
        key: np.stack(modality.take())[:, ::SEQUENCE_STRIDE] if modality.kind == "sequence" else modality
        for key, modality in data.modalities.items()
    }
    return MultimodalData(X, data.y, meta=data.meta)


def flat(modalities: dict) -> np.ndarray:
    """Complete modalities side by side."""
    return np.hstack([np.reshape(values, (len(values), -1)) for values in modalities.values()])


def mmd(x: np.ndarray, truth: np.ndarray) -> float:
    """The root of the unbiased squared MMD of paired rows; Gaussian kernel, median distance as bandwidth."""
    apart = ~np.eye(len(x), dtype=bool)
    own, true, across = (cdist(a, b, "sqeuclidean")[apart] for a, b in ((x, x), (truth, truth), (x, truth)))
    own, true, across = (np.exp(-d / np.median(true)).mean() for d in (own, true, across))
    return max(0, own + true - 2 * across) ** 0.5


def ridge(known: np.ndarray, query: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """A regression to each modality from all the others, which are filled by their means."""
    filled = np.nan_to_num(query)
    for m in np.unique(owner):
        own = owner == m
        rows = ~np.isnan(known[:, own]).any(1)
        regression = RidgeCV(np.logspace(0, 4, 9)).fit(
            np.nan_to_num(known[rows][:, ~own]), known[rows][:, own]
        )
        filled[:, own] = regression.predict(np.nan_to_num(query[:, ~own]))
    return filled


def run(data: MultimodalData, rate: float, seed: int, develop: bool) -> tuple[dict, dict]:
    """The recovery figures and the accuracies of one seed, each by (row, column) of its table."""
    whole = holdout.split(data, develop)
    train, test = (hide_cells(part, rate, seed) for part in whole)
    owner = np.repeat(np.arange(data.shape[1]), [np.size(m.take([0])) for m in data.modalities.values()])
    true = [flat({key: m.take() for key, m in part.modalities.items()}) for part in whole]
    seen = [np.where(part.present[:, owner], x, np.nan) for part, x in zip((train, test), true)]
    scaler = StandardScaler().fit(seen[0])
    known, query, truth = map(scaler.transform, (*seen, true[1]))

    accuracy = {}
    for recovery in (None, "dicmor"):
        model = HGMFClassifier(recovery=recovery, random_state=seed).fit(train, train.y)
        accuracy[f"recovery={recovery!r}", "test rows"] = 100 * model.score(test, test.y)
    fills = {
        "mean fill": np.zeros_like(truth),
        "KNNImputer": KNNImputer().fit(known).transform(query),
        "ridge": ridge(known, query, owner),
        "expected value": scaler.transform(flat(model.recover(test))),
        "draw": scaler.transform(flat(model.recover(test, sample=True))),
    }
    for view in model.model_.recovery.views:
        view.residuals.flow = None
    fills["draw without the flow"] = scaler.transform(flat(model.recover(test, sample=True)))
    cells = [np.ix_(~has, owner == m) for m, has in enumerate(test.present.T)]
    quality = {}
    for name, x in fills.items():
        errors = [np.square(x - truth)[cell].mean() / np.square(truth[cell]).mean() for cell in cells]
        quality[name, "squared error"] = np.mean(errors)
        quality[name, "MMD"] = np.mean([mmd(x[cell], truth[cell]) for cell in cells])
    return quality, accuracy


if __name__ == "__main__":
    holdout.main(__doc__, HIDDEN_SHARE, load, run, {"Recovery": 3, "Accuracy": 1})
