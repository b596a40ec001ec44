"""An estimator as a tree of plain values and arrays."""

import os
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import pandas as pd
import torch
from sklearn.utils.validation import check_is_fitted

from hgmf.model.assembly import MODELS
from hgmf.model.model import Model
from hgmf.model.results import Results
from hgmf.part import restore
from hgmf.priors import Priors
from hgmf.settings import Settings, check_device, shared_settings
from hgmf.tasks import TASKS, Task
from hgmf.training.trainer import isolated_torch
from hypergraph.files import storage
from hypergraph.samples.given_index import index_from_state, index_state

FITTED = ("schema_", "history_", "seed_", "notes_")


class Persistent(Settings):
    """Saving and restoring a supervised estimator.

    Attributes:
        kind: Its name in files, and in :data:`hgmf.saving.model_file.ESTIMATORS`.
    """

    kind: ClassVar[str]
    model_: Model
    task_: Task
    results_: Results
    ids_: pd.Index | None
    index_: pd.Index | None
    settings_: dict[str, Any]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole model to one file, atomically. :func:`hgmf.load` reads it."""
        check_is_fitted(self)
        storage.write(path, "model", self.state())

    def state(self) -> dict[str, Any]:
        """A tree for :func:`hypergraph.files.storage.write`."""
        return {
            "estimator": self.kind,
            "settings": self.settings_,
            "task": self.task_.state(),
            "results": vars(self.results_),
            "ids": None if self.ids_ is None else self.ids_.to_numpy(),
            "index": None if self.index_ is None else index_state(self.index_),
            "fitted": {name: getattr(self, name) for name in FITTED},
            "model": self.model_.state(),
        }

    @classmethod
    def from_state(cls, tree: Mapping[str, Any], device: str | torch.device, **own: Any) -> Self:
        """Restores what :meth:`state` returned. ``own`` holds the arguments of :func:`hgmf.load`."""
        local: dict[str, Any] = {"device": device, "checkpoint": None}
        estimator = cls(**_parameters(tree["settings"], **own) | local)
        for name in FITTED:
            setattr(estimator, name, tree["fitted"][name])
        estimator.settings_ = tree["settings"]
        estimator.task_, estimator.results_ = restore(TASKS, tree["task"]), Results(**tree["results"])
        estimator.ids_ = None if tree["ids"] is None else pd.Index(tree["ids"], name="id")
        estimator.index_ = index_from_state(tree["index"]) if tree.get("index") else estimator.ids_
        with isolated_torch(torch.device("cpu")):
            kind = MODELS[tree["model"]["kind"]]
            model = kind.from_state(tree["model"], shared_settings(estimator), estimator.task_)
        estimator.model_ = model.place(check_device(device))
        return estimator


def _parameters(saved: Mapping[str, Any], modalities: Any = None, **modules: Any) -> dict[str, Any]:
    """The constructor's arguments, from saved settings and the user's own modules."""
    settings = dict(saved)
    for name in ("encoder", "core"):
        if settings.get(name) == "custom":
            if modules.get(name) is None:
                raise ValueError(f"this model was trained with your own {name}: pass a new one as `{name}`")
            settings[name] = modules[name]
    if settings.get("priors"):
        settings["priors"] = Priors(**settings["priors"])
    if isinstance(settings.get("class_weight"), list):
        settings["class_weight"] = dict(settings["class_weight"])
    if modalities:
        settings["modalities"] = (settings["modalities"] or {}) | dict(modalities)
    return settings
