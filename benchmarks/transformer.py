"""The missing-modality transformer: losing text at test time, its ablations, and the fusion search.

    python benchmarks/transformer.py --data DIR [--part text|search] [--split validation]

All runs leave out the graph. On mvsa_single, training data is complete, and early stopping and the search
use the validation split.
"""

from collections import defaultdict
from pathlib import Path

import common
import numpy as np
from torch import nn

from hgmf import HGMFClassifier

TEXT_KEPT = (1.0, 0.7, 0.5, 0.3, 0.1)
SETTINGS = {"encoder": "transformer", "num_layers": 0, "hidden_channels": 32, "batch_size": 64}
PLAIN = {"unimodal_weight": 0, "fusion_layer": 0}
# The transformer's options, and the rate of modality dropout.
VARIANTS = {
    "image only": (PLAIN, 0.0),
    "plain": (PLAIN, 0.0),
    "plain, modality dropout": (PLAIN, 0.3),
    "full method": ({}, 0.0),
    "no multi-task loss": ({"unimodal_weight": 0}, 0.0),
    "no masks": ({"masks": False}, 0.0),
    "no search": ({"fusion_layer": 0}, 0.0),
}


def lose_text(root: Path, seeds: list[int], split: str) -> str:
    """Accuracy on mvsa_single as fewer and fewer samples keep their text."""
    data = common.load(root, "mvsa_single")
    results = defaultdict(lambda: defaultdict(list))
    layers = defaultdict(list)
    for name, (options, modality_dropout) in VARIANTS.items():
        used = data.with_modalities({"image": data.modalities["image"]}) if name == "image only" else data
        known, scored = used[data.meta["split"] != "test"], used[data.meta["split"] == split]
        for seed in seeds:
            model = HGMFClassifier(
                **SETTINGS,
                method_options={"transformer": {"max_tokens": 12, "search_epochs": 3, **options}},
                modality_dropout=modality_dropout,
                lr=1e-3,
                max_epochs=6,
                random_state=seed,
            ).fit(known, known.y, validation=(known.meta["split"] == "validation").to_numpy())
            layers[name].append(model.fusion_layer_)
            rank = np.random.default_rng(seed).permutation(len(scored))
            for share in TEXT_KEPT:
                keep = (np.array(scored.names) != "text") | (rank < round(share * len(scored)))[:, None]
                results[name][f"{share:.0%}"].append(100 * model.score(scored.hide(keep), scored.y))
    return f"{common.table(results, 'Text kept')}\n\nFusion layers: {dict(layers)}"


def lookup_task(rows: int, rng: np.random.Generator) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """A key, and a sequence of four shuffled (key, value) pairs. The class is the key's value."""
    keys = rng.permuted(np.tile(np.arange(4), (rows, 1)), axis=1)
    values, wanted, one_hot = rng.integers(4, size=(rows, 4)), rng.integers(4, size=rows), np.eye(4)
    X = {"key": one_hot[wanted], "pairs": np.concatenate([one_hot[keys], one_hot[values]], axis=2)}
    return X, values[keys == wanted[:, None]]


def search(seeds: list[int]) -> str:
    """Accuracy on the look-up task for each fixed start layer, and for the one that is found."""
    results = defaultdict(lambda: defaultdict(list))
    for seed in seeds:
        rng = np.random.default_rng(seed)
        train, test = lookup_task(2000, rng), lookup_task(1000, rng)
        for layer in (0, 1, 2, None):
            model = HGMFClassifier(
                **SETTINGS,
                modalities={"pairs": nn.Identity()},
                method_options={"transformer": {"fusion_layer": layer}},
                dropout=0.0,
                modality_dropout=0.0,
                lr=3e-3,
                max_epochs=12,
                random_state=seed,
            ).fit(*train)
            row = results["search" if layer is None else f"fixed at {layer}"]
            row["Accuracy"].append(100 * model.score(*test))
            row["Layer"].append(model.fusion_layer_)
    return common.table(results, "Fusion")


if __name__ == "__main__":
    parser = common.parser(__doc__)
    parser.add_argument("--part", choices=["text", "search"], help="run this part alone")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    args = parser.parse_args()
    if args.part != "search":
        print(lose_text(args.data, args.seeds, args.split), end="\n\n")
    if args.part != "text":
        print(search(args.seeds))
