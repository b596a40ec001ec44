"""DiCMoR against simpler ways to fill absent modalities, and its effect on accuracy.

Cells are hidden before anything is fitted, in training and test rows alike. The models have no graph, and
never see a test row in training. Errors are in standard deviations of each column, relative to mean fill.
"""

import copy
from pathlib import Path

import common
import holdout
import numpy as np
import torch
from scipy.spatial.distance import cdist
from sklearn.impute import KNNImputer
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from hgmf import HGMFClassifier
from hgmf.data import MultimodalData, hide_cells
from hgmf.data.missingness import keep_only, modality_subsets
from hgmf.nn.encoders.modular_encoder import drop_modalities

HIDDEN_SHARE = {"handwritten": 0.5, "mosi_utterance": 0.4, "watch_exercises": 0.25}
VARIANTS = {
    "no recovery": None,
    "DiCMoR": {},
    "flow only": {"decoder": False},
    "decoder only": {"flow": False},
}
SEQUENCE_STRIDE = 4
SEQUENCE_CHANNELS = 32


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


def encoder_decoder(train: np.ndarray, test: np.ndarray, owner: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """A perceptron that learns to fill cells hidden from it, stopped early on the rows in ``stop``."""
    width, count = len(owner), owner[-1] + 1
    network = nn.Sequential(
        nn.Linear(width + count, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, width)
    )

    def present(x: Tensor) -> Tensor:
        return ~x[:, np.searchsorted(owner, np.arange(count))].isnan()

    def fill(x: Tensor, shown: Tensor) -> Tensor:
        return network(torch.cat([x.nan_to_num() * shown[:, owner], shown], 1))

    def loss(x: Tensor, shown: Tensor) -> Tensor:
        hidden = (present(x) & ~shown)[:, owner]
        return (fill(x, shown) - x.nan_to_num())[hidden].square().sum() / hidden.sum().clamp(min=1)

    fit, check, query = (torch.tensor(x, dtype=torch.float32) for x in (train[~stop], train[stop], test))
    optimiser, shown = torch.optim.AdamW(network.parameters(), 2e-3), drop_modalities(present(check), 0.5)
    best, best_state = np.inf, {}
    for _ in range(60):
        for rows in torch.randperm(len(fit)).split(128):
            optimiser.zero_grad()
            loss(fit[rows], drop_modalities(present(fit[rows]), 0.5)).backward()
            optimiser.step()
        if (error := loss(check, shown).item()) < best:
            best, best_state = error, copy.deepcopy(network.state_dict())
    network.load_state_dict(best_state)
    return fill(query, present(query)).detach().numpy()


def run(data: MultimodalData, rate: float, seed: int, develop: bool) -> tuple[dict, dict]:
    """The recovery figures and the accuracies of one seed, each by (row, column) of its table."""
    whole = holdout.split(data, develop)
    train, test = (hide_cells(part, rate, seed) for part in whole)
    stop = holdout.share(train, seed)
    owner = np.repeat(np.arange(data.shape[1]), [np.size(m.take([0])) for m in data.modalities.values()])
    true = [flat({key: m.take() for key, m in part.modalities.items()}) for part in whole]
    seen = [np.where(part.present[:, owner], x, np.nan) for part, x in zip((train, test), true)]
    scaler = StandardScaler().fit(seen[0])
    known, query, truth = map(scaler.transform, (*seen, true[1]))
    torch.manual_seed(seed)
    fills = {
        "mean fill": np.zeros_like(truth),
        "KNNImputer": KNNImputer().fit(known).transform(query),
        "encoder-decoder": encoder_decoder(known, query, owner, stop),
    }
    rates = [r / 10 for r in range(8) if r / 10 <= 1 - 1 / data.shape[1]]
    cases = {f"{r:.0%} of cells absent": hide_cells(whole[1], r, seed) for r in rates}
    cases |= {" + ".join(names): keep_only(whole[1], names) for names in modality_subsets(data.names)}
    temporal = any(m.kind == "sequence" for m in data.modalities.values())
    settings = {"encoder": "factor", "num_layers": 0, "random_state": seed}
    settings |= {"hidden_channels": SEQUENCE_CHANNELS, "max_epochs": 20} if temporal else {}
    accuracy = {}
    for variant, options in VARIANTS.items():
        method = {} if options is None else {"recovery": "dicmor", "method_options": {"dicmor": options}}
        model = HGMFClassifier(**settings, **method).fit(train, train.y, validation=stop)
        accuracy |= {(name, variant): 100 * np.mean(model.predict(x) == x.y) for name, x in cases.items()}
        if method:
            for label, sample in (("expected", False), ("draw", True)):
                fills[f"{variant}, {label}"] = scaler.transform(flat(model.recover(test, sample=sample)))
    cells = [np.ix_(~has, owner == m) for m, has in enumerate(test.present.T)]
    quality = {}
    for name, x in fills.items():
        errors = [np.square(x - truth)[cell].mean() / np.square(truth[cell]).mean() for cell in cells]
        quality[name, "squared error"] = np.mean(errors)
        quality[name, "MMD"] = np.mean([mmd(x[cell], truth[cell]) for cell in cells])
    return quality, accuracy


if __name__ == "__main__":
    holdout.main(__doc__, HIDDEN_SHARE, load, run, {"Recovery": 3, "Accuracy": 1})
