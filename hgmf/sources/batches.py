"""A data set as sources read it."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hgmf.data.multimodal_data import MultimodalData
from hgmf.preprocessing import Preprocessing
from hgmf.preprocessing.inputs import Inputs
from hypergraph.relations.step import Step
from hypergraph.samples.modality import Modality

LEAST_TRUST = 0.5


class Batches:
    """Some samples in each of the forms that sources read, which are computed on first use.

    Args:
        data: The samples, matched to the preprocessing.
        preprocessing: The fitted preprocessing.
        device: Where tensors go.
        steps: For each of the model's relations, the step from the stored samples to these.

    Attributes:
        present: The cells that sources may read, ``[N, modalities]``, on the CPU.
        trust: How far each cell is trusted, of the same shape; ``None`` if all are.
    """

    def __init__(
        self,
        data: MultimodalData,
        preprocessing: Preprocessing,
        device: torch.device,
        steps: Sequence[Step] = (),
    ) -> None:
        self.data, self.preprocessing, self.device, self.steps = data, preprocessing, device, steps
        self.present = torch.from_numpy(data.present)
        self.trust: Tensor | None = None

    @cached_property
    def embedded(self) -> Mapping[str, Modality]:
        """Each modality's fixed embedding."""
        return self.preprocessing.embed(self.data)

    @cached_property
    def columns(self) -> Mapping[str, Modality]:
        """The standardised columns, before any projection, of each modality that has columns."""
        return self.preprocessing.columns(self.data, dict(self.embedded))

    @cached_property
    def inputs(self) -> Inputs:
        """What networks read."""
        return self.preprocessing.inputs(self.data)

    def __len__(self) -> int:
        return len(self.present)

    def trusting(self, trust: Tensor) -> Self:
        """The same samples, with only their :func:`usable` cells."""
        other = copy.copy(self)
        other.present, other.trust = usable(trust.cpu(), self.present)
        return other

    def cells(self, rows: Tensor) -> tuple[Tensor, Tensor | None]:
        """Some rows of :attr:`present` and of :attr:`trust`, on the device."""
        trust = None if self.trust is None else self.trust[rows].to(self.device)
        return self.present[rows].to(self.device), trust

    def extended(self, *coordinates: Mapping[int, Tensor]) -> dict[str, Modality]:
        """The embeddings, with more columns ``[N, width]`` after those of some modalities, by number."""
        result = dict(self.embedded)
        for m, (name, modality) in enumerate(self.embedded.items()):
            if added := [more[m].cpu().numpy()[modality.present] for more in coordinates if m in more]:
                index = np.where(modality.present, modality.present.cumsum() - 1, -1)
                result[name] = Modality("vector", np.hstack([modality.take(), *added]), index)
        return result

    def compact(self) -> list[Tensor]:
        """Each modality's embedding, for the rows in which it is :attr:`present`."""
        cells = zip(self.embedded.values(), self.present.T.numpy())
        return [torch.from_numpy(modality.take(has)).to(self.device) for modality, has in cells]


def usable(trust: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
    """The cells that are trusted enough to be read, and their weights, which are 0 for the others.

    A sample keeps its best cell, so that there is something to predict from.
    """
    best = trust == trust.amax(1, keepdim=True)
    kept = present & ((trust >= LEAST_TRUST) | best)
    return kept, trust.clamp(min=LEAST_TRUST) * kept


def spread(modality: Modality, rows: Tensor, columns: np.ndarray | None = None) -> Tensor:
    """Some rows of a modality, or some columns of them, with zeros where it is absent."""
    index = modality.index[rows.numpy()]
    has, values = index >= 0, modality.values
    found = values[index[has]] if columns is None else values[np.ix_(index[has], columns)]
    result = np.zeros((len(index), found.shape[1]), dtype=np.float32)
    result[has] = found.toarray() if sp.issparse(found) else found
    return torch.from_numpy(result)
