"""The simulated failures of a sweep."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hgmf.data.missingness import hide_cells, hide_samples, modality_subsets
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.noise import corrupt

MAX_SUBSET_MODALITIES = 10
NOISY_SHARE = 0.5
_HIDERS = {"cells": hide_cells, "samples": hide_samples}


class Condition(NamedTuple):
    """One way in which modalities fail.

    Attributes:
        failure: ``"none"``, ``"cells"``, ``"samples"``, ``"subset"`` or ``"noise"``.
        variant: The mechanism of missingness, the subset with ``|`` between its names, or the kind of noise.
        level: The missing rate or the noise level.
        keeps: The modalities of a subset.
    """

    failure: str = "none"
    variant: Any = ""
    level: float = 0.0
    keeps: tuple[str, ...] = ()

    def apply(self, data: MultimodalData, struck: np.ndarray, seed: int) -> tuple[MultimodalData, np.ndarray]:
        """Makes the ``struck`` samples fail. Returns those left with a modality, and their rows."""
        present, rows = data.present, np.arange(len(data))
        if self.failure == "none":
            return data, rows
        if self.failure == "noise":
            rng = np.random.default_rng(seed)
            cells = (rng.random(data.shape) < NOISY_SHARE) & struck[:, None]
            return corrupt(data, cells, self.variant, self.level, rng), rows
        if self.failure == "subset":
            present[struck] &= np.isin(data.names, self.keeps)
        else:
            hide = _HIDERS[self.failure]
            present[struck] = hide(data[struck], self.level, seed, mechanism=self.variant).present
        rows = rows[present.any(1) | bool(data.links)]
        return data[rows].hide(present[rows]), rows


def make_conditions(
    data: MultimodalData,
    missing_cells: Sequence[float] | None,
    missing_samples: Sequence[float],
    mechanisms: Sequence[str],
    subsets: str,
    noise: Sequence[float],
    noise_kind: Any,
) -> list[Condition]:
    """The data as given, then each failure. The arguments are those of :func:`hgmf.evaluate`.

    Raises:
        ValueError: For a failure that cannot be simulated on this data, so before anything is fitted.
    """
    if missing_cells is None:
        least, most = 1 - data.present.mean(), 1 - 1 / data.shape[1]
        missing_cells = [tenth / 10 for tenth in range(1, 10) if least + 0.02 < tenth / 10 <= most]
    conditions = [Condition()]
    for failure, rates in (("cells", missing_cells), ("samples", missing_samples)):
        for mechanism in mechanisms:
            conditions += [Condition(failure, mechanism, float(rate)) for rate in sorted(rates)]
    for condition in conditions:
        condition.apply(data, np.ones(len(data), dtype=bool), 0)
    conditions += [
        Condition("subset", "|".join(names), keeps=names) for names in _subsets(data.names, subsets)
    ]
    for level in sorted(noise):
        corrupt(data, np.zeros(data.shape, dtype=bool), noise_kind, level)
        conditions.append(Condition("noise", noise_kind, float(level)))
    return list(dict.fromkeys(conditions))


def _subsets(names: list[str], which: str) -> list[tuple[str, ...]]:
    if which == "none" or len(names) == 1:
        return []
    if which == "each":
        others = [tuple(other for other in names if other != name) for name in names]
        return [*((name,) for name in names), *others]
    if len(names) > MAX_SUBSET_MODALITIES:
        raise ValueError(
            f"{len(names)} modalities have {2 ** len(names) - 1:,} subsets, and 'all' takes at most"
            f" {MAX_SUBSET_MODALITIES} modalities: set subsets to 'each'"
        )
    return list(modality_subsets(names))[:-1]  # The last is the data as given.
