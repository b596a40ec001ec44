"""Model files."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd
import torch

from hgmf.estimators.classifier import HGMFClassifier
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.estimators.regressor import HGMFRegressor
from hgmf.model import Model
from hgmf.nn.encoders.encoder import Encoder
from hgmf.saving.upgrade import upgrade
from hgmf.settings import check_device
from hgmf.targets import Targets
from hypergraph.files import storage

ESTIMATORS: dict[str, type[HGMFEstimator]] = {"classifier": HGMFClassifier, "regressor": HGMFRegressor}
FITTED = ("schema_", "history_", "seed_", "labelled_", "beliefs_", "held_out_")


def save(estimator: HGMFEstimator, path: str | os.PathLike[str]) -> None:
    """Writes a fitted estimator to one file."""
    tree = {
        "estimator": "regressor" if estimator.targets_.kind == "regression" else "classifier",
        "settings": estimator.settings_,
        "targets": vars(estimator.targets_),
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
) -> HGMFEstimator:
    """Reads a model that ``save`` wrote. No code in the file is run.

    Args:
        path: The file.
        device: Where to put the model.
        encoder: A new instance of your own encoder, if the model had one. It gets the saved weights.
        modalities: Likewise your own module for each modality that had one, or options that replace the
            saved ones, such as the folder of a pretrained model that has moved.
    """
    tree = storage.read(path, "model", upgrade)
    settings = tree["settings"] | {"device": device, "checkpoint": None}
    if settings["encoder"] == "custom":
        if encoder is None:
            raise ValueError(f"{path} was trained with your own encoder: pass a new one as `encoder`")
        settings["encoder"] = encoder
    if isinstance(settings.get("class_weight"), list):
        settings["class_weight"] = dict(settings["class_weight"])
    if modalities:
        settings["modalities"] = (settings["modalities"] or {}) | dict(modalities)
    estimator = ESTIMATORS[tree["estimator"]](**settings)
    for name in FITTED:
        setattr(estimator, name, tree["fitted"][name])
    estimator.settings_ = tree["settings"]
    estimator.targets_ = Targets(**tree["targets"])
    estimator.ids_ = None if tree["ids"] is None else pd.Index(tree["ids"], name="id")
    model = Model.from_state(tree["model"], estimator, estimator.targets_.task())
    estimator.model_ = model.place(check_device(device))
    return estimator
