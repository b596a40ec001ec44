"""Find the samples that are not independent, and so must be hidden together."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hgmf.data.fingerprints import fingerprints
from hgmf.data.multimodal_data import MultimodalData
from hypergraph.samples.modality import Modality

_CHANCE = 0.01  # twins that a row may expect by chance, and still count as copied
_MODALITY_CHANCE = 1e-10  # the same in one modality, whose columns may be far from independent
_COMMON_SHARE, _COMMON_COUNT = 0.1, 10  # a row past both is a usual value, not one sample's copy
_COMMON_RATIO = 5  # unless most rows have nearly as many copies
_COLUMNS_WEIGHED = 64
_ASSAY_COLUMNS = 25  # a narrower modality is often one reading, summarised in several ways


def find_groups(data: MultimodalData, groups: Any = None) -> tuple[np.ndarray | None, list[str]]:
    """Merge the given groups, the data's own, and rows that are copies, in whole or in one modality.

    Args:
        data: The samples.
        groups: A key per row, or a Series indexed by id. A sample with no key stands alone.

    Returns:
        Each row's group, from 0 in order of appearance, or None if every row stands alone; and notes.

    Example:
        >>> find_groups(MultimodalData({"a": [1.0, 2.0, 3.0]}), ["p", "q", "p"])[0].tolist()
        [0, 1, 0]
    """
    keys = [] if groups is None else [data.per_row(groups, "groups")]
    keys += [data.meta["group"]] if "group" in data.meta else []
    partitions = [pd.factorize(key)[0] for key in keys]
    hashes = {name: fingerprints({name: modality}) for name, modality in data.modalities.items()}
    rows = np.sum(list(hashes.values()), 0)
    worded = any(modality.kind == "text" for modality in data.modalities.values())  # A few texts are codes.
    usual = 0 if worded else np.median(np.bincount(pd.factorize(rows)[0]))
    common = max(_COMMON_COUNT, _COMMON_SHARE * len(data), _COMMON_RATIO * usual)
    copies = _find_copies(rows, data.modalities.values(), common, _CHANCE)
    codes, notes = _merge([*partitions, copies]), []
    names: list[str] = []
    if count := (copies >= 0).sum():
        notes.append(f"{count:,} samples have an exact copy; copies are held out together")
    for name, modality in data.modalities.items():
        assay = modality.kind == "vector" and modality.values.shape[1] >= _ASSAY_COLUMNS
        if not (assay or modality.kind == "image"):
            continue
        shared = _find_copies(hashes[name], [modality], _COMMON_COUNT, _MODALITY_CHANCE)
        merged = _merge([codes, shared]) if (shared >= 0).any() else codes
        # In a crossed design, such as drugs by cell lines, shared modalities would chain all rows together.
        if merged.max() < codes.max() and np.bincount(merged).max() <= max(common, np.bincount(codes).max()):
            codes, names = merged, [*names, repr(name)]
    if names:
        notes.append(f"samples with the very same {' or '.join(names)} are held out together")
    return (codes if codes.max() + 1 < len(data) else None), notes


def _merge(partitions: list[np.ndarray]) -> np.ndarray:
    """Connected components, where rows are linked by sharing a code other than -1."""
    size = len(partitions[0])
    rows = np.concatenate([np.flatnonzero(codes >= 0) for codes in partitions])
    hubs = np.concatenate([codes[codes >= 0] + size * i for i, codes in enumerate(partitions, 1)])
    nodes = size * (len(partitions) + 1)
    links = sparse.coo_matrix((np.ones(len(rows), dtype=bool), (rows, hubs)), shape=(nodes, nodes))
    return pd.factorize(connected_components(links, directed=False)[1][:size])[0]


def _find_copies(
    hashes: np.ndarray, modalities: Iterable[Modality], most: float, chance: float
) -> np.ndarray:
    """A code shared by up to ``most`` equal rows; -1 where a row is unique, or equal perhaps by chance."""
    codes = pd.factorize(hashes)[0]
    counts = np.bincount(codes)[codes]
    repeated = (counts > 1) & (counts <= most)
    if repeated.any():
        surprise = np.zeros(len(codes))
        for modality in modalities:
            if modality.present[repeated].any():
                surprise[modality.present] += _surprise(modality)
        repeated &= surprise > np.log(len(codes) / chance)
    return np.where(repeated, codes, -1)


def _surprise(modality: Modality) -> np.ndarray | float:
    """-log of the chance of each present row's values, were the columns independent."""
    values, rows = modality.values, modality.index[modality.present]
    if isinstance(values, list):
        return np.inf
    if sparse.issparse(values):
        cells = modality.take().tocoo()
        return np.bincount(cells.row, _rarity(cells.col, len(rows)), minlength=len(rows))
    cells = values.iloc if isinstance(values, pd.DataFrame) else values
    surprise = np.zeros(len(rows))
    for column in np.unique(np.linspace(0, values.shape[1] - 1, _COLUMNS_WEIGHED).astype(int)):
        surprise += _rarity(cells[rows, column], len(rows))
    return surprise * max(1, values.shape[1] / _COLUMNS_WEIGHED)


def _rarity(values: Any, total: int) -> np.ndarray:
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    return np.log(total / np.bincount(codes))[codes]
