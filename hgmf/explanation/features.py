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


class Attribution(NamedTuple):
    """What one modality's columns add to some cases' predictions.

    Attributes:
        columns: The places of the columns that the model reads, among the user's.
        contribution: ``[cases, columns]``, zero for a case that lacks the modality.
        standardised: Their values as the model reads them, averaged over time; NaN for a category.
    """

    columns: np.ndarray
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
            _by_column(*read, has, schema[name]["width"])
            for source, values, gradient in zip(cases.model.sources, inputs, gradients)
            if (read := source.to_columns(m, values[m].cpu().numpy(), gradient[place], given))
        ]
        if found:
            contributions, values = zip(*found)
            result[name] = Attribution(np.arange(schema[name]["width"]), sum(contributions), values[0])
    return result


def column_names(entry: dict[str, Any], columns: np.ndarray) -> list[Any]:
    """The names of some columns of a modality, or their numbers if it has none."""
    return columns.tolist() if entry["columns"] is None else [entry["columns"][c] for c in columns]


def given_values(modality: Modality, columns: np.ndarray) -> list[Any]:
    """The first sample's values in some columns, in the user's units; for a sequence, their means."""
    row = modality.take([0])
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
    origins: np.ndarray, x: np.ndarray, gradient: np.ndarray, has: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Adds up what belongs to each of the user's columns. One that became several inputs has no one value."""
    x, gradient = (
        array.reshape(len(x), -1, array.shape[-1]) for array in (x, gradient)
    )  # [cases, steps, inputs]
    known = ~np.isnan(x) & has[:, None, None]
    x, real = np.where(known, x, 0), np.flatnonzero(origins >= 0)
    pool = sp.csr_array((np.ones(len(real), np.float32), (real, origins[real])), shape=(len(origins), width))
    values = (x.sum(1) / np.maximum(known.sum(1), 1)) @ pool
    return (x * gradient).sum(1) @ pool, np.where(pool.sum(0) == 1, values, np.nan)
