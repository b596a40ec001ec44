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
from hgmf.nn.encoders.kernel_encoder import KernelEncoder
from hgmf.preprocessing.preprocessor import Preprocessor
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
    """Integrated gradients for each modality that has columns, less those of :func:`needs_data`."""
    parts, wanted, unknown = cases.model.preprocessing.parts, _with_columns(cases), needs_data(cases)
    if all(parts[m].name in unknown for m in wanted):
        return {}
    inputs, result = cases.inputs(torch.arange(len(cases))), {}
    for m, gradient in zip(wanted, mean_gradients(cases, focus, wanted, steps)):
        part, x, has = parts[m], inputs[m].cpu().numpy(), cases.present[:, m].cpu().numpy()
        if part.name in unknown:
            continue
        columns = _input_columns(part, schema[part.name])
        if isinstance(cases.model.encoder, KernelEncoder):
            given = None if cases.data is None else cases.data.modalities[part.name]
            x, gradient = part.pull_back(x, gradient, given)
            named = part.origins >= 0
            columns, x, gradient = part.origins[named], x[:, named], gradient[:, named]
        x, gradient = (array.reshape(len(x), -1, array.shape[-1]) for array in (x, gradient))
        known = ~np.isnan(x) & has[:, None, None]
        x = np.where(known, x, 0)
        found = Attribution(columns, (x * gradient).sum(1), x.sum(1) / np.maximum(known.sum(1), 1))
        if part.kind == "sequence" and len(columns) > schema[part.name]["width"]:
            found = _by_channel(found, schema[part.name]["width"])
        result[part.name] = _by_column(found, part, schema[part.name]) if part.kind == "table" else found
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
    """The modalities that some case has and that the encoder reads column by column."""
    kinds = ["vector", "table", "sequence"]
    has = cases.present.any(0).tolist()
    return [m for m, kind in enumerate(cases.model.preprocessing.kinds) if kind in kinds and has[m]]


def _input_columns(part: Preprocessor, entry: dict[str, Any]) -> np.ndarray:
    """The user's column behind each input. A table's are its numbers, then its categories, one-hot."""
    return part.origins if part.kind == "table" else np.arange(entry["width"])


def _by_channel(found: Attribution, width: int) -> Attribution:
    """Adds up the summaries of each channel of a sequence. The first of them is its mean."""
    contribution = found.contribution.reshape(len(found.contribution), -1, width).sum(1)
    return Attribution(np.arange(width), contribution, found.standardised[:, :width])


def _by_column(found: Attribution, part: Preprocessor, entry: dict[str, Any]) -> Attribution:
    """Adds up the indicators of each categorical column of a table."""
    real = np.flatnonzero(found.columns >= 0)
    shape = len(found.columns), entry["width"]
    pool = sp.csr_array((np.ones(len(real)), (real, found.columns[real])), shape=shape)
    categorical = np.isin(entry["columns"], list(part.fitted["categories"]))
    standardised = np.where(categorical, np.nan, found.standardised @ pool)
    return Attribution(np.arange(entry["width"]), found.contribution @ pool, standardised)
