"""Read matrices: NumPy's and SciPy's files, 10x folders, AnnData and MuData."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import io, sparse

from hgmf.data.checks import check_shapes
from hgmf.data.errors import blame, decoding
from hgmf.data.options import Options
from hgmf.data.readers.table_files import open_text, split_name
from hgmf.data.readers.variables import Found, Variables, label_variables, variable_tables
from hgmf.data.schema import name_some
from hgmf.data.tables.names import SPLIT_ORDER, made_unique
from hgmf.data.tables.objects import object_tables
from hgmf.data.tables.table import Holds, Table, rows_only
from hypergraph.extras import require
from hypergraph.samples.conversion import to_modality

LINK_NAME = re.compile(r"(edges|hyperedges)(?:[_.-](.+))?", re.I)


def read_matrix(path: Path, name: str, holds: Holds, options: Options) -> list[Table]:
    """Read .npy (mapped, not loaded), Matrix Market, or an .npz: a sparse matrix, or named arrays."""
    suffix = split_name(path)[1]
    with decoding("a matrix, or a NumPy archive without pickled objects"):
        matrix = io.mmread(path) if suffix == ".mtx" else np.load(path, mmap_mode="r")
        if isinstance(matrix, np.lib.npyio.NpzFile):
            with matrix as archive:
                matrix = sparse.load_npz(path) if {"format", "shape"} <= set(archive) else dict(archive)
    if isinstance(matrix, dict):
        return _archive_tables(path, name, matrix, options)
    if holds not in ("modality", "modalities"):
        cells = matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)
        frame = pd.DataFrame(cells.T if holds != "labels" and len(cells) == 2 else cells)
        return [Table(name, path.name, frame, options, holds, {}, list(frame), path.parent, header=False)]
    if companions := tenx_files(path):
        return [_tenx_table(path, name, matrix, companions, options)]
    check_shapes(name, matrix)
    modality = to_modality(name, matrix.T if options.samples_in_columns else matrix)
    return [
        Table(name, path.name, rows_only(len(modality)), options, arrays={name: modality}, folder=path.parent)
    ]


def tenx_files(path: Path) -> list[Path]:
    """Return the files of barcodes and features beside a 10x matrix, or none if it is no such matrix."""
    stem, suffix = split_name(path)
    if suffix != ".mtx" or not stem.endswith("matrix"):
        return []
    beside = {split_name(file)[0]: file for file in path.parent.iterdir() if split_name(file)[1] == ".tsv"}
    barcodes, features, genes = (beside.get(stem[:-6] + word) for word in ("barcodes", "features", "genes"))
    features = features or genes
    return [barcodes, features] if barcodes and features else []


def _tenx_table(path: Path, name: str, matrix: Any, companions: list[Path], options: Options) -> Table:
    """Cells are columns. Each kind of feature, such as Antibody Capture, is a modality."""
    barcodes, features = (_read_list(file, options) for file in companions)
    if matrix.shape != (len(features), len(barcodes)):
        raise ValueError(f"it is {matrix.shape}, for {len(features)} features and {len(barcodes)} barcodes")
    cells, symbols = sparse.csr_matrix(matrix.T), features[min(1, features.shape[1] - 1)]
    kinds = (
        features[2] if features.shape[1] > 2 and features[2].nunique() > 1 else np.full(len(features), name)
    )
    arrays = {
        str(kind): to_modality(str(kind), cells[:, own.index], columns=made_unique(own))
        for kind, own in symbols.groupby(kinds, sort=False)
    }
    frame = pd.DataFrame({"barcode": barcodes[0]})
    return Table(name, path.name, frame, options, "annotations", arrays, folder=path.parent)


def _read_list(path: Path, options: Options) -> pd.DataFrame:
    with blame(path), open_text(path, options.encoding) as file:
        return pd.read_csv(file, sep="\t", header=None, dtype=str, keep_default_na=False)


def read_annotated(path: Path, name: str, holds: Holds, options: Options) -> list[Table]:
    """Read an .h5ad or .h5mu file."""
    several = path.suffix.lower() == ".h5mu"
    with warnings.catch_warnings(action="ignore"):  # of their own future, and of repeated names
        library = require("mudata" if several else "anndata", extra="files")
        with decoding("an AnnData or MuData file"):
            container = library.read_h5mu(path) if several else {name: library.read_h5ad(path)}
    tables = object_tables(container, None, options)
    for table in tables:
        table.source, table.folder = f"{path.name} ({table.source})" if several else path.name, path.parent
    return tables


def _archive_tables(path: Path, name: str, arrays: Variables, options: Options) -> list[Table]:
    arrays = {key: value.astype(str) if value.dtype.kind == "S" else value for key, value in arrays.items()}
    links = {key: match for key in arrays if (match := LINK_NAME.fullmatch(key))}
    indexes = {key: arrays.pop(key) for key in links}
    for key, names in [("split", SPLIT_ORDER), ("domain", arrays.pop("domain_names", None))]:
        from_one = key == "split" and set(np.ravel(arrays.get(key, ()))) in ({1, 2}, {1, 2, 3})
        if key in arrays and names is not None and not from_one:
            arrays[key] = _decode(arrays[key], names, key)
    tables = variable_tables(
        path, name, arrays, options, lambda variables: _find(variables, options), first_row=0
    )
    ids = arrays.get(options.id or "ids", arrays.get("id"))
    for key, index in indexes.items():
        kind: Any = links[key][1].lower()
        frame = pd.DataFrame(index.T if len(index) == 2 else index)
        if ids is not None and index.dtype.kind in "iu":
            frame = frame.apply(lambda ends: ids[ends] if kind == "edges" or ends.name == 0 else ends)  # noqa: B023
        tables.append(Table(links[key][2] or kind, f"{path.name} ({key})", frame, options, kind))
    return tables


def _find(arrays: Variables, options: Options) -> Found:
    """The modalities are the ``x_<name>`` arrays, or else all of two or more dimensions."""
    labels = {key: arrays[key] for key in label_variables(arrays, options)}
    if list(labels) == ["y"] and "class_names" in arrays and labels["y"].ndim == 1:
        labels["y"] = _decode(labels["y"], arrays["class_names"], "y")
    keys = {key[2:]: key for key in arrays if key.startswith("x_")}
    keys = keys or {key: key for key, array in arrays.items() if array.ndim > 1 and key.lower() != "y"}
    keys |= {
        key: key for key in (*options.text, *(options.schema or ())) if key in arrays and key not in keys
    }
    keys = {name: key for name, key in keys.items() if key not in labels}
    turned = {key for key in keys.values() if options.samples_in_columns and arrays[key].ndim == 2}
    modalities = {
        name: to_modality(name, arrays[k].T if k in turned else arrays[k]) for name, k in keys.items()
    }
    for name, modality in modalities.items():
        if (features := arrays.get(f"features_{name}")) is not None:
            if len(features) != modality.width:
                raise ValueError(f"features_{name} must hold {modality.width} names, one for each column")
            modalities[name] = replace(modality, columns=made_unique(features))
    return modalities, labels, [*keys.values(), "class_names", *(f"features_{name}" for name in keys)]


def _decode(codes: np.ndarray, names: Any, what: str) -> np.ndarray:
    """Replace the numbers 0, 1, ... by names. Values that are names already stay."""
    if codes.dtype.kind not in "iuf":
        return codes
    decoded = pd.Series(codes).map(dict(enumerate(map(str, names))))
    if len(unknown := np.unique(codes[decoded.isna() & ~np.isnan(codes)])):
        raise ValueError(f"{what} has {name_some(unknown)}, but its names are numbered 0 to {len(names) - 1}")
    return decoded.to_numpy(dtype=object)
