"""The features that set each cluster apart, in the user's own names and units."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hgmf.data.named_features import named_features
from hypergraph.samples.modality import Modality

PER_CLUSTER = 10
COLUMNS = {
    "cluster": int,
    "modality": str,
    "feature": str,
    "effect": float,
    "mean": float,
    "mean_elsewhere": float,
}


def markers(modalities: Mapping[str, Modality], clusters: np.ndarray) -> pd.DataFrame:
    """Returns each cluster's strongest markers.

    The ``effect`` is the cluster's ``mean`` less the ``mean_elsewhere``, in standard deviations, among the
    samples that have the feature. Effects that chance would give among so many features are left out.
    """
    found = [pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)]
    for name, modality in modalities.items():
        parts = [_effects(*part, clusters[modality.present]) for part in named_features(modality)]
        for table in parts:
            bar = np.sqrt(2 * np.log(20 * max(1, sum(map(len, parts)))))
            found.append(table[table["z"].abs() > bar].assign(modality=name)[list(COLUMNS)].astype(COLUMNS))
    table = pd.concat(found).sort_values("effect", key=abs, ascending=False, kind="stable")
    best = table.groupby("cluster").head(PER_CLUSTER)
    return best.sort_values("cluster", kind="stable", ignore_index=True)


def _effects(names: Any, values: Any, clusters: np.ndarray) -> pd.DataFrame:
    member = sp.csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))
    if sp.issparse(values):
        values, shift = sp.csr_array(values, dtype=float, copy=True), 0.0
        values.data[np.isnan(values.data)] = 0
        total, squares = (member @ values).toarray(), (values * values).sum(axis=0)
        known = np.broadcast_to(member.sum(axis=1)[:, None], total.shape)
    else:
        known, shift = member @ ~np.isnan(values), np.nan_to_num(np.fmin.reduce(values, axis=0))
        values = np.nan_to_num(values.astype(float) - shift)
        total, squares = member @ values, np.square(values).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        count, others = known.sum(axis=0), known.sum(axis=0) - known
        mean, elsewhere = total / known, (total.sum(axis=0) - total) / others
        effect = (mean - elsewhere) / np.sqrt(squares / count - (total.sum(axis=0) / count) ** 2)
        z = effect / np.sqrt(1 / known + 1 / others)
    figures = {"effect": effect, "z": z, "mean": mean + shift, "mean_elsewhere": elsewhere + shift}
    index = pd.MultiIndex.from_product([range(len(total)), names], names=["cluster", "feature"])
    return pd.DataFrame({key: array.ravel() for key, array in figures.items()}, index).reset_index()
