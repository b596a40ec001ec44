"""Model files."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd
import torch

from hgmf.core import Core
from hgmf.estimators.classifier import HGMFClassifier
from hgmf.estimators.clusterer import HGMFClusterer
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.estimators.regressor import HGMFRegressor
from hgmf.model.assembly import MODELS
from hgmf.model.results import Results
from hgmf.nn.encoders.encoder import Encoder
from hgmf.part import restore
from hgmf.priors import Priors
from hgmf.saving.upgrade import upgrade
from hgmf.settings import check_device, shared_settings
from hgmf.tasks import TASKS
from hgmf.training.trainer import isolated_torch
from hypergraph.files import storage

ESTIMATORS: dict[str, type[HGMFEstimator]] = {"classifier": HGMFClassifier, "regressor": HGMFRegressor}
FITTED = ("schema_", "history_", "seed_", "notes_")


def save(estimator: HGMFEstimator, path: str | os.PathLike[str]) -> None:
    """Writes a fitted estimator to one file."""
    tree = {
        "estimator": next(name for name, kind in ESTIMATORS.items() if isinstance(estimator, kind)),
        "settings": estimator.settings_,
        "task": estimator.task_.state(),
        "results": vars(estimator.results_),
        "ids": None if estimator.ids_ is None else estimator.ids_.to_numpy(),
        "fitted": {name: getattr(estimator, name) for name in FITTED},
        "model": estimator.model_.state(),
    }
    storage.write(path, "model", tree)


def load(
    path: str | os.PathLike[str],
    device: str | torch.device = "cpu",
    encoder: Encoder | None = None,
    modalities: Mapping[str, Any] | None = None,
    core: Core | None = None,
) -> Any:
    """Reads a model that ``save`` wrote. No code in the file is run.

    Args:
        path: The file.
        device: Where to put the model.
        encoder: A new instance of your own encoder, if the model had one. It gets the saved weights.
        modalities: Likewise your own module for each modality that had one, or options that replace the
            saved ones, such as the folder of a pretrained model that has moved.
        core: A new instance of your own core, likewise.
    """
    tree = storage.read(path, "model", upgrade)
    if tree["estimator"] == HGMFClusterer.kind:
        return HGMFClusterer.from_state(tree, device, modalities=modalities)
    settings = tree["settings"] | {"device": device, "checkpoint": None}
    for name, own in {"encoder": encoder, "core": core}.items():
        if settings.get(name) == "custom":
            if own is None:
                raise ValueError(f"{path} was trained with your own {name}: pass a new one as `{name}`")
            settings[name] = own
    if settings.get("priors"):
        settings["priors"] = Priors(**settings["priors"])
    if isinstance(settings.get("class_weight"), list):
        settings["class_weight"] = dict(settings["class_weight"])
    if modalities:
        settings["modalities"] = (settings["modalities"] or {}) | dict(modalities)
    estimator = ESTIMATORS[tree["estimator"]](**settings)
    for name in FITTED:
        setattr(estimator, name, tree["fitted"][name])
    estimator.settings_ = tree["settings"]
    estimator.task_, estimator.results_ = restore(TASKS, tree["task"]), Results(**tree["results"])
    estimator.ids_ = None if tree["ids"] is None else pd.Index(tree["ids"], name="id")
    with isolated_torch(torch.device("cpu")):
        model = MODELS[tree["model"]["kind"]].from_state(
            tree["model"], shared_settings(estimator), estimator.task_
        )
    estimator.model_ = model.place(check_device(device))
    return estimator
