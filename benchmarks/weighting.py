"""QMF against static fusion when test cells are corrupted.

Models train on clean rows, and never see a test row. Each test cell is corrupted with probability one half,
but every sample keeps a clean one. The oracle is static fusion with exactly the corrupted cells dropped.
"""

import common
import holdout
import numpy as np
import torch
from scipy.stats import spearmanr

from hgmf import HGMFClassifier
from hgmf.data import MultimodalData, hide_cells
from hgmf.data.noise import corrupt

HIDDEN_SHARE = {"handwritten": 0.5, "mvsa_single": 0.0}
NOISES = {
    "Gaussian 5": ("gaussian", 5),
    "Gaussian 10": ("gaussian", 10),
    "Gaussian 25": ("gaussian", 25),
    # Level 100 strikes every chosen cell, so that the oracle drops no clean one.
    "salt and pepper": ("salt_and_pepper", 100),
}
VARIANTS = {"static": None, "energy only": {"typicality": False}, "QMF": {}}


def corrupted_cells(data: MultimodalData) -> np.ndarray:
    """The same cells for every seed, so that the features of noisy images are computed once."""
    draw = np.where(data.present, np.random.default_rng(0).random(data.shape), np.inf)
    return data.present & (draw > 0.5) & (draw > draw.min(1, keepdims=True))


def unimodal_losses(model: HGMFClassifier, data: MultimodalData) -> np.ndarray:
    """The cross-entropy of each modality's own head, samples x modalities."""
    logits = torch.cat([encoding.context.notes["qmf"].logits for _, encoding in model.model_.encodings(data)])
    return -logits.log_softmax(-1).numpy()[np.arange(len(data)), :, np.searchsorted(model.classes_, data.y)]


def run(data: MultimodalData, rate: float, seed: int, develop: bool) -> tuple[dict, dict]:
    """The accuracies and the behaviour of the weights for one seed, each by (row, column) of its table."""
    train, test = (hide_cells(part, rate, 0) for part in holdout.split(data, develop))
    cells = corrupted_cells(test)
    cases = {"clean": test} | {name: corrupt(test, cells, *noise, 0) for name, noise in NOISES.items()}
    accuracy, weights = {}, {}
    for graph, num_layers in (("no graph", 0), ("graph", HGMFClassifier.num_layers)):
        for variant, options in VARIANTS.items():
            if num_layers and variant == "energy only":
                continue
            method = {} if options is None else {"weighting": "qmf", "method_options": {"qmf": options}}
            model = HGMFClassifier(encoder="factor", num_layers=num_layers, random_state=seed, **method)
            model.fit(train, train.y, validation=holdout.share(train, seed))
            for name, case in cases.items():
                accuracy[f"{variant}, {graph}", name] = 100 * np.mean(model.predict(case) == test.y)
            if not method:
                oracle = 100 * np.mean(model.predict(test.hide(~cells)) == test.y)
                accuracy |= {(f"oracle, {graph}", name): oracle for name in NOISES}
            elif not num_layers:
                weight = {name: np.asarray(model.modality_weights(case)) for name, case in cases.items()}
                loss = unimodal_losses(model, test)
                for m, (modality, has, hit) in enumerate(zip(test.names, test.present.T, cells.T)):
                    row, clean = f"{modality}, {variant}", weight["clean"][:, m]
                    weights[row, "rank correlation with loss"] = spearmanr(clean[has], loss[has, m])[0]
                    for name in NOISES:
                        weights[row, f"{name} / clean"] = weight[name][hit, m].mean() / clean[hit].mean()
    return accuracy, weights


if __name__ == "__main__":
    holdout.main(__doc__, HIDDEN_SHARE, common.load, run, {"Accuracy": 1, "Weights": 2})
