"""Each method, and all together, on handwritten with half the cells hidden and 80% of the rows labelled.

The models have their default settings, graph included. The unlabelled rows are given to ``fit`` and scored.
"""

import tomllib
from pathlib import Path

import common
import numpy as np
from sklearn.model_selection import train_test_split

from hgmf import HGMFClassifier
from hgmf.data import MultimodalData

DESCRIPTIONS = tomllib.loads(Path(__file__).with_name("class_descriptions.toml").read_text("utf-8"))
SMALL = {"channels": 64, "generator_rows": 16, "finish_steps": 0}  # Finishing changes no prediction.
METHODS = {
    "dicmor": {"recovery": "dicmor"},
    "qmf": {"weighting": "qmf"},
    "transformer": {"encoder": "transformer"},
    "grounding": {"grounding": "pretrained", "method_options": {"grounding": SMALL}},
}
METHODS["all"] = {key: value for settings in METHODS.values() for key, value in settings.items()}


def shuffle_and_hide(data: MultimodalData, seed: int) -> MultimodalData:
    """The complete rows in random order, with half the cells hidden. Each row keeps one."""
    rng = np.random.default_rng(seed)
    data = data[rng.permutation(len(data))]
    draw = rng.random(data.shape)
    spare = np.flatnonzero(draw < draw.max(1, keepdims=True))
    keep = np.ones(data.shape, dtype=bool)
    keep.flat[rng.choice(spare, keep.size // 2, replace=False)] = False
    return data.hide(keep)


def accuracy(complete: MultimodalData, method: str, seed: int, develop: bool) -> float:
    """The accuracy in % on the unlabelled rows."""
    data = shuffle_and_hide(complete, seed)
    y = data.y.to_numpy(float)
    known, scored = train_test_split(np.arange(len(y)), train_size=0.8, stratify=y, random_state=seed)
    if develop:
        known, scored = train_test_split(known, train_size=0.8, stratify=y[known], random_state=seed)
    visible = np.where(np.isin(np.arange(len(y)), known), y, np.nan)
    text = {int(digit): sentence for digit, sentence in DESCRIPTIONS["handwritten"].items()}
    model = HGMFClassifier(random_state=seed, **METHODS[method])
    model.fit(MultimodalData(data.modalities), visible, text=text if model.grounding else None)
    return 100 * np.mean(model.transduction_[scored] == y[scored])


if __name__ == "__main__":
    parser = common.parser(__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--develop", action="store_true", help="score a fifth of the labelled rows instead")
    args = parser.parse_args()
    digits = common.load(args.data, "handwritten")
    print("| Method | Accuracy |\n| --- | --- |")
    for name in args.methods:
        scores = [accuracy(digits, name, seed, args.develop) for seed in args.seeds]
        print(f"| {name} | {common.mean_sd(scores)} |", flush=True)
