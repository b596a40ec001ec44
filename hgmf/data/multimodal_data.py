"""The container that every reader returns and every estimator takes."""

import copy
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.checks import check_modalities
from hgmf.data.fingerprints import fingerprints
from hgmf.data.options import Options
from hgmf.data.pyg import from_pyg, is_pyg_graph
from hgmf.data.schema import Schema, conform, describe, name_some
from hgmf.data.tables.joining import Samples, join_tables
from hgmf.data.tables.objects import PANDAS, as_targets, given_ids, object_tables
from hypergraph.relations import Links, parse_links
from hypergraph.relations.parsing import by_name
from hypergraph.samples.alignment import check_overlap, check_rows, is_default_index, text_ids
from hypergraph.samples.given_index import as_given
from hypergraph.samples.modality import Modality


class MultimodalData:
    """Samples with some of their modalities, and optionally labels. scikit-learn can index it by row.

    Args:
        X: A dict or list of modalities, an AnnData or MuData object, a PyG ``Data`` or ``HeteroData``, or a
            ``MultimodalData``, whose labels and ``meta`` are kept unless replaced.
        y: Labels or targets, NaN or None where unknown, or the name of their column in a frame or in ``obs``.
            If both ``y`` and ``X`` have ids, they are joined. Rows follow a table that lists every sample,
            ``y`` before the others, if there is one.
        ids: Names for the rows of an ``X`` that has none.
        meta: Columns "split" ("train", "validation" or "test"), "group" and "domain", where known.
        edges: Relations between pairs of samples, by name: see :func:`hypergraph.relations.parse_links`.
            With any relation, a sample needs no modality.
        hyperedges: Relations between samples and hyperedges, likewise.
        stored_links: If the samples are new to a model, its relations. Rows are numbered on from its own.
        **options: Those of :func:`hgmf.data.read`. For new samples, pass the model's ``schema``.

    Attributes:
        ids: The samples' ids as text, or None.
        index: The same ids as they were given, which may be integers or dates. Results are indexed by it.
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
    index: pd.Index | None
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
        **options: Any,
    ) -> None:
        if is_pyg_graph(X):
            X, y, meta, edges, hyperedges = from_pyg(X, y, meta, edges, hyperedges)
        if isinstance(y, str) and not isinstance(X, MultimodalData):
            y, options = None, options | {"label": y}
        if isinstance(X, MultimodalData):
            vars(self).update(vars(X), notes=list(X.notes), reading=dict(X.reading))
        else:
            linked = any(map(by_name, (stored_links, edges, hyperedges)))
            given = []
            if not isinstance(X, Samples):
                settings = Options.parse(options)
                tables = object_tables(X, y if ids is None else None, settings)
                given = given_ids(tables)
                X = join_tables(tables, settings, linked)
                y = None if ids is None else y
            vars(self).update(vars(X), links={})
            self.index = None if self.ids is None else as_given(self.ids, given)
            check_rows(self.modalities, self.ids, allow_empty=linked)
            check_modalities(self.modalities, self.ids)
        if ids is not None:
            self._name_rows(ids)
        if y is not None:
            self._set_labels(y)
        if meta is not None:
            self.meta = self._line_up(pd.DataFrame(meta), "meta")
        samples = len(self) if self.ids is None else self.ids
        self.links = self.links | parse_links(samples, edges, hyperedges, stored_links)

    def _name_rows(self, ids: Any) -> None:
        if len(ids) != len(self):
            raise ValueError(f"there are {len(ids)} ids for {len(self)} samples")
        self.ids, self.index = text_ids(ids, "ids"), pd.Index(ids)
        self.links = {name: links.rename(self.ids) for name, links in self.links.items()}
        self._relabel(slice(None))

    def _set_labels(self, y: Any) -> None:
        if isinstance(y, str):
            if self.y is None or y not in pd.DataFrame(self.y):
                raise ValueError(f"the data has no labels called {y!r}: pass label={y!r} when it is read")
            y = pd.DataFrame(self.y)[y]
        if self.ids is not None and self._has_own_ids(y):
            listed = text_ids(y.index, "y")
            check_overlap({"y": listed, "X": self.ids}, strict=True)
            if self.ids.isin(listed).all():
                vars(self).update(vars(self[self.ids.get_indexer(listed[listed.isin(self.ids)])]))
        self.y = self.per_row(y, "y")

    def per_row(self, values: Any, name: str) -> Any:
        """Line up values with the samples: by id if both have ids, and otherwise by position."""
        return self._line_up(as_targets(values), name)

    def _line_up(self, table: Any, name: str) -> Any:
        if self._has_own_ids(table):
            return table.set_axis(text_ids(table.index, name)).reindex(self.ids)
        if len(table) != len(self):
            raise ValueError(f"{name} has {len(table)} rows, but there are {len(self)} samples")
        return table.set_axis(self._index)

    def _has_own_ids(self, table: Any) -> bool:
        """Whether a table must be joined to the samples, and not taken by position."""
        if self.ids is None or not isinstance(table, PANDAS):
            return False
        index = table.index
        if is_default_index(index) or index.equals(self.ids):
            return False
        # Cross-validation leaves row numbers in the index of a y that never had ids.
        numbered = len(index) == len(self) and pd.api.types.is_integer_dtype(index)
        return not numbered or bool(index.astype(str).isin(self.ids).all())

    def fingerprints(self) -> np.ndarray:
        """A uint64 hash of each sample's values as float32: the same in any batch, dense or sparse."""
        return fingerprints(self.modalities)

    def _relabel(self, rows: Any) -> None:
        self.y = None if self.y is None else self.y.iloc[rows].set_axis(self._index)
        self.meta = self.meta.iloc[rows].set_axis(self._index)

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
        if isinstance(rows, tuple):  # scikit-learn writes X[rows, ...] and X[rows, :]
            rows = rows[0]
        rows = np.atleast_1d(np.arange(len(self))[rows])
        subset = self.with_modalities({name: modality[rows] for name, modality in self.modalities.items()})
        subset.ids = None if self.ids is None else self.ids[rows]
        subset.index = None if self.index is None else self.index[rows]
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
