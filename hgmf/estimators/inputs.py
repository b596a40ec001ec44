"""What every estimator remembers of its input, in scikit-learn's terms."""

import dataclasses
from collections.abc import Hashable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.validation import check_array, check_is_fitted

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.schema import Schema
from hypergraph.samples.alignment import is_one_matrix


class MultimodalEstimator(TransformerMixin, BaseEstimator):
    """An estimator of multimodal samples. A subclass has ``graph_``, ``embedding_`` and ``transform``.

    Attributes:
        schema_: Each modality's kind, columns and width.
    """

    schema_: Schema
    graph_: Any
    embedding_: Any

    @property
    def n_features_in_(self) -> int:
        """The number of columns over all modalities. An image or a text counts as one."""
        return sum(entry["width"] or 1 for entry in self.schema_.values())

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of those columns, if all have one. With several modalities, ``modality__column``."""
        names = []
        for modality, entry in self.schema_.items():
            if not entry["columns"]:
                raise AttributeError(f"there is no feature_names_in_, as {modality!r} had no column names")
            prefix = f"{modality}__" * (len(self.schema_) > 1)
            names += [f"{prefix}{column}" for column in entry["columns"]]
        return np.array(names, dtype=object)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the embedding's columns."""
        check_is_fitted(self)
        return embedding_names(self.embedding_.shape[1])

    def match(self, X: Any, *, edges: Any = None, hyperedges: Any = None) -> MultimodalData:
        """Returns ``X`` with its modalities and columns in the order of training, matched by name."""
        self._check_matrix(X)
        stored = None if self.graph_ is None else self.graph_.links
        links = {"edges": edges, "hyperedges": hyperedges, "stored_links": stored or None}
        return MultimodalData(X, schema=self.schema_, **links).match(self.schema_)

    def _check_matrix(self, X: Any) -> None:
        """A bare matrix has no names, so it must be as the one modality was in training."""
        check_is_fitted(self)
        (_, entry), *others = self.schema_.items()
        if others and is_one_matrix(X):
            raise ValueError(f"X is one matrix, but the model has {len(others) + 1} modalities: give a dict")
        check_bare_array(X)
        if (
            isinstance(X, np.ndarray)
            and X.ndim == 2
            and entry["kind"] == "vector"
            and X.shape[1] != entry["width"]
        ):
            expected = f"{type(self).__name__} is expecting {entry['width']} features as input"
            raise ValueError(f"X has {X.shape[1]} features, but {expected}")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "schema_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = dataclasses.replace(tags.input_tags, allow_nan=True, sparse=True, dict=True)
        tags.transformer_tags = TransformerTags(preserves_dtype=["float32"])
        return tags


def check_bare_array(X: Any) -> None:
    """Holds an array that is all of ``X`` to scikit-learn's rules, except that it may have NaN or text."""
    if not isinstance(X, np.ndarray) or X.ndim > 2:
        return
    if X.dtype.kind in "biufc":
        check_array(X, dtype=None, ensure_all_finite=False)
    elif X.ndim == 2 and not all(isinstance(cell, Hashable) for cell in X.flat):
        raise TypeError("each cell of the argument must be a string or a number, if X is one matrix")


def embedding_names(width: int) -> np.ndarray:
    """The columns of an embedding's frame."""
    return np.array([f"embedding_{column}" for column in range(width)], dtype=object)
