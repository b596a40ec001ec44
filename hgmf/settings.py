"""The settings that the supervised estimators share."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import torch
from torch import nn

from hgmf.nn.encoders.encoder import Encoder
from hgmf.priors import Priors

CHOICES = {
    "recovery": (None, "dicmor"),
    "weighting": (None, "qmf"),
    "grounding": (None, "pretrained", "self-supervised"),
    "backend": ("auto", "fused", "scatter"),
}
ENCODERS = ("auto", "kernel", "factor", "transformer", "published")
LEAST = {"num_layers": 0, "k": 2, "hidden_channels": 1, "max_epochs": 1, "patience": 1, "batch_size": 1}
LEAST |= {"end_to_end_epochs": 0}
NEURAL_SETTINGS = (
    "hidden_channels",
    "dropout",
    "modality_dropout",
    "lr",
    "weight_decay",
    "max_epochs",
    "patience",
    "batch_size",
    "validation_fraction",
)
SHARES = ("dropout", "modality_dropout", "validation_fraction")


@dataclass(kw_only=True, repr=False, eq=False)
class Settings:
    """The parameters of :class:`HGMFClassifier` and :class:`HGMFRegressor`.

    Attributes:
        encoder: ``"auto"`` fits the closed-form sources that suit the data, and adds a network where a method
            or a modality below needs one. ``"kernel"``, ``"factor"``, ``"transformer"`` or your own
            :class:`~hgmf.nn.Encoder` is that source alone. ``"published"`` is HGMF as in the paper.
        recovery: ``"dicmor"`` recovers absent modalities, for ``recover`` and as further evidence.
        weighting: ``"qmf"`` adds QMF's stage to a neural encoder. Cells are weighed by trust without it.
        grounding: ``"pretrained"`` or ``"self-supervised"`` learns from the ``text`` given to ``fit``.
        num_layers: The number of graph layers. With 0 there is no graph.
        k: The size of a hyperedge, centre included.
        modalities: For any modality, a dict of options or an ``nn.Module`` that reads it.
        method_options: For ``"dicmor"``, ``"qmf"``, ``"transformer"``, ``"grounding"`` or ``"published"``,
            a dict of options.
        hidden_channels: The width of a neural encoder. This and the next seven apply to those alone.
        dropout: The dropout rate.
        modality_dropout: The chance that training hides a modality of a sample.
        lr: AdamW's learning rate.
        weight_decay: AdamW's weight decay.
        max_epochs: The most passes over the labelled rows, each of at most 200 batches.
        patience: The number of epochs without a better validation loss after which training stops.
        validation_fraction: The share of the labels that the encoder is validated on.
        end_to_end_epochs: Further epochs in which gradients reach a neural encoder through the core's MBGAT.
        batch_size: The labelled rows in a batch; ``None`` chooses by their number. Graph layers take at
            least about 1,000.
        core: Your own :class:`hgmf.core.Core`, in place of the default one.
        priors: A :class:`~hgmf.Priors`, for ablations.
        backend: That of :class:`~hgmf.nn.MBGATConv`.
        device: A torch device, such as ``"cuda"``.
        distributed: Whether the ranks of ``torch.distributed`` share this fit. Each must give the same data.
        checkpoint: A file in which training keeps its progress, and from which it resumes.
        random_state: The seed.
        verbose: Whether to show a progress bar; ``None`` shows one in a terminal or a notebook.
    """

    encoder: str | Encoder = "auto"
    recovery: str | None = None
    weighting: str | None = None
    grounding: str | None = None
    num_layers: int = 3
    k: int = 10
    modalities: dict[str, Any] | None = None
    method_options: dict[str, dict[str, Any]] | None = None
    hidden_channels: int = 64
    dropout: float = 0.2
    modality_dropout: float = 0.25
    lr: float = 3e-3
    weight_decay: float = 0.05
    max_epochs: int = 100
    patience: int = 10
    batch_size: int | None = None
    validation_fraction: float = 0.15
    end_to_end_epochs: int = 0
    core: Any = None
    priors: Priors | None = None
    backend: Literal["auto", "fused", "scatter"] = "auto"
    device: str | torch.device = "cpu"
    distributed: bool = False
    checkpoint: str | os.PathLike[str] | None = None
    random_state: int | np.random.RandomState | None = None
    verbose: bool | None = None


def check_settings(settings: Settings) -> None:
    """Raises a ValueError that names the first setting with a bad value."""
    if not isinstance(settings.encoder, Encoder) and settings.encoder not in ENCODERS:
        raise ValueError(f"encoder must be one of {ENCODERS} or an hgmf.nn.Encoder, not {settings.encoder!r}")
    for name, value in vars(settings).items():
        if name in CHOICES and value not in CHOICES[name]:
            raise ValueError(f"{name} must be one of {CHOICES[name]}, not {value!r}")
        if name == "batch_size" and value is None:
            continue
        if name in LEAST and not (isinstance(value, Integral) and int(value) >= LEAST[name]):
            raise ValueError(f"{name} must be an integer of at least {LEAST[name]}, not {value!r}")
        if name in SHARES and not (isinstance(value, Real) and 0 <= float(value) < 1):
            raise ValueError(f"{name} must be at least 0 and below 1, not {value!r}")
        if name in ("lr", "weight_decay") and not (isinstance(value, Real) and 0 <= float(value) < np.inf):
            raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}")
    if not isinstance(settings.priors, Priors | None):
        raise ValueError(f"priors must be an hgmf.Priors, not {settings.priors!r}")
    check_device(settings.device)


def check_device(device: str | torch.device) -> torch.device:
    """Returns the device, or raises a ValueError if this machine lacks it."""
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, TypeError) as error:
        raise ValueError(f"device {device!r} cannot be used: {str(error).splitlines()[0]}") from error


def shared_settings(given: Settings) -> Settings:
    """A copy of the settings alone, which later changes to the estimator leave as they are."""
    return Settings(**{field.name: getattr(given, field.name) for field in fields(Settings)})


def plain_settings(given: Settings) -> dict[str, Any]:
    """The parameters as plain data. A user's encoder or core is ``"custom"``; their modules are left out."""
    settings = {field.name: getattr(given, field.name) for field in fields(given)}
    if isinstance(given.encoder, Encoder):
        settings["encoder"] = "custom"
    settings["core"] = given.core and "custom"
    settings["priors"] = given.priors and asdict(given.priors)
    if isinstance(given.random_state, np.random.RandomState):
        settings["random_state"] = None
    if isinstance(settings.get("class_weight"), Mapping):
        settings["class_weight"] = list(settings["class_weight"].items())
    return _plain(settings)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if not isinstance(item, nn.Module)}
    return str(value) if isinstance(value, os.PathLike | torch.device) else value
