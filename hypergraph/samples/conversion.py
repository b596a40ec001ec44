"""Turn the Python objects that users have into a :class:`Modality`."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hypergraph.extras import require
from hypergraph.samples.modality import Kind, Modality

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
_CHUNK_CELLS = 1 << 20


class _RowError(ValueError):
    """A fault in one row, raised where the modality's name and the row's id are not known."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = int(row)


def describe_row(row: int, ids: pd.Index | None) -> str:
    """Name a sample in a message."""
    return f"row {row}" if ids is None else f"row {row} (id {ids[row]!r})"


def to_modality(
    name: str, value: Any, ids: pd.Index | None = None, columns: list[str] | None = None
) -> Modality:
    """Infer the kind of ``value`` and find its absent rows. ``name`` and ``ids`` are for messages."""
    try:
        modality = _convert(value)
        return modality if columns is None else replace(modality, columns=columns)
    except _RowError as error:
        raise ValueError(f"modality {name!r}, {describe_row(error.row, ids)}: {error}") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"modality {name!r}: {error}") from error


def _convert(value: Any) -> Modality:
    if isinstance(value, Modality):
        return value
    if "sparse" in str(getattr(type(value), "layout", "") and value.layout):  # torch, without importing it
        cells = value.detach().cpu().to_sparse_coo().coalesce()
        value = sparse.coo_matrix(
            (cells.values().numpy(), tuple(cells.indices().numpy())), tuple(value.shape)
        )
    if sparse.issparse(value):
        return _from_sparse(value)
    if isinstance(value, pd.Series) and isinstance(value.dtype, pd.CategoricalDtype):
        return _from_frame(value.to_frame())
    if isinstance(value, pd.DataFrame):
        return _from_frame(value)
    if isinstance(value, list | tuple):
        return _from_items(list(value))
    array = np.asanyarray(value.detach().cpu() if hasattr(value, "detach") else value)
    if array.ndim not in (1, 2, 3, 4):
        raise ValueError(f"expected an array, frame or list with one entry per sample, got {value!r:.40}")
    if np.ma.isMaskedArray(array):
        array = np.ma.filled(array.astype(float), np.nan)
    if array.ndim > 2 or (array.ndim == 1 and array.dtype.kind in "OUS"):
        return _from_items(list(array))
    if array.dtype.kind in "OUS":
        return _from_frame(pd.DataFrame(array))
    return _from_matrix(array[:, None] if array.ndim == 1 else array)


def _index_of(present: np.ndarray) -> np.ndarray:
    return np.where(present, np.arange(len(present)), -1)


def _as_float(array: Any) -> Any:
    if array.dtype.kind not in "biuf":
        raise ValueError(f"values must be real numbers, got {array.dtype}")
    return array.astype(np.result_type(array.dtype, np.float32), copy=False)


def _from_matrix(array: np.ndarray) -> Modality:
    array = _as_float(np.asarray(array) if isinstance(array, np.matrix) else array)
    if array.shape[1] == 0:
        raise ValueError("it has no columns")
    present = np.ones(len(array), dtype=bool)
    step = max(1, _CHUNK_CELLS // array.shape[1])
    for start in range(0, len(array), step):
        chunk = array[start : start + step]
        if np.isinf(chunk).any():
            raise _RowError(start + np.isinf(chunk).any(axis=1).argmax(), "infinite value")
        suspects = np.flatnonzero(np.isnan(chunk[:, 0]))
        present[start + suspects] = ~np.isnan(chunk[suspects]).all(axis=1)
    return Modality("vector", array, _index_of(present))


def _from_sparse(matrix: Any) -> Modality:
    """A row is absent when all that it stores is NaN; a row that stores nothing is a valid row of zeros."""
    matrix = _as_float(sparse.csr_matrix(matrix))
    odd = np.flatnonzero(~np.isfinite(matrix.data))
    rows = np.searchsorted(matrix.indptr, odd, side="right") - 1
    infinite = np.isinf(matrix.data[odd])
    if infinite.any():
        raise _RowError(rows[infinite][0], "infinite value")
    gaps = np.bincount(rows, minlength=matrix.shape[0])
    return Modality("vector", matrix, _index_of((gaps == 0) | (gaps < np.diff(matrix.indptr))))


def _from_frame(frame: pd.DataFrame) -> Modality:
    columns = None if isinstance(frame.columns, pd.RangeIndex) else [str(name) for name in frame.columns]
    if frame.columns.has_duplicates:
        raise ValueError(f"column {frame.columns[frame.columns.duplicated()][0]!r} occurs twice")
    dtypes = set(frame.dtypes)
    if dtypes and all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        return replace(_from_sparse(frame.sparse.to_coo()), columns=columns)
    if all(map(pd.api.types.is_numeric_dtype, dtypes)):
        plain = all(isinstance(dtype, np.dtype) and dtype.kind != "b" for dtype in dtypes)
        array = frame.to_numpy() if plain else frame.to_numpy(dtype=float, na_value=np.nan)
        return replace(_from_matrix(array), columns=columns)
    table = pd.DataFrame({str(name): _table_column(column) for name, column in frame.items()})
    numbers = table.select_dtypes("number")
    if numbers.shape[1]:
        vector = _from_matrix(numbers.to_numpy())
        if numbers.shape == table.shape:
            return replace(vector, columns=columns)
    return Modality("table", table, _index_of(table.notna().any(axis=1).to_numpy()), list(table.columns))


def _table_column(column: pd.Series) -> Any:
    if column.dtype == object:
        column = column.convert_dtypes() if column.notna().any() else column.astype(float)
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    return pd.Categorical(as_text(column))


def as_text(values: pd.Series) -> np.ndarray:
    """Spell values as strings, whole floats as integers, and gaps as None."""
    codes, distinct = pd.factorize(values)
    distinct = distinct.tolist()
    words = [str(int(v)) if isinstance(v, float) and v.is_integer() else str(v) for v in distinct]
    return np.array([*words, None], dtype=object)[codes]


def _is_absent(item: Any) -> bool:
    if isinstance(item, str):
        return not item.strip()
    if isinstance(item, np.ndarray):
        return item.size == 0 or (item.dtype.kind == "f" and bool(np.isnan(item).all()))
    return item is None or item is pd.NA or (isinstance(item, Real) and item != item)


def _kind_of(item: Any) -> Kind:
    if isinstance(item, str):
        return "image" if item.lower().endswith(IMAGE_SUFFIXES) and "://" not in item else "text"
    if isinstance(item, Path) or hasattr(item, "getbands") or np.ndim(item) == 3:
        return "image"
    return "sequence" if np.ndim(item) == 2 else "vector"


def _from_items(items: list) -> Modality:
    items = [np.asarray(item, dtype=float) if isinstance(item, list | tuple) else item for item in items]
    rows = [row for row, item in enumerate(items) if not _is_absent(item)]
    index = np.full(len(items), -1)
    index[rows] = np.arange(len(rows))
    if not rows:
        return Modality("vector", np.empty((0, 0), dtype=np.float32), index)
    kinds = [_kind_of(items[row]) for row in rows]
    kind = kinds[0]
    if set(kinds) == {"image", "text"} and all(isinstance(items[row], str) for row in rows):
        kind = "image" if 2 * kinds.count("image") > len(kinds) else "text"
    elif len(set(kinds)) > 1:
        row, other = next((row, other) for row, other in zip(rows, kinds) if other != kind)
        raise _RowError(row, f"{other} data among {kind} data")
    values: list = []
    for row in rows:
        try:
            values.append(_ITEM_CONVERTERS[kind](items[row]))
        except (TypeError, ValueError) as error:
            raise _RowError(row, str(error)) from error
        if kind in ("vector", "sequence") and values[-1].shape[-1] != values[0].shape[-1]:
            raise _RowError(row, f"width {values[-1].shape[-1]}, where others have {values[0].shape[-1]}")
    return Modality(kind, np.stack(values) if kind == "vector" else values, index)


def _vector(item: Any) -> np.ndarray:
    array = _as_float(np.atleast_1d(np.asarray(item)))
    if np.isinf(array).any():
        raise ValueError("infinite value")
    return array


def _sequence(item: Any) -> np.ndarray:
    """Trailing steps that are all NaN are padding."""
    steps = _vector(item)
    length = np.flatnonzero(~np.isnan(steps).all(axis=1))[-1] + 1
    return steps[:length].astype(np.float32, copy=False)


def upright_pixels(image: Any) -> np.ndarray:
    """A Pillow image, turned as its EXIF says, at its own depth: ``[height, width, channels]``."""
    image = require("PIL.ImageOps", extra="images").exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip at 255.
        return np.array(image)[..., None]
    return np.array(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def _image(item: Any) -> Path | np.ndarray:
    """Pixels keep their depth and transparency, with the channels last."""
    if isinstance(item, str | Path):
        return Path(item)
    pixels = upright_pixels(item) if hasattr(item, "getbands") else np.asarray(item)
    if pixels.shape[2] not in (1, 3, 4):
        if pixels.shape[0] not in (1, 3, 4):
            raise ValueError(f"an image needs 1, 3 or 4 channels, got shape {pixels.shape}")
        pixels = pixels.transpose(1, 2, 0)
    if pixels.dtype.kind not in "biuf" or np.isinf(pixels).any():
        raise ValueError("pixel values must be finite real numbers")
    return pixels * np.uint8(255) if pixels.dtype == bool else pixels


_ITEM_CONVERTERS: dict[Kind, Callable[[Any], Any]] = {
    "vector": _vector,
    "sequence": _sequence,
    "image": _image,
    "text": str,
}
