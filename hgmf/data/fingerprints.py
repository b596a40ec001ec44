"""A 64-bit hash of each sample's values."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from xxhash import xxh3_64_intdigest

from hypergraph.samples.modality import Modality

_CHUNK_CELLS = 1 << 16


def fingerprints(modalities: Mapping[str, Modality]) -> np.ndarray:
    """Hash each sample, whatever its batch, its storage and the order of the modalities."""
    total = np.zeros(len(next(iter(modalities.values()))), dtype=np.uint64)
    for name, modality in modalities.items():
        present = modality.present
        if present.any():
            total[present] += _mix(_hash_rows(modality) ^ np.uint64(_hash_item(name)))
    return total


def _hash_rows(modality: Modality) -> np.ndarray:
    """Tabular rows hash to sum_j cell_j * key_j (mod 2^64), to which zeros add nothing."""
    values, rows = modality.values, modality.index[modality.present]
    if isinstance(values, list):
        return np.array([_hash_item(values[row]) for row in rows], dtype=np.uint64)
    if sparse.issparse(values):
        matrix = modality.take()
        running = np.cumsum(_bits(matrix.data) * _keys(matrix.indices))
        return np.diff(np.append(np.uint64(0), running)[matrix.indptr])
    keys = _keys(np.arange(values.shape[1]))
    if isinstance(values, pd.DataFrame):
        terms = (_hash_column(column)[rows] * key for key, (_, column) in zip(keys, values.items()))
        return sum(terms, np.zeros(len(rows), dtype=np.uint64))
    step = max(1, _CHUNK_CELLS // len(keys))
    return np.concatenate([_bits(values[rows[i : i + step]]) @ keys for i in range(0, len(rows), step)])


def _hash_column(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = [_hash_item(str(category)) for category in column.cat.categories]
        return np.array([*categories, 0], dtype=np.uint64)[column.cat.codes]
    if column.dtype.kind == "M":
        return _mix(column.to_numpy("datetime64[us]").view(np.uint64))
    return _bits(column.to_numpy())


def _hash_item(item: str | Path | np.ndarray) -> int:
    if isinstance(item, str):
        return xxh3_64_intdigest(item.encode(errors="surrogatepass"))
    if isinstance(item, Path):
        return xxh3_64_intdigest(item.read_bytes())
    return xxh3_64_intdigest((_bits(item) if item.dtype.kind == "f" else item).tobytes())


def _bits(values: Any) -> np.ndarray:
    """The bits of float32 values, with one zero and one NaN."""
    with np.errstate(over="ignore"):
        floats = np.asarray(values, dtype=np.float32) + np.float32(0)
    floats[np.isnan(floats)] = np.nan
    bits = floats.view(np.uint32)
    return (bits ^ (bits >> 16)).astype(np.uint64)  # round numbers end in zeros, which a product would keep


def _keys(columns: np.ndarray) -> np.ndarray:
    return _mix(columns.astype(np.uint64) + np.uint64(1)) | np.uint64(1)


def _mix(words: np.ndarray) -> np.ndarray:
    """The output function of SplitMix64."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))
