"""A graph's modalities in search space, and the same map for new rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from hypergraph.samples.alignment import align
from hypergraph.samples.modality import Modality
from hypergraph.search.search_space import SearchSpace


@dataclass
class Features:
    """The stored nodes' vectors, and what is needed to bring new rows into the same space.

    Attributes:
        modalities: Dense float32 vectors, one entry per modality.
        schema: The input's ``width`` and ``columns``, by modality name.
        spaces: The fitted maps by modality name; empty if the input came in search space.
    """

    modalities: list[Modality]
    schema: dict[str, dict[str, Any]]
    spaces: dict[str, SearchSpace]

    @classmethod
    def fit(cls, given: dict[str, Modality], scale: bool) -> Self:
        """Stores aligned modalities, fitting a search space for each if ``scale`` is set."""
        features = cls([], {}, {})
        for name, modality in given.items():
            values = None
            features.schema[name] = {"width": None, "columns": modality.columns}
            if modality.present.any():
                values = _vectors(name, modality)
                features.schema[name]["width"] = values.shape[1]
                if scale:
                    features.spaces[name] = SearchSpace.fit(values)
            features.modalities.append(features._project(name, values, modality.present))
        return features

    def transform(self, X: Any) -> list[Modality]:
        """Maps new rows, matching modalities and columns by name. A modality not given is absent."""
        given, _ = align(X, allow_empty=True)
        if unknown := [name for name in given if name not in self.schema]:
            raise ValueError(f"unknown modalities {unknown}: the graph has {list(self.schema)}")
        absent = np.zeros(len(next(iter(given.values()))), dtype=bool)
        return [
            self._project(name, self._matched(name, given[name]), given[name].present)
            if name in given and given[name].present.any() and entry["width"]
            else self._project(name, None, absent)
            for name, entry in self.schema.items()
        ]

    def _matched(self, name: str, modality: Modality) -> Any:
        values = _vectors(name, modality)
        width, columns = self.schema[name]["width"], self.schema[name]["columns"]
        if columns and modality.columns and columns != modality.columns:
            if different := sorted(set(columns) ^ set(modality.columns)):
                raise ValueError(f"modality {name!r} has missing or unknown columns: {different[:5]}")
            place = {column: position for position, column in enumerate(modality.columns)}
            values = values[:, [place[column] for column in columns]]
        if values.shape[1] != width:
            raise ValueError(f"modality {name!r} has {values.shape[1]} columns, but the graph's has {width}")
        return values

    def _project(self, name: str, values: Any, present: np.ndarray) -> Modality:
        if values is None:
            values = np.empty((0, 1), dtype=np.float32)
        elif self.spaces:
            values = self.spaces[name].transform(values)
        elif sp.issparse(values) or not np.isfinite([values.min(), values.max()]).all():
            raise ValueError(f"modality {name!r} is sparse or has scattered NaN, which needs scale=True")
        return _compact(np.asarray(values, dtype=np.float32), present)

    def state(self) -> dict[str, Any]:
        """Returns a tree for :func:`hypergraph.files.storage.write`."""
        return {
            "modalities": [(modality.values, modality.present) for modality in self.modalities],
            "schema": self.schema,
            "spaces": {name: space.state() for name, space in self.spaces.items()},
        }

    @classmethod
    def from_state(cls, tree: dict[str, Any]) -> Self:
        """Restores what :meth:`state` returned."""
        spaces = {name: SearchSpace.from_state(space) for name, space in tree["spaces"].items()}
        return cls([_compact(*modality) for modality in tree["modalities"]], tree["schema"], spaces)


def _compact(values: np.ndarray, present: np.ndarray) -> Modality:
    return Modality("vector", values, np.where(present, present.cumsum() - 1, -1), None)


def _vectors(name: str, modality: Modality) -> Any:
    if modality.kind != "vector":
        raise ValueError(
            f"modality {name!r} is of kind {modality.kind!r}, but a graph needs numeric vectors: "
            "encode it first, or fit an hgmf model and use its graph_"
        )
    return modality.take()
