"""The container that every reader returns and every estimator takes."""

import copy
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hgmf.data.checks import check_modalities
from hgmf.data.fingerprints import fingerprints
from hgmf.data.pyg import from_pyg, is_pyg_graph
from hgmf.data.schema import Schema, conform, describe, name_some
from hgmf.data.survival import from_structured
from hypergraph.relations import Links, parse_links
from hypergraph.relations.parsing import by_name
from hypergraph.samples.alignment import (
    align,
    check_rows,
    is_default_index,
    named_inputs,
    selects_from,
    text_ids,
)
from hypergraph.samples.modality import Modality

_PANDAS = pd.Series | pd.DataFrame


class MultimodalData:
    """Samples with some of their modalities, and optionally labels. scikit-learn can index it by row.

    Args:
        X: A dict or list of modalities, a MuData object, a PyG ``Data`` or ``HeteroData``, or a
            ``MultimodalData``, whose labels and ``meta`` are kept unless replaced.
        y: Labels or targets, NaN or None where unknown. If both ``y`` and ``X`` have ids, they are joined,
            and rows follow ``y``, then the other ids as first seen.
        ids: Names for the rows of an ``X`` that has none.
        meta: Columns "split" ("train", "validation" or "test"), "group" and "domain", where known.
        edges: Relations between pairs of samples, by name: see :func:`hypergraph.relations.parse_links`.
            With any relation, a sample needs no modality.
        hyperedges: Relations between samples and hyperedges, likewise.
        stored_links: If the samples are new to a model, its relations. Rows are numbered on from its own.

    Attributes:
        links: The relations by name. A selection of samples keeps its links to the others.
        notes: What a reader decided or left out, for ``hgmf inspect``.
        reading: The reader's options that hold for new samples too. A model keeps them in its schema.

    Example:
        >>> data = MultimodalData({"lab": [[0.1, 2.0], None], "note": ["cough", "fever"]}, y=["ill", None])
        >>> data.present.tolist()
        [[True, True], [False, True]]
    """

    modalities: dict[str, Modality]
    ids: pd.Index | None
    y: pd.Series | pd.DataFrame | None
    meta: pd.DataFrame
    links: dict[str, Links]
    notes: list[str]
    reading: dict[str, Any]

    def __init__(
        self,
        X: Any,
        y: Any = None,
        ids: Any = None,
        meta: Any = None,
        *,
        edges: Any = None,
        hyperedges: Any = None,
        stored_links: dict[str, Links] | None = None,
    ) -> None:
        if is_pyg_graph(X):
            X, y, meta, edges, hyperedges = from_pyg(X, y, meta, edges, hyperedges)
        linked = any(map(by_name, (getattr(X, "links", None), stored_links, edges, hyperedges)))
        if hasattr(X, "mod") and hasattr(X, "obs"):
            from hgmf.data.reading import read  # the readers build on this class

            X = read(X)
        if ids is not None:
            X = _with_ids(X, ids, linked)
        source = X if isinstance(X, MultimodalData) else None
        label_ids = _label_ids(X, y)
        self.modalities, self.ids = align(X, label_ids, allow_empty=linked)
        self.links = {} if source is None else source.links
        if self.ids is not None:
            self.links = {name: links.reindex(self.ids) for name, links in self.links.items()}
        samples = len(self) if self.ids is None else self.ids
        self.links = self.links | parse_links(samples, edges, hyperedges, stored_links)
        if source is None:
            check_modalities(self.modalities, self.ids)
        self.notes = [] if source is None else list(source.notes)
        self.reading = {} if source is None else dict(source.reading)
        if y is not None:
            self.y = self._per_row(_as_targets(y), "y", by_id=label_ids is not None)
        else:
            self.y = None if source is None else source.y
        if meta is None:
            meta = pd.DataFrame(index=self._index) if source is None else source.meta
        meta = pd.DataFrame(meta)
        self.meta = self._per_row(meta, "meta", by_id=not is_default_index(meta.index))

    def per_row(self, values: Any, name: str) -> Any:
        """Line up values with the samples: by id if both have ids, and otherwise by position."""
        return self._per_row(_as_targets(values), name, by_id=_label_ids(self, values) is not None)

    def fingerprints(self) -> np.ndarray:
        """A uint64 hash of each sample's values as float32: the same in any batch, dense or sparse."""
        return fingerprints(self.modalities)

    def _relabel(self, rows: Any) -> None:
        self.y = None if self.y is None else self.y.iloc[rows].set_axis(self._index)
        self.meta = self.meta.iloc[rows].set_axis(self._index)

    def _per_row(self, table: Any, name: str, by_id: bool) -> Any:
        if by_id and self.ids is not None and not table.index.equals(self.ids):
            table = table.set_axis(text_ids(table.index, name))
            if len(table) < len(self) and pd.api.types.is_bool_dtype(getattr(table, "dtype", None)):
                table = table.astype(object)
            return table.reindex(self.ids)
        if len(table) != len(self):
            raise ValueError(f"{name} has {len(table)} rows, but there are {len(self)} samples")
        return table.set_axis(self._index)

    @property
    def _index(self) -> pd.Index:
        return pd.RangeIndex(len(self)) if self.ids is None else self.ids

    @property
    def names(self) -> list[str]:
        """The modalities' names, in order."""
        return list(self.modalities)

    @property
    def present(self) -> np.ndarray:
        """Samples x modalities, True where a sample has the modality."""
        return np.column_stack([modality.present for modality in self.modalities.values()])

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of samples and of modalities."""
        return len(self), len(self.modalities)

    @property
    def schema(self) -> Schema:
        """Each modality's kind, columns and width, and how files were read, ready for JSON."""
        reading = {"reading": self.reading} if self.reading else {}
        return {name: describe(modality) | reading for name, modality in self.modalities.items()}

    def __len__(self) -> int:
        return len(next(iter(self.modalities.values())))

    def __getitem__(self, rows: Any) -> "MultimodalData":
        """Select samples by position, slice or mask, sharing storage."""
        if isinstance(rows, tuple):  # scikit-learn writes X[rows, ...]
            rows = rows[0]
        rows = np.atleast_1d(np.arange(len(self))[rows])
        subset = self.with_modalities({name: modality[rows] for name, modality in self.modalities.items()})
        subset.ids = None if self.ids is None else self.ids[rows]
        subset.links = {name: links[rows] for name, links in self.links.items()}
        subset._relabel(rows)
        return subset

    def __repr__(self) -> str:
        parts = (f"{name}: {m.kind} in {m.present.sum()}" for name, m in self.modalities.items())
        return f"MultimodalData({len(self)} samples; {', '.join(parts)})"

    def with_modalities(self, modalities: dict[str, Modality]) -> "MultimodalData":
        """Return the same samples with other modalities, which must have the same row order."""
        other = copy.copy(self)
        other.modalities = modalities
        return other

    def hide(self, keep: np.ndarray) -> "MultimodalData":
        """Return a copy with the cells in ``keep`` (samples x modalities), and no trace of the rest."""
        keep = np.asarray(keep, dtype=bool)
        if keep.shape != self.shape:
            raise ValueError(f"the mask has shape {keep.shape}, but the data has {self.shape}")
        kept = {name: m.keep(mask) for (name, m), mask in zip(self.modalities.items(), keep.T)}
        check_rows(kept, self.ids, allow_empty=bool(self.links))
        return self.with_modalities(kept)

    def match(self, schema: Schema) -> "MultimodalData":
        """Put modalities and columns in the order of ``schema``, by name. One not given is absent.

        Raises:
            ValueError: Naming unknown modalities, missing or unknown columns, or a wrong width or kind.
        """
        unknown = [name for name in self.modalities if name not in schema]
        if unknown:
            raise ValueError(f"unknown modality {name_some(unknown)}; the model has {name_some(schema, 20)}")
        return self.with_modalities(
            {
                name: conform(name, self.modalities.get(name), entry, len(self))
                for name, entry in schema.items()
            }
        )


def _with_ids(X: Any, ids: Any, linked: bool) -> Any:
    """Attach ids to the rows of ``X``, in a form that ``align`` passes through."""
    modalities = X.modalities if isinstance(X, MultimodalData) else align(X, allow_empty=linked)[0]
    if len(ids) != (rows := len(next(iter(modalities.values())))):
        raise ValueError(f"there are {len(ids)} ids for {rows} samples")
    if not isinstance(X, MultimodalData):
        return SimpleNamespace(modalities=modalities, ids=text_ids(ids, "ids"))
    named = copy.copy(X)
    named.ids = text_ids(ids, "ids")
    named.links = {name: links.rename(named.ids) for name, links in X.links.items()}
    named._relabel(slice(None))
    return named


def _label_ids(X: Any, y: Any) -> pd.Index | None:
    """Return the ids to join ``y`` on, or None where it goes by position."""
    index = y.index if isinstance(y, _PANDAS) else None
    if isinstance(X, MultimodalData | SimpleNamespace):
        if index is None or X.ids is None or is_default_index(index) or index.equals(X.ids):
            return None
        # Cross-validation leaves row numbers in the index of a y that never had ids.
        numbered = len(index) == len(X.ids) and pd.api.types.is_integer_dtype(index)
        return None if numbered and not index.astype(str).isin(X.ids).all() else index
    if y is None or (index is not None and not is_default_index(index)):
        return index
    indexes = [value.index for value in named_inputs(X).values() if isinstance(value, _PANDAS)]
    given = [other for other in indexes if not is_default_index(other)]
    if index is not None and selects_from(given, len(index)):
        return index
    if given and indexes[0] is given[0] and not all(_in_order(other, given[0]) for other in given):
        raise ValueError(
            "the tables list different ids or orders, so y needs ids too: pass a Series indexed by id"
        )
    return None


def _in_order(some: pd.Index, whole: pd.Index) -> bool:
    return whole[whole.isin(some)].equals(some)


def _as_targets(y: Any) -> pd.Series | pd.DataFrame:
    if isinstance(y, np.ndarray) and y.dtype.names:
        y = from_structured(y)
    if sp.issparse(y):
        y = y.toarray()
    if np.ma.isMaskedArray(y):
        y = y.tolist()  # None where masked
    if not isinstance(y, _PANDAS):
        # A list goes through objects, or NumPy would turn a NaN among strings into "nan".
        array = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
        if array.ndim not in (1, 2):
            raise ValueError(f"y must have one or two dimensions, got {array.ndim}")
        y = (pd.Series(array) if array.ndim == 1 else pd.DataFrame(array)).infer_objects()
    return y.iloc[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
