"""Does revealing the modality that ``next_modality`` names help more than revealing another?

Cells are hidden at random, the model is fitted on 60% of the samples, and each of the others, as a new
sample, has one hidden modality revealed. The best single modality is the available one that ranks highest
by the fall in log-loss when it was revealed to a quarter of the training samples, held out from a second
fit. That rival sees hidden training cells, which ``next_modality`` never does. No choice reads a test label.
"""

import common
import numpy as np
from scipy.stats import entropy
from sklearn.model_selection import train_test_split

from hgmf import HGMFClassifier, MultimodalData
from hgmf.data import hide_cells

BUDGET = 0.25


def revealed(model: HGMFClassifier, whole: MultimodalData, present: np.ndarray) -> np.ndarray:
    """The beliefs before, and after each modality is revealed, ``[samples, 1 + modalities, classes]``."""
    extras = np.eye(present.shape[1] + 1, dtype=bool)[:, 1:]
    return np.stack([model.predict_proba(whole.hide(present | extra)) for extra in extras], 1)


def log_loss(model: HGMFClassifier, beliefs: np.ndarray, data: MultimodalData) -> np.ndarray:
    """The loss of each of the beliefs that :func:`revealed` returns."""
    return -np.log(beliefs[np.arange(len(data)), :, model.classes_.searchsorted(data.y)])


def ranking(whole: MultimodalData, data: MultimodalData, seed: int) -> np.ndarray:
    """Each modality's mean gain on validation samples that lack it."""
    inner, held = train_test_split(np.arange(len(data)), test_size=0.25, stratify=data.y, random_state=seed)
    model, present = HGMFClassifier(random_state=seed).fit(data[inner]), data.present[held]
    loss = log_loss(model, revealed(model, whole[held], present), whole[held])
    return np.nanmean(np.where(present, np.nan, loss[:, :1] - loss[:, 1:]), 0)


def run(whole: MultimodalData, rate: float, seed: int) -> dict[str, dict[str, float]]:
    """Scores each policy on the test samples that lack a modality."""
    data = hide_cells(whole, rate, seed)
    train, test = train_test_split(np.arange(len(data)), test_size=0.4, stratify=data.y, random_state=seed)
    test = test[~data.present[test].all(1)]
    model, absent = HGMFClassifier(random_state=seed).fit(data[train]), ~data.present[test]
    gains = model.modality_gains(data[test]).fillna(-np.inf).to_numpy()
    best_single = np.where(absent, ranking(whole[train], data[train], seed), -np.inf).argmax(1)

    # A policy is each sample's chance of nothing being revealed, and then of each modality.
    options = np.eye(absent.shape[1] + 1)
    nothing, fixed, advised = options[0], options[1 + best_single], options[1 + gains.argmax(1)]
    beliefs = revealed(model, whole[test], ~absent)
    first, unsure = (
        (priority >= np.quantile(priority, 1 - BUDGET))[:, None]
        for priority in (gains.max(1), entropy(beliefs[:, 0], axis=1))
    )
    policies = {
        "nothing": nothing,
        "a random modality": (absent / absent.sum(1, keepdims=True)) @ options[1:],
        "the best single modality": fixed,
        "next_modality": advised,
        f"the best single modality, to a random {BUDGET:.0%}": BUDGET * fixed + (1 - BUDGET) * nothing,
        f"the best single modality, to the least sure {BUDGET:.0%}": np.where(unsure, fixed, nothing),
        f"next_modality, to the {BUDGET:.0%} with most gain": np.where(first, advised, nothing),
    }
    scores = {
        "accuracy (%)": 100 * (model.classes_[beliefs.argmax(2)] == whole[test].y.to_numpy()[:, None]),
        "log-loss (x100)": 100 * log_loss(model, beliefs, whole[test]),
    }
    return {
        name: {metric: (chances * values).sum(1).mean() for metric, values in scores.items()}
        for name, chances in policies.items()
    }


def main() -> None:
    """Prints a table for each data set and missing rate."""
    parser = common.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=["handwritten", "scene15"])
    parser.add_argument("--rates", type=float, nargs="+", default=[0.5, 0.65], help="shares of cells hidden")
    arguments = parser.parse_args()
    for name in arguments.sets:
        whole = common.load(arguments.data, name)
        for rate in arguments.rates:
            runs = [run(whole, rate, seed) for seed in arguments.seeds]
            results = {
                policy: {metric: [scores[policy][metric] for scores in runs] for metric in metrics}
                for policy, metrics in runs[0].items()
            }
            print(common.table(results, f"{name}, {rate:.0%} of cells hidden; revealed", 2), "\n", flush=True)


if __name__ == "__main__":
    main()
