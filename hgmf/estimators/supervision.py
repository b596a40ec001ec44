"""From the arguments of ``fit`` to a row per sample."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import in_split
from hgmf.tasks import Labels


def obeys_split(data: MultimodalData, y: Any) -> bool:
    """Whether there is a split, and the labels are the data's own rather than passed beside it."""
    return isinstance(y, str | None) and "split" in data.meta


def visible_labels(data: MultimodalData, y: Any, validation: Any) -> tuple[Labels, Tensor | None]:
    """The labels that a fit may read, and the validation mask."""
    labels = data.y
    if labels is None:
        raise ValueError("fit requires y to be passed, but the target y is None and X holds no labels")
    if obeys_split(data, y):
        labels = labels.mask(pd.Series(in_split(data, "test"), labels.index), axis=0)
        given = in_split(data, "validation")
        validation = given if validation is None and given.any() else validation
    if validation is None:
        return labels, None
    if np.asarray(validation).dtype != bool or np.shape(validation) != (len(data),):
        raise ValueError(f"validation must be a boolean mask with an entry for each of {len(data)} samples")
    return labels, torch.tensor(data.per_row(validation, "validation").to_numpy(dtype=bool))


def label_weights(sample_weight: Any, data: MultimodalData) -> Tensor | None:
    """Each sample's weight, the largest being 1. A sample that a Series does not list has weight 0."""
    if sample_weight is None:
        return None
    weights = data.per_row(sample_weight, "sample_weight").to_numpy(dtype=float, na_value=0)
    if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be one finite number of at least 0 for each sample")
    return torch.tensor(weights / (weights.max() or 1), dtype=torch.float32)
