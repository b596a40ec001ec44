"""Read NumPy archives of several modalities, and single dense or sparse matrices."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import io, sparse

from hgmf.data.errors import blame, decoding
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.options import Options
from hgmf.data.readers.roles import as_meta, find_meta
from hgmf.data.readers.variables import label_variables, targets, wanted
from hgmf.data.schema import name_some
from hypergraph.samples.conversion import to_modality
from hypergraph.samples.modality import Modality

MATRIX_SUFFIXES = (".npy", ".npz", ".mtx")


def read_matrix(name: str, path: Path) -> Modality:
    """Read one modality from .npy (mapped, not loaded), SciPy's sparse .npz, or Matrix Market."""
    with blame(path):
        if path.suffix.lower() == ".npy":
            with decoding("a NumPy array"):
                matrix = np.load(path, mmap_mode="r")
        else:
            with decoding("a sparse matrix"):
                matrix = sparse.load_npz(path) if path.suffix.lower() == ".npz" else io.mmread(path)
        return to_modality(name, matrix)


def is_archive(path: Path) -> bool:
    """Whether ``path`` is an .npz of named arrays, and not a sparse matrix."""
    if path.suffix.lower() != ".npz":
        return False
    with (
        blame(path),
        decoding("a NumPy archive"),
        path.open("rb") as file,
        np.lib.npyio.NpzFile(file) as arrays,
    ):
        return "format" not in arrays.files or "shape" not in arrays.files


def read_npz(path: Path, options: Options) -> MultimodalData:
    """Read the ``x_<modality>`` arrays, or else all of two or more dimensions, and what describes them."""
    with decoding("a NumPy archive without pickled objects"), np.load(path) as archive:
        arrays = {
            key: value.astype(str) if value.dtype.kind == "S" else value for key, value in archive.items()
        }
    labels = label_variables(arrays, options)
    roles = find_meta(arrays, options)
    id_key = options.id or next((key for key in ("ids", "id") if key in arrays), None)
    keys = {key[2:]: key for key in arrays if key.startswith("x_")}
    keys = keys or {key: key for key, array in arrays.items() if array.ndim > 1 and key.lower() != "y"}
    keys |= {
        key: key for key in (*options.text, *(options.schema or ())) if key in arrays and key not in keys
    }
    keys = wanted({name: key for name, key in keys.items() if key not in labels}, options)
    ids = arrays.get(id_key) if id_key else None
    modalities = {
        name: _named_columns(name, arrays[key], arrays.get(f"features_{name}")) for name, key in keys.items()
    }
    y = targets(arrays, labels)
    if labels == ["y"] and "class_names" in arrays and y.ndim == 1:
        y = _decode(y, arrays["class_names"], "y")
    meta = {role: pd.Series(arrays[key], name=key) for role, key in roles.items()}
    for role, names in [("split", ["train", "validation", "test"]), ("domain", arrays.get("domain_names"))]:
        if role in meta and names is not None:
            meta[role] = _decode(meta[role], names, role)
    data = MultimodalData(modalities, y, ids, {role: as_meta(role, c) for role, c in meta.items()} or None)
    used = {*keys.values(), *labels, *roles.values(), id_key, "class_names", "domain_names"}
    if unused := [key for key in arrays if key not in used and not key.startswith("features_")]:
        data.notes.append(f"arrays not used: {name_some(unused)}")
    return data


def _named_columns(name: str, array: np.ndarray, features: np.ndarray | None) -> Modality:
    modality = to_modality(name, array)
    if features is None:
        return modality
    if len(features) != modality.width or len(set(features)) < len(features):
        raise ValueError(f"features_{name} must hold {modality.width} different names, one for each column")
    return replace(modality, columns=[str(feature) for feature in features])


def _decode(codes: Any, names: Any, what: str) -> pd.Series:
    """Replace the numbers 0, 1, ... by names. Values that are names already stay."""
    codes = pd.Series(codes)
    if not pd.api.types.is_numeric_dtype(codes):
        return codes
    decoded = codes.map(dict(enumerate(map(str, names))))
    if len(unknown := codes[decoded.isna() & codes.notna()].unique()):
        raise ValueError(f"{what} has {name_some(unknown)}, but its names are numbered 0 to {len(names) - 1}")
    return decoded
