"""Corrupt modalities, after the test protocol of QMF (Zhang et al., 2023)."""

import re
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

from hgmf.data.images import load_pixels
from hgmf.data.multimodal_data import MultimodalData
from hypergraph.samples.modality import Modality

NoiseKind = Literal["gaussian", "salt_and_pepper"]

BLANK = "_"
_SPECKLED_SHARE = 0.1
_PIXEL_DEVIATION = 10.0
_FEATURE_DEVIATION = 0.2


def corrupt(
    data: MultimodalData, cells: np.ndarray, kind: NoiseKind, level: float, random_state: Any = None
) -> MultimodalData:
    """Return a copy of ``data`` with noise in the chosen cells. What was absent or NaN stays so.

    Args:
        data: The samples.
        cells: Samples x modalities, True where noise is wanted. The protocol draws each with probability 0.5.
        kind: "gaussian" adds noise of deviation ``10 * level`` to pixels (0 to 255, the same in all
            channels), and of ``level / 5`` times the feature's own deviation to other numbers.
            "salt_and_pepper" strikes a cell with probability ``level / 100``, and sets a tenth of its pixels
            or numbers to the lowest or highest value. With either, each word of a text is blanked with
            probability ``level / 10``. Categories and the zeros of a sparse matrix are left alone.
        level: The severity. The protocol uses 0, 5 and 10.
        random_state: A seed or NumPy generator.

    Example:
        >>> data = MultimodalData({"note": ["dry cough", "high fever"]})
        >>> corrupt(data, np.array([[True], [False]]), "gaussian", 10).modalities["note"].take()
        ['_ _', 'high fever']
    """
    cells = np.asarray(cells, dtype=bool)
    if cells.shape != data.shape:
        raise ValueError(f"cells has shape {cells.shape}, but the data has {data.shape}")
    if kind not in ("gaussian", "salt_and_pepper"):
        raise ValueError(f'the noise must be "gaussian" or "salt_and_pepper", got {kind!r}')
    if not 0 <= level < np.inf:
        raise ValueError(f"the noise level must be zero or more, got {level}")
    rng = np.random.default_rng(random_state)
    modalities = dict(data.modalities)
    for (name, modality), chosen in zip(data.modalities.items(), cells.T):
        struck = chosen[modality.present]
        if kind == "salt_and_pepper" and modality.kind != "text":
            struck = struck & (rng.random(len(struck)) < level / 100)
        if level > 0 and struck.any():
            compact = modality.keep(modality.present)
            modalities[name] = replace(compact, values=_noisy_values(compact, struck, kind, level, rng))
    return data.with_modalities(modalities)


def _noisy_values(
    modality: Modality, struck: np.ndarray, kind: NoiseKind, level: float, rng: np.random.Generator
) -> Any:
    values = modality.values
    if modality.kind == "text":
        return [_blank_words(text, level, rng) if hit else text for text, hit in zip(values, struck)]
    if modality.kind == "image":
        return [_noisy_image(image, kind, level, rng) if hit else image for image, hit in zip(values, struck)]
    if modality.kind == "sequence":
        lengths = [len(steps) for steps in values]
        steps = _noisy_matrix(np.concatenate(values), struck.repeat(lengths), kind, level, rng)
        return np.split(steps, np.cumsum(lengths)[:-1])
    if modality.kind == "table":
        table, numeric = values.copy(), values.select_dtypes("number").columns
        table[numeric] = _noisy_matrix(table[numeric].to_numpy(dtype=float), struck, kind, level, rng)
        return table
    return _noisy_matrix(values, struck, kind, level, rng)


def _blank_words(text: str, level: float, rng: np.random.Generator) -> str:
    return re.sub(r"\S+", lambda word: BLANK if rng.random() < level / 10 else word[0], text)


def _noisy_image(image: Any, kind: NoiseKind, level: float, rng: np.random.Generator) -> np.ndarray:
    pixels = load_pixels(image)
    noisy = _perturb(pixels, (*pixels.shape[:2], 1), kind, rng, _PIXEL_DEVIATION * level, 0, 255)
    return np.rint(noisy).clip(0, 255).astype(np.uint8)


def _noisy_matrix(
    matrix: Any, rows: np.ndarray, kind: NoiseKind, level: float, rng: np.random.Generator
) -> Any:
    noisy = matrix.copy()
    if sparse.issparse(matrix):
        target, chosen = noisy.data, rows.repeat(np.diff(matrix.indptr))
        columns = np.stack([mean_variance_axis(matrix, 0)[1], *min_max_axis(matrix, 0, ignore_nan=True)])
        variance, low, high = columns[:, matrix.indices[chosen]]
    else:
        target, chosen, known = noisy, rows, np.ma.masked_invalid(matrix)
        variance, low, high = (np.ma.filled(stat(axis=0), 0) for stat in (known.var, known.min, known.max))
    clean = target[chosen]
    changed = _perturb(
        clean, clean.shape, kind, rng, _FEATURE_DEVIATION * level * np.sqrt(variance), low, high
    )
    if sparse.issparse(matrix) and matrix.min() >= 0:  # counts must stay counts
        changed = changed.clip(0)
    target[chosen] = np.where(np.isnan(clean), np.nan, changed)
    return noisy


def _perturb(
    values: np.ndarray,
    shape: tuple,
    kind: NoiseKind,
    rng: np.random.Generator,
    deviation: Any,
    low: Any,
    high: Any,
) -> np.ndarray:
    if kind == "gaussian":
        return values + deviation * rng.standard_normal(shape)
    draw = rng.random(shape)
    return np.where(draw < _SPECKLED_SHARE, np.where(draw < _SPECKLED_SHARE / 2, low, high), values)
