"""Read MATLAB files in the conventions of multi-view learning."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse

from hgmf.data.errors import decoding
from hgmf.data.options import Options
from hgmf.data.readers.variables import Found, Variables, label_variables, variable_tables
from hgmf.data.schema import name_some
from hgmf.data.tables.names import find_column
from hgmf.data.tables.table import Holds, Table
from hypergraph.extras import require
from hypergraph.samples.conversion import to_modality
from hypergraph.samples.modality import Modality

_VIEW_CELLS = ("x", "data", "fea", "views", "features")
_VIEW_NAMES = ("viewnames", "viewmeaning", "feas", "modalities")
_PRESENCE = ("index", "mask", "presence", "present", "observed")


def read_matlab(path: Path, name: str, holds: Holds, options: Options) -> list[Table]:
    """Read a cell array of views, or one matrix per view, with labels and a record of which are present."""
    notes: list[str] = []
    tables = variable_tables(
        path, name, _load(path), options, lambda found: _find(found, options, notes), first_row=1
    )
    for note in notes:
        tables[0].note(note)
    return tables


def _find(variables: Variables, options: Options, notes: list[str]) -> Found:
    labels = {name: _label_array(variables[name]) for name in label_variables(variables, options)}
    presence = find_column(variables, _PRESENCE)
    y = next(iter(labels.values()), None)
    views, used = _find_views({k: v for k, v in variables.items() if k not in (*labels, presence)})
    listed = _present_rows(variables.get(presence or ""), len(views))
    counts = (
        [None if y is None else len(y)] * len(views) if listed is None else [len(rows) for rows in listed]
    )
    in_columns = _orientations(views, None if y is None else len(y), counts, options)
    matrices = {name: view.T if turn else view for (name, view), turn in zip(views.items(), in_columns)}
    if listed is None:
        modalities = {name: to_modality(name, matrix) for name, matrix in matrices.items()}
    else:
        sizes = [matrix.shape[0] for matrix in matrices.values()] + [
            rows.max(initial=0) + 1 for rows in listed
        ]
        total = max(sizes) if y is None else len(y)
        modalities = {name: _place(name, m, rows, total) for (name, m), rows in zip(matrices.items(), listed)}
    notes += ["samples are in columns"] * any(in_columns)
    return modalities, labels, [*used, presence or ""]


def _load(path: Path) -> dict[str, Any]:
    """Return the variables, with cell arrays as lists and character arrays as strings."""
    with decoding("a MATLAB file"):
        if io.matlab.matfile_version(str(path))[0] < 2:
            return {
                name: _from_scipy(v) for name, v in io.loadmat(str(path)).items() if not name.startswith("__")
            }
    h5py = require("h5py", extra="files")
    with decoding("a MATLAB 7.3 file"), h5py.File(path) as file:
        return {name: _from_hdf5(node) for name, node in file.items() if not name.startswith("#")}


def _from_scipy(value: Any) -> Any:
    if value.dtype == object:
        return [_from_scipy(item) for item in value.ravel()]
    if value.dtype.kind == "U":
        words = [word.strip() for word in value.ravel()]
        return words if len(words) > 1 else "".join(words)
    return value if value.dtype.kind in "biufc" else None


def _from_hdf5(node: Any) -> Any:
    kind = node.attrs.get("MATLAB_class")
    if "MATLAB_sparse" in node.attrs:
        shape = (int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1)
        if "data" not in node:  # MATLAB stores no entries for a matrix of zeros
            return sparse.csc_matrix(shape)
        return sparse.csc_matrix((node["data"][()], node["ir"][()], node["jc"][()]), shape=shape)
    if not hasattr(node, "shape") or "MATLAB_object_decode" in node.attrs:
        return None
    array = np.empty((0, 0)) if node.attrs.get("MATLAB_empty") else node[()].T
    if kind == b"cell":
        return [_from_hdf5(node.file[reference]) for reference in array.ravel()]
    if kind != b"char":
        return array
    return _from_scipy(np.array(["".join(map(chr, row)) for row in array.astype(int).tolist()], dtype=str))


def _is_matrix(value: Any) -> bool:
    return getattr(value, "ndim", 0) == 2


def _label_array(value: Any) -> np.ndarray:
    if isinstance(value, list) and value and all(np.size(item) > 1 for item in value):  # one copy per view
        if not all(np.array_equal(np.ravel(item), np.ravel(value[0])) for item in value):
            raise ValueError("the views have different labels, so their samples are not aligned")
        value = value[0]
    if isinstance(value, str):  # a character per sample
        value = list(value)
    if not (isinstance(value, list) or _is_matrix(value)):
        raise ValueError("the labels must be numbers, characters or a cell array of strings")
    labels = np.atleast_1d(np.squeeze(value.toarray() if sparse.issparse(value) else np.asarray(value)))
    labels = labels.T if labels.shape[0] < labels.shape[-1] else labels
    return labels.astype(np.int64) if labels.dtype.kind in "uf" and (labels % 1 == 0).all() else labels


def _find_views(variables: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    cells = [k for k, v in variables.items() if isinstance(v, list) and v and all(map(_is_matrix, v))]
    cell = find_column(cells, _VIEW_CELLS) or (cells[0] if len(cells) == 1 else None)
    if cell is None:
        views = {k: v for k, v in variables.items() if _is_matrix(v) and min(v.shape) > 1}
        if cells or not views:
            raise ValueError(
                f"cannot tell which of {name_some(variables)} holds the views; name the cell array X"
            )
        return views, list(views)
    key = find_column(variables, _VIEW_NAMES) or ""
    names = variables.get(key)
    if isinstance(names, list) and len({name for name in names if isinstance(name, str)}) == len(
        variables[cell]
    ):
        return dict(zip(names, variables[cell])), [cell, key]
    return {f"view{i}": view for i, view in enumerate(variables[cell])}, [cell]


def _present_rows(value: Any, views: int) -> list[np.ndarray] | None:
    """Turn a cell of 1-based row numbers, or a 0/1 matrix of samples by views, into each view's rows."""
    if value is None:
        return None
    if isinstance(value, list) and len(value) == views and all(map(_is_matrix, value)):
        return [np.ravel(rows).astype(np.int64) - 1 for rows in value]
    if isinstance(value, np.ndarray) and views in value.shape and np.isin(value, (0, 1)).all():
        return [np.flatnonzero(column) for column in (value.T if value.shape[1] == views else value)]
    raise ValueError("the presence index must be a cell of row numbers per view, or a 0/1 matrix")


def _orientations(views: dict[str, Any], total: int | None, counts: list, options: Options) -> list[bool]:
    """Say for each view whether its samples are in columns. Square views follow the others."""
    if options.samples_in_columns is not None:
        return [options.samples_in_columns] * len(views)
    shared = set.intersection(*(set(view.shape) for view in views.values()))
    if total is None and len(shared) == 1:
        total = shared.pop()
    answers: list[bool | None] = []
    for (name, view), count in zip(views.items(), counts):
        fits = (
            [size == total for size in view.shape]
            if total in view.shape
            else [s == count for s in view.shape]
        )
        width = (options.schema or {}).get(name, {}).get("width")
        if not any(fits) and width in view.shape:
            fits = [size == width for size in reversed(view.shape)]
        if not any(fits) and total is not None:
            raise ValueError(
                f"view {name!r} is {view.shape[0]} x {view.shape[1]}, but there are {total} samples"
            )
        answers.append(None if fits[0] == fits[1] else fits[1])
    clear = set(answers) - {None}
    if None in answers and len(clear) != 1:
        raise ValueError("cannot tell whether samples are rows or columns; set samples_in_columns")
    return [True in clear if answer is None else answer for answer in answers]


def _place(name: str, matrix: Any, rows: np.ndarray, total: int) -> Modality:
    """Keep the listed samples of a view, which holds either all samples or only those."""
    if len(rows) and (rows.min() < 0 or rows.max() >= total or len(np.unique(rows)) < len(rows)):
        raise ValueError(f"the presence index of view {name!r} must hold distinct numbers from 1 to {total}")
    if matrix.shape[0] not in (total, len(rows)):
        raise ValueError(f"view {name!r} has {matrix.shape[0]} samples, but its index lists {len(rows)}")
    matrix = sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix
    modality = to_modality(name, matrix[rows] if matrix.shape[0] == total else matrix)
    index = np.full(total, -1)
    index[rows] = modality.index
    return replace(modality, index=index)
