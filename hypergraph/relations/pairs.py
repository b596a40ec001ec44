"""The forms in which people hold links, brought to one list of weighted pairs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp


class Pairs(NamedTuple):
    """Links, one entry each.

    Attributes:
        first: The sample at one end.
        second: The sample at the other end, or the hyperedge.
        weight: The weights, if there are any.
        named: Whether numbers are ids where the data has ids, as in a frame, and not row numbers.
        shape: The shape of the matrix that held the links, if one did.
        closed: Whether the rows are those of one whole graph, and never numbered on from stored ones.
    """

    first: np.ndarray
    second: np.ndarray
    weight: Any = None
    named: bool = False
    shape: tuple[int, int] | None = None
    closed: bool = False


def to_pairs(value: Any) -> Pairs:
    """Reads any of the forms that :func:`hypergraph.relations.parse_links` lists."""
    if isinstance(value, Pairs):
        return value
    if _is_weighted(value):
        return to_pairs(value[0])._replace(weight=_array(value[1]))
    if hasattr(value, "to_sparse_coo") and "sparse" in str(value.layout):  # without importing torch
        entries = value.detach().cpu().to_sparse_coo().coalesce()
        value = sp.coo_array((entries.values().numpy(), tuple(entries.indices().numpy())), tuple(value.shape))
    if sp.issparse(value):
        matrix = sp.coo_array(value)
        return Pairs(matrix.row, matrix.col, matrix.data, shape=matrix.shape)
    if hasattr(value, "is_multigraph"):
        edges = list(value.edges(data="weight", default=1.0))
        value = pd.DataFrame(edges, columns=["source", "target", "weight"])
    elif isinstance(value, Mapping):
        memberships = [(member, name) for name, members in value.items() for member in members]
        value = pd.DataFrame(memberships, columns=["sample", "end"])
    elif isinstance(value, pd.Series):
        listed = value.explode().dropna().infer_objects()
        value = pd.DataFrame({"sample": listed.index, "end": listed.to_numpy()})
    return _from_frame(value) if isinstance(value, pd.DataFrame) else _from_array(value)


def _is_weighted(value: Any) -> bool:
    """Whether the value is ``(links, weights)``, and not ``(sources, targets)``."""
    return isinstance(value, tuple) and len(value) == 2 and np.ndim(value[0]) == 2


def _array(value: Any) -> np.ndarray:
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def _from_frame(frame: pd.DataFrame) -> Pairs:
    weight = frame.get("weight")
    ends = frame.drop(columns="weight", errors="ignore")
    if ends.shape[1] != 2:
        raise ValueError(f'a frame needs two columns and may have "weight", but it has {list(frame.columns)}')
    blank = ends.isna().any(axis=1).to_numpy()
    if blank.any():
        raise ValueError(f"row {blank.argmax()} of the frame lacks an id")
    return Pairs(ends.iloc[:, 0].to_numpy(), ends.iloc[:, 1].to_numpy(), weight, named=True)


def _from_array(value: Any) -> Pairs:
    if isinstance(value, list) and value and all(isinstance(link, tuple) for link in value):
        return _from_tuples(value)
    array = _array(value)
    if array.shape == (0,):
        array = np.empty((2, 0), dtype=int)
    if array.ndim != 2:
        raise ValueError(f"expected an index of shape [2, links] or a matrix, not shape {array.shape}")
    if _is_matrix(array):
        return to_pairs(sp.coo_array(array))
    if array.shape[1] == 2 and len(array) != 2:
        array = array.T
    if len(array) != 2:
        raise ValueError(f"expected an index of shape [2, links], not shape {array.shape}")
    return Pairs(array[0], array[1], named=array.dtype.kind in "OUS")


def _from_tuples(links: list[tuple]) -> Pairs:
    if any(len(link) != 2 for link in links):
        raise ValueError("a list must hold pairs; give weights as (pairs, weights), and members in a dict")
    return _from_array(np.array(links).T)


def _is_matrix(array: np.ndarray) -> bool:
    """Whether an array is no index. Two columns are pairs, unless they could only be two hyperedges."""
    if array.dtype.kind not in "iuf":
        return array.dtype == bool
    if len(array) > 2 and array.shape[1] == 2:
        return bool(array.max() <= 1) and len(array) > 4  # Two samples make only four pairs.
    return 2 not in array.shape
