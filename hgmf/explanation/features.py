"""Each of the user's columns' contribution to a prediction."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch

from hgmf.data.schema import Schema
from hgmf.explanation.cases import Cases
from hgmf.explanation.focus import Focus
from hgmf.explanation.gradients import mean_gradients
from hypergraph.samples.modality import Modality

FEATURE_COLUMNS = ["modality", "feature", "value", "standardised", "contribution"]
NEGLIGIBLE = 1e-7


class Attribution(NamedTuple):
    """What one modality's columns add to some cases' predictions.

    Attributes:
        contribution: ``[cases, columns]``, zero for a case that lacks the modality.
        standardised: Their values as the model reads them; for a channel its mean, and for a category NaN.
    """

    contribution: np.ndarray
    standardised: np.ndarray


def needs_data(cases: Cases) -> list[str]:
    """The modalities whose columns can be explained only once the samples' values are given."""
    parts = [cases.model.preprocessing.parts[m] for m in _with_columns(cases)]
    lost = [part for part in parts if not part.reversible]
    return [] if cases.data is not None else [part.name for part in (lost if cases.values else parts)]


def attribute(cases: Cases, focus: Focus, schema: Schema, steps: int) -> dict[str, Attribution]:
    """Integrated gradients, summed over the sources, for each modality that has columns and needs no data."""
    parts, wanted, unknown = cases.model.preprocessing.parts, _with_columns(cases), needs_data(cases)
    if all(parts[m].name in unknown for m in wanted):
        return {}
    inputs, gradients = cases.inputs(torch.arange(len(cases))), mean_gradients(cases, focus, wanted, steps)
    result = {}
    for place, m in enumerate(wanted):
        name, has = parts[m].name, cases.present[:, m].cpu().numpy()
        if name in unknown:
            continue
        given = None if cases.data is None else cases.data.modalities[name]
        found = [
            _by_column(*read, has, schema[name])
            for source, values, gradient in zip(cases.model.sources, inputs, gradients)
            if (read := source.to_columns(m, values[m].cpu().numpy(), gradient[place], given))
        ]
        if found:
            contributions, values = zip(*found)
            result[name] = Attribution(np.sum(contributions, 0), values[0])
    return result


def leading_features(
    cases: Cases, found: dict[str, Attribution], schema: Schema, case: int, top: int
) -> list[tuple]:
    """The ``FEATURE_COLUMNS`` of the features that contribute most to one case."""
    rows: list[tuple] = []
    for name, (contribution, standardised) in found.items():
        size = np.abs(contribution[case])
        columns = np.argsort(-size, kind="stable")[: min(top, np.count_nonzero(size > NEGLIGIBLE))]
        if len(columns):
            given = None if cases.data is None else cases.data.modalities[name]
            values = [np.nan] * top if given is None else _given_values(given, case, columns)
            names = column_names(schema[name], columns)
            rows += zip([name] * top, names, values, standardised[case, columns], contribution[case, columns])
    return sorted(rows, key=lambda row: -abs(row[-1]))[:top]


def column_names(entry: dict[str, Any], columns: np.ndarray) -> list[Any]:
    """The names of some columns of a modality, or their numbers if it has none."""
    return columns.tolist() if entry["columns"] is None else [entry["columns"][c] for c in columns]


def _given_values(modality: Modality, case: int, columns: np.ndarray) -> list[Any]:
    """One sample's values in some columns, in the user's units; for a sequence, their means."""
    row = modality.take([case])
    if modality.kind == "sequence":
        return pd.DataFrame(row[0][:, columns]).mean().tolist()
    if modality.kind == "table":
        return row.iloc[0, columns].tolist()
    return (row[:, columns].toarray() if sp.issparse(row) else row[:, columns])[0].tolist()


def _with_columns(cases: Cases) -> list[int]:
    """The modalities that some case has and that have columns."""
    has = cases.present.any(0).tolist()
    return [m for m, part in enumerate(cases.model.preprocessing.parts) if len(part.origins) and has[m]]


def _by_column(
    origins: np.ndarray, x: np.ndarray, gradient: np.ndarray, has: np.ndarray, entry: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Adds up what belongs to each of the user's columns.

    A column that became several inputs has no one value, unless it is a channel: its first is its mean.
    """
    x, gradient = (
        array.reshape(len(x), -1, array.shape[-1]) for array in (x, gradient)
    )  # [cases, steps, inputs]
    known = ~np.isnan(x) & has[:, None, None]
    x, real = np.where(known, x, 0), np.flatnonzero(origins >= 0)
    pool = sp.csr_array(
        (np.ones(len(real), np.float32), (real, origins[real])), shape=(len(origins), entry["width"])
    )
    columns, first, inputs = np.unique(origins[real], return_index=True, return_counts=True)
    single = (inputs == 1) | (entry["kind"] == "sequence")
    values = np.full((len(x), entry["width"]), np.nan, dtype=np.float32)
    values[:, columns[single]] = (x.sum(1) / np.maximum(known.sum(1), 1))[:, real[first[single]]]
    return (x * gradient).sum(1) @ pool, values
