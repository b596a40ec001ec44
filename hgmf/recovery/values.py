"""Vectors and sequences as rows of one width, and back in the user's own form."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hgmf.nn.dicmor.resample import resample
from hgmf.preprocessing.preprocessor import Preprocessor, Samples
from hypergraph.samples.modality import Modality

CHUNK_CELLS = 1 << 21
CHUNK_SEQUENCES = 32
MAX_MEASURED = 1024


class Values:
    """The standardised values of some samples that all have one modality.

    Args:
        part: The modality's preprocessing.
        modality: The samples.
    """

    def __init__(self, part: Preprocessor, modality: Modality) -> None:
        self.part, self.size = part, len(modality)
        self.load = part.loader(Samples(part.name, modality, None))

    def shape(self) -> list[int]:
        """That of one recovered cell. A sequence has the median length of the first samples."""
        if not self.part.ragged:
            return list(self.part.shape)
        batches = self._batches(min(self.size, MAX_MEASURED))
        lengths = torch.cat([_steps(batch).sum(1) for batch in batches])
        return [int(lengths.median()), self.part.shape[-1]]

    def rows(self, shape: list[int], limit: int | None = None) -> Iterator[Tensor]:
        """Yields the first ``limit`` samples in chunks, each sample brought to ``shape`` and flattened."""
        for batch in self._batches(min(self.size, limit or self.size)):
            yield resample(batch, _steps(batch), shape[0]).flatten(1) if self.part.ragged else batch

    def _batches(self, size: int) -> Iterator[Tensor]:
        step = CHUNK_SEQUENCES if self.part.ragged else max(1, CHUNK_CELLS // self.part.shape[-1])
        for start in range(0, size, step):
            yield torch.from_numpy(self.load(np.arange(start, min(start + step, size))))


def merge(modality: Modality, recovered: np.ndarray) -> Any:
    """Interleaves the present rows with the ``recovered`` values of the absent ones, which are in order."""
    place = np.argsort(~modality.present, kind="stable").argsort()
    known = modality.take()
    if modality.kind == "sequence":
        sequences = [*known, *recovered.astype(np.float32)]
        return [sequences[i] for i in place]
    recovered = recovered.astype(np.result_type(known.dtype, np.float32))
    if sp.issparse(known):
        return sp.vstack([known, type(known)(recovered)], format="csr")[place]
    return np.concatenate([known, recovered])[place]


def _steps(batch: Tensor) -> Tensor:
    """Which steps of a padded batch are real."""
    return ~batch[..., 0].isnan()
