"""Grounding against the same model without it: accuracy in %, mean ± sd over seeds.

    python benchmarks/grounding.py --data DIR [--part descriptions|per_sample]

Features are cached on disk, so only the first run pays for the pretrained models.
"""

from collections import defaultdict
from pathlib import Path

import common
import numpy as np
import pandas as pd

from hgmf import HGMFClassifier
from hgmf.data import MultimodalData
from hgmf.preprocessing import Preprocessing

# The generator changes no prediction, so it is left out.
GROUNDED = {"grounding": "pretrained", "method_options": {"grounding": {"explain_weight": 0}}}


def descriptions(root: Path, seeds: list[int]) -> str:
    """banking77, with each class's name as its description. The unlabelled rows are scored."""
    with np.load(root / "banking77" / "data.npz") as file:
        X, y = {"text": file["text"].tolist()}, pd.Series(file["class_names"][file["y"]], dtype=object)
    results = defaultdict(lambda: defaultdict(list))
    for count in (0, 1, 3):
        for seed in seeds:
            known = y.index.isin(y.sample(frac=1, random_state=seed).groupby(y).head(count).index)
            runs = {"descriptions": (GROUNDED, {name: name for name in y}), "labels alone": ({}, None)}
            for name, (settings, text) in list(runs.items())[: 1 + bool(count)]:
                model = HGMFClassifier(random_state=seed, **settings).fit(X, y.where(known), text=text)
                results[name][count].append(100 * np.mean((model.transduction_ == y)[~known]))
    return common.table(results, "Labels per class")


def per_sample(root: Path, seeds: list[int]) -> str:
    """mvsa_single's images alone, taught by the training split's tweets and scored on the test split."""
    rows = common.samples(root, "mvsa_single")
    images = MultimodalData({"image": rows["image"].tolist()})
    x = Preprocessing.fit(images).embed(images)["image"].take()
    train, test = (np.flatnonzero(rows["split"] == split) for split in ("train", "test"))
    y, tweets = rows["label"].to_numpy(object), rows["text"][train].tolist()
    results = defaultdict(lambda: defaultdict(list))
    for count in (60, 200):
        for seed in seeds:
            visible = np.where(np.random.default_rng(seed).permutation(len(train)) < count, y[train], None)
            for name, (settings, text) in {"images alone": ({}, None), "taught": (GROUNDED, tweets)}.items():
                model = HGMFClassifier(random_state=seed, **settings).fit(x[train], visible, text=text)
                results[name][count].append(100 * model.score(x[test], y[test]))
    return common.table(results, "Labels")


if __name__ == "__main__":
    parts = {"descriptions": descriptions, "per_sample": per_sample}
    parser = common.parser(__doc__)
    parser.add_argument("--part", choices=parts, help="run this part alone")
    args = parser.parse_args()
    for part in [args.part] if args.part else parts:
        print(parts[part](args.data, args.seeds), end="\n\n", flush=True)
