"""Vectors that some of the samples have."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hypergraph.samples.modality import Modality


class View(NamedTuple):
    """A modality or a relation, as float32 vectors.

    Attributes:
        rows: The samples that have it, in ascending order.
        values: Their vectors.
    """

    rows: np.ndarray
    values: np.ndarray

    def among(self, chosen: np.ndarray) -> "View":
        """The view of some samples, given in ascending order, and numbered by their place there."""
        kept = np.isin(self.rows, chosen, assume_unique=True)
        return View(np.searchsorted(chosen, self.rows[kept]), self.values[kept])


Views = dict[str, View]


def modality_views(modalities: Mapping[str, Modality]) -> Views:
    """Returns a view of each vector modality."""
    return {name: View(np.flatnonzero(m.present), m.take()) for name, m in modalities.items()}


def select(views: Views, chosen: np.ndarray) -> Views:
    """Returns the views of some samples, without those that do not vary among them."""
    selected = {name: view.among(chosen) for name, view in views.items()}
    return {name: view for name, view in selected.items() if (view.values[1:] != view.values[:1]).any()}


def draw(count: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """Returns at most ``most`` of ``count`` rows, in ascending order."""
    return np.sort(rng.choice(count, min(count, most), replace=False))


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Scales each row to length 1. A row of zeros stays."""
    return values / np.linalg.norm(values, axis=1, keepdims=True).clip(1e-12)


def principal_axes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the variances and axes of centred values, largest first."""
    variance, axes = np.linalg.eigh(values.T @ values / len(values))
    return variance[::-1].clip(0), axes[:, ::-1]


def standardise(values: np.ndarray, width: int | None = None) -> np.ndarray:
    """Centres, keeps at most ``width`` principal axes, and scales to a mean squared length of 1."""
    values = values - values.mean(axis=0)
    if width is not None and width < values.shape[1]:
        values = values @ principal_axes(values)[1][:, :width]
    return values / max(float(values.var(axis=0).sum()), 1e-30) ** 0.5
