"""Reading model files."""

import os
from collections.abc import Mapping
from typing import Any

import torch

from hgmf.core import Core
from hgmf.estimators.classifier import HGMFClassifier
from hgmf.estimators.clusterer import HGMFClusterer
from hgmf.estimators.regressor import HGMFRegressor
from hgmf.estimators.survival import HGMFSurvival
from hgmf.nn.encoders.encoder import Encoder
from hgmf.saving.upgrade import upgrade
from hypergraph.files import storage

# Each has a `kind`, which it writes under "estimator", and a class method `from_state`.
ESTIMATORS: dict[str, Any] = {
    cls.kind: cls for cls in (HGMFClassifier, HGMFClusterer, HGMFRegressor, HGMFSurvival)
}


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
    if tree["estimator"] not in ESTIMATORS:
        raise ValueError(f"{path} holds a {tree['estimator']!r}, which this hgmf lacks: upgrade to read it")
    own = {"encoder": encoder, "modalities": modalities, "core": core}
    return ESTIMATORS[tree["estimator"]].from_state(tree, device, **own)
