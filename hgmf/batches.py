"""A data set as an encoder reads it."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from hgmf.data.multimodal_data import MultimodalData
from hgmf.preprocessing import Preprocessing
from hypergraph.samples.modality import Modality


class Batches:
    """Serves rows of a data set as ``(values, present)`` on a device.

    Args:
        data: The samples, matched to the preprocessing.
        preprocessing: The fitted preprocessing.
        fixed: Whether the encoder reads the fixed embeddings, rather than what stems read.
        device: Where the tensors go.

    Attributes:
        size: The number of rows to encode at a time outside training.
    """

    def __init__(
        self, data: MultimodalData, preprocessing: Preprocessing, fixed: bool, device: torch.device
    ) -> None:
        self.data, self.preprocessing, self.device = data, preprocessing, device
        self.present = torch.from_numpy(data.present)
        self.inputs = None if fixed else preprocessing.inputs(data)
        self.size = 4096 if fixed else 1024 if set(preprocessing.kinds) <= {"vector", "table"} else 128

    @cached_property
    def embedded(self) -> Mapping[str, Modality]:
        """Each modality in search space."""
        return self.preprocessing.embed(self.data)

    def __len__(self) -> int:
        return len(self.present)

    def __getitem__(self, rows: Tensor) -> tuple[list[Tensor], Tensor]:
        if self.inputs is None:
            values = [_spread(modality, rows.numpy()) for modality in self.embedded.values()]
        else:
            values = self.inputs.batch(rows.numpy())
        return [x.to(self.device) for x in values], self.present[rows].to(self.device)

    def chunks(self) -> tuple[Tensor, ...]:
        """All the rows, in order."""
        return torch.arange(len(self)).split(self.size)


def _spread(modality: Modality, rows: np.ndarray) -> Tensor:
    values = np.zeros((len(rows), modality.values.shape[1]), dtype=np.float32)
    values[modality.index[rows] >= 0] = modality.take(rows)
    return torch.from_numpy(values)
