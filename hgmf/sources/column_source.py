"""What the sources that read some of the user's own columns share."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hgmf.sources.batches import Batches, spread
from hgmf.sources.source import Context, Source
from hypergraph.samples.modality import Modality


class ColumnSource(Source):
    """A source that reads chosen standardised columns, before any projection.

    Attributes:
        columns: The modality and the column of each, ``[2, count]``, sorted.
    """

    columns: Tensor

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.register_fitted("columns")

    @staticmethod
    def readable(samples: Batches) -> dict[int, Modality]:
        """The modalities with columns, by number. Sparse counts are left to the kernel, which suits them."""
        names = samples.preprocessing.names
        return {names.index(name): x for name, x in samples.columns.items() if not sp.issparse(x.values)}

    def read(self, samples: Batches, rows: Tensor) -> list[Tensor]:
        return [
            spread(samples.columns[name], rows, chosen).to(samples.device)
            if len(chosen := self._chosen(m))
            else torch.zeros(len(rows), 0, device=samples.device)
            for m, name in enumerate(self.context.preprocessing.names)
        ]

    def recall(self, nodes: Tensor, embedded: Sequence[Tensor]) -> list[Tensor] | None:
        values = []
        for m, (part, x) in enumerate(zip(self.context.preprocessing.parts, embedded)):
            chosen = self._chosen(m)
            if len(chosen) and not part.reversible:
                return None
            stored = x.cpu().numpy()
            columns = part.pull_back(stored, np.zeros_like(stored))[0] if len(chosen) else stored
            values.append(torch.from_numpy(columns[:, chosen]).to(x))
        return values

    def to_columns(
        self, m: int, x: np.ndarray, gradient: np.ndarray, given: Modality | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        return (self.context.preprocessing.parts[m].origins[self._chosen(m)], x, gradient) if x.size else None

    def _joined(self, values: Sequence[Tensor], present: Tensor) -> Tensor:
        """The chosen columns side by side, zero where absent, followed by which modalities are present."""
        x = torch.cat(list(values), 1)
        return torch.cat([x * present[:, self.columns[0]], present], 1)

    def _chosen(self, m: int) -> np.ndarray:
        return self.columns[1, self.columns[0] == m].cpu().numpy()


def strongest(signals: dict[int, Tensor], count: int) -> tuple[Tensor, Tensor]:
    """Picks each episode's columns of most signal, from ``[episodes, columns]`` for each modality.

    Returns:
        The columns that any episode picks, as in :class:`ColumnSource`; and their signals, ``[episodes,
        columns]``, which are zero in the episodes that do not pick them.
    """
    signal = torch.cat(list(signals.values()), 1)
    places = [
        torch.stack([torch.full((s.shape[1],), m), torch.arange(s.shape[1])]) for m, s in signals.items()
    ]
    best = signal.topk(min(count, signal.shape[1]))
    signal = torch.zeros_like(signal).scatter_(1, best.indices, best.values)
    picked = signal.any(0)
    return torch.cat(places, 1)[:, picked], signal[:, picked]
