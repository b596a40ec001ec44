"""Text grounding against the same model without it: accuracy in %, mean ± sd over seeds.

Every arm shares the learning rate, the seeds and the validation rows. The loss weights are the published
ones, and the class descriptions are model-written. A scored domain or test split never reaches ``fit``.
"""

import tomllib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import common
import numpy as np
import pandas as pd

from hgmf import HGMFClassifier
from hgmf.preprocessing.image_files import ImageFiles
from hgmf.preprocessing.pretrained_image import PretrainedImage

DESCRIPTIONS = tomllib.loads(Path(__file__).with_name("class_descriptions.toml").read_text("utf-8"))
ROWS_PER_DOMAIN = 500
IMAGE_SIZE = 96
PATIENCE = 3
# A small generator. Its finishing steps change no prediction.
SMALL = {"channels": 64, "generator_rows": 16, "finish_steps": 0}
PLAIN = "no grounding"
ANCHORED = "anchored embedder alone"
SHUFFLED = "anchored embedder alone, wrong texts"
ARMS: dict[str, tuple[str | None, dict[str, float]]] = {
    PLAIN: (None, {}),
    "embedder alone": ("pretrained", {"explain_weight": 0}),
    "generator alone": ("self-supervised", {"align_weight": 0}),
    "both, pretrained": ("pretrained", {}),
    "both, self-supervised": ("self-supervised", {}),
    ANCHORED: ("pretrained", {"explain_weight": 0, "anchor": True}),
    SHUFFLED: ("pretrained", {"explain_weight": 0, "anchor": True}),
}
MAIN_ARMS = [PLAIN, "both, pretrained", "both, self-supervised", ANCHORED]

Results = dict[str, dict[str, list[float]]]


def fit(arm: str, seed: int, X: Any, y: np.ndarray, text: Any, validation: Any = None) -> HGMFClassifier:
    """Fits one arm, without the graph."""
    grounding, options = ARMS[arm]
    published = {"explain_weight": 0.1 if isinstance(text, Mapping) else 1.0}
    if arm == SHUFFLED:
        text = dict(zip(text, np.roll(list(text.values()), len(text) // 2).tolist()))
    model = HGMFClassifier(
        encoder="factor",
        num_layers=0,
        grounding=grounding,
        method_options={"grounding": SMALL | published | options},
        patience=PATIENCE,
        random_state=seed,
    )
    return model.fit(X, y, text=text if grounding else None, validation=validation)


def image_features(paths: pd.Series) -> np.ndarray:
    """Frozen features of the default backbone, which caches them on disk."""
    images = ImageFiles(paths.tolist(), lambda position: f"image {position}")
    return np.concatenate(PretrainedImage(size=IMAGE_SIZE).features(images, tokens=False))


def load_domains(root: Path, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features, classes and domains of a fixed random sample of each domain."""

    def sample(table: pd.DataFrame) -> pd.DataFrame:
        return table.sample(frac=1, random_state=0).groupby("domain").head(ROWS_PER_DOMAIN)

    if name == "pacs":
        rows = sample(common.samples(root, name))
        x = image_features(rows["image"])
    else:
        with np.load(root / name / "data.npz") as file:
            names = {"label": file["class_names"][file["y"]], "domain": file["domain_names"][file["domain"]]}
            rows = sample(pd.DataFrame(names))
            counts = file["x_surf"][rows.index]
        x = counts / counts.sum(1, keepdims=True)
    return x, rows["label"].to_numpy(str), rows["domain"].to_numpy(str)


def across_domains(root: Path, name: str, seeds: list[int], source: str | None = None) -> Results:
    """Holds out each domain in turn, or trains on ``source`` alone and scores the others."""
    x, y, domain = load_domains(root, name)
    folds = [domain == source] if source else [domain != held_out for held_out in np.unique(domain)]
    results: Results = {}
    for arm in MAIN_ARMS if source else ARMS:
        scores = defaultdict(list)
        for train in folds:
            for seed in seeds:
                model = fit(arm, seed, x[train], y[train], DESCRIPTIONS[name])
                for target in np.unique(domain[~train]):
                    scores[target].append(100 * model.score(x[domain == target], y[domain == target]))
        results[arm] = scores | {"mean": np.mean(list(scores.values()), 0).tolist()}
    return with_gain(results, "mean")


def per_sample(root: Path, seeds: list[int]) -> Results:
    """An image-only sentiment model, grounded in each training image's own tweet."""
    rows = common.samples(root, "mvsa_single")
    x, y = image_features(rows["image"]), rows["label"].to_numpy(str)
    test = (rows["split"] == "test").to_numpy()
    text, validation = rows["text"][~test].tolist(), (rows["split"][~test] == "val").to_numpy()
    results: Results = {}
    for arm in [arm for arm in ARMS if arm != SHUFFLED]:
        models = (fit(arm, seed, x[~test], y[~test], text, validation) for seed in seeds)
        results[arm] = {"test": [100 * model.score(x[test], y[test]) for model in models]}
    return with_gain(results, "test")


def with_gain(results: Results, column: str) -> Results:
    """Adds each arm's gain over no grounding, paired by seed."""
    plain = results[PLAIN][column]
    gains = {arm: {"gain": np.subtract(row[column], plain).tolist()} for arm, row in results.items()}
    return {arm: row if arm == PLAIN else row | gains[arm] for arm, row in results.items()}


EXPERIMENTS = {
    "pacs": lambda root, seeds: across_domains(root, "pacs", seeds),
    "office_caltech10_surf": lambda root, seeds: across_domains(root, "office_caltech10_surf", seeds),
    "pacs_from_photo": lambda root, seeds: across_domains(root, "pacs", seeds, source="photo"),
    "mvsa_single": per_sample,
}

if __name__ == "__main__":
    parser = common.parser(__doc__)
    parser.add_argument("--experiments", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    arguments = parser.parse_args()
    for name in arguments.experiments:
        print(common.table(EXPERIMENTS[name](arguments.data, arguments.seeds), name), end="\n\n", flush=True)
