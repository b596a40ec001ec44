"""One modality of a data set, with the record of which samples have it."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

Kind = Literal["vector", "table", "sequence", "image", "text"]


@dataclass(frozen=True, eq=False)
class Modality:
    """The values of one modality, and the sample that each belongs to.

    Storage may hold rows that no sample refers to, so read it through :meth:`take`.

    Attributes:
        kind: What the values are.
        values: A 2-D float array or CSR matrix (vector), a frame with categorical columns (table), or a
            list of float32 ``[T, D]`` arrays (sequence), of paths or ``[H, W, C]`` arrays (image), or of
            strings (text). Scattered NaN may remain inside present rows.
        index: Sample ``i`` is ``values[index[i]]``; -1 means absent.
        columns: Feature names, where known.
        lacking: After matching to a model, the places of its columns that were not given, and are empty.
        ignored: Likewise, the names of the columns that were given but that the model does not have.

    Example:
        >>> notes = Modality("text", ["cough", "fever"], np.array([1, -1, 0]))
        >>> notes.present.tolist(), notes.take()
        ([True, False, True], ['fever', 'cough'])
    """

    kind: Kind
    values: Any = field(repr=False)
    index: np.ndarray = field(repr=False)
    columns: list[str] | None = field(default=None, repr=False)
    lacking: tuple[int, ...] = field(default=(), repr=False)
    ignored: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def from_cells(cls, kind: Kind, cells: pd.Series) -> "Modality":
        """Wrap a column of texts or images, in which a gap marks an absent sample."""
        present = cells.notna().to_numpy()
        return cls(
            kind, cells[present].tolist(), np.where(present, present.cumsum() - 1, -1), [str(cells.name)]
        )

    @property
    def present(self) -> np.ndarray:
        """Whether each sample has this modality."""
        return self.index >= 0

    @property
    def width(self) -> int | None:
        """Features per sample or per time step; None for images and text."""
        if self.kind in ("vector", "table"):
            return self.values.shape[1]
        return self.values[0].shape[1] if self.kind == "sequence" and self.values else None

    def take(self, rows: Any = None) -> Any:
        """Return the values of the present samples among ``rows``, in order, in the storage's own type.

        The result may be the storage itself: do not write to it.
        """
        index = self.index if rows is None else self.index[rows]
        index = index[index >= 0]
        if isinstance(self.values, list):
            return [self.values[i] for i in index]
        if isinstance(self.values, pd.DataFrame):
            return self.values.iloc[index]
        if len(index) == self.values.shape[0] and np.array_equal(index, np.arange(len(index))):
            return self.values
        return self.values[index]

    def keep(self, mask: np.ndarray) -> "Modality":
        """Make the samples outside ``mask`` absent, in new storage that holds none of their values."""
        kept = self.present & mask
        values = self.take(kept)
        if isinstance(values, pd.DataFrame):
            categorical = values.select_dtypes("category").items()
            values = values.assign(**{name: c.cat.remove_unused_categories() for name, c in categorical})
        return replace(self, values=values, index=np.where(kept, np.cumsum(kept) - 1, -1))

    def reindex(self, rows: np.ndarray) -> "Modality":
        """Select samples by position, where -1 gives an absent one, sharing storage."""
        return replace(self, index=np.append(self.index, -1)[rows])

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Any) -> "Modality":
        """Select samples, sharing storage."""
        return replace(self, index=np.atleast_1d(self.index[rows]))
