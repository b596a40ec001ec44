"""Simulate missing modalities at exact rates. The results hold no trace of the hidden values."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, Literal

import numpy as np
from scipy import sparse, stats

from hgmf.data.images import load_pixels
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.schema import name_some
from hypergraph.samples.modality import Modality

Mechanism = Literal["random", "values", "label"]

# Log-odds of being hidden, between the cell that a mechanism favours most and the one it favours least.
_LOG_ODDS_RANGE = 4.0


def hide_cells(
    data: MultimodalData, rate: float, random_state: Any = None, *, mechanism: Mechanism = "random"
) -> MultimodalData:
    """Hide cells (a sample's modality) until ``round(rate * samples * modalities)`` are absent.

    Cells that were absent already count towards the rate, and data that is past it loses nothing more.
    Every sample keeps a modality. With one seed, a higher rate hides a superset of the cells.

    Args:
        data: The samples.
        rate: The share of all cells, from 0 to ``1 - 1 / modalities``.
        random_state: A seed or NumPy generator.
        mechanism: "random" treats all cells alike. "values" prefers cells whose own values are high (or,
            for text, long). "label" makes each class prone to lose different modalities.

    Example:
        >>> data = MultimodalData({"a": np.ones((10, 2)), "b": np.ones((10, 3))})
        >>> float(1 - hide_cells(data, 0.3, random_state=0).present.mean())  # doctest: +NUMBER
        0.3
    """
    present = data.present
    _check_rate(rate)
    absent = round(rate * present.size)
    if absent > present.size - len(data):
        raise ValueError(
            f"a rate of {rate:g} of cells would leave samples with no modality: "
            f"with {data.shape[1]} modalities the most is {1 - 1 / data.shape[1]:.4g}"
        )
    urge = _urge(data, mechanism, np.random.default_rng(random_state))
    urge[np.arange(len(data)), urge.argmin(axis=1)] = np.inf
    candidates = np.flatnonzero(np.isfinite(urge))
    ranked = candidates[np.argsort(-urge.flat[candidates])]
    present.flat[ranked[: max(0, absent - (~present).sum())]] = False
    return data.hide(present)


def hide_samples(
    data: MultimodalData, rate: float, random_state: Any = None, *, mechanism: Mechanism = "random"
) -> MultimodalData:
    """Hide modalities until ``round(rate * samples)`` samples are incomplete.

    A chosen sample loses between one and all but one of its modalities, each number equally likely.
    Samples that were incomplete already count towards the rate and stay as they are.
    The arguments are those of :func:`hide_cells`, with ``rate`` from 0 to 1.
    """
    present = data.present
    _check_rate(rate)
    complete = np.flatnonzero(present.all(axis=1))
    count = round(rate * len(data)) - (len(data) - len(complete))
    if count <= 0:
        return data.hide(present)
    if data.shape[1] == 1:
        raise ValueError("samples with a single modality cannot be made incomplete")
    rng = np.random.default_rng(random_state)
    urge = _urge(data, mechanism, rng)[complete]
    lost = rng.integers(1, data.shape[1], size=(len(complete), 1))
    chosen = np.argsort(-urge.max(axis=1))[:count]
    present[complete[chosen]] = ((-urge).argsort(axis=1).argsort(axis=1) >= lost)[chosen]
    return data.hide(present)


def modality_subsets(names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yield every non-empty subset of ``names``, smallest first.

    Example:
        >>> list(modality_subsets(["a", "b"]))
        [('a',), ('b',), ('a', 'b')]
    """
    for size in range(1, len(names) + 1):
        yield from combinations(names, size)


def keep_only(data: MultimodalData, names: Sequence[str]) -> MultimodalData:
    """Hide every modality but ``names``. Samples that have none of them are left out."""
    unknown = [name for name in names if name not in data.names]
    if unknown:
        raise ValueError(f"unknown modality {name_some(unknown)}; the data has {name_some(data.names, 20)}")
    keep = data.present & np.isin(data.names, names)
    rows = keep.any(axis=1)
    return data[rows].hide(keep[rows])


def _check_rate(rate: float) -> None:
    if not 0 <= rate <= 1:
        raise ValueError(f"a missing rate must lie between 0 and 1, got {rate}")


def _urge(data: MultimodalData, mechanism: Mechanism, rng: np.random.Generator) -> np.ndarray:
    """Score cells so that taking the highest is weighted sampling without replacement; inf where absent."""
    urge = rng.gumbel(size=data.shape)
    if mechanism == "values":
        for column, modality in enumerate(data.modalities.values()):
            ranks = stats.rankdata(np.nan_to_num(_magnitudes(modality)))
            urge[modality.present, column] += _LOG_ODDS_RANGE * (ranks / (len(ranks) + 1) - 0.5)
    elif mechanism == "label":
        if data.y is None or data.y.ndim != 1:
            raise ValueError('the "label" mechanism needs one label per sample')
        codes, classes = data.y.factorize(sort=True)
        spread = np.linspace(-0.5, 0.5, data.shape[1])
        turns = rng.permutation(len(classes))[:, None] + rng.permutation(data.shape[1])
        proneness = spread[turns % data.shape[1]]
        urge[codes >= 0] += _LOG_ODDS_RANGE * proneness[codes[codes >= 0]]
    elif mechanism != "random":
        raise ValueError(f'mechanism must be "random", "values" or "label", got {mechanism!r}')
    return np.where(data.present, urge, np.inf)


def _magnitudes(modality: Modality) -> np.ndarray:
    """One number for each present sample: its mean value or brightness, or the length of its text."""
    values = modality.take()
    if modality.kind == "text":
        return np.array([len(text) for text in values])
    if modality.kind == "image":
        return np.array([load_pixels(image).mean() for image in values])
    if modality.kind == "sequence":
        return np.array([np.nanmean(steps) for steps in values])
    if modality.kind == "table":
        return values.apply(lambda column: column.astype(object).rank(pct=True)).mean(axis=1).to_numpy()
    return np.asarray(values.mean(axis=1)).ravel() if sparse.issparse(values) else np.nanmean(values, axis=1)
