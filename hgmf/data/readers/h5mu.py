"""Read MuData objects and their .h5mu files."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hgmf.data.errors import decoding
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.options import Options
from hgmf.data.readers.cells import as_labels
from hgmf.data.readers.roles import as_meta, find_meta
from hgmf.data.readers.variables import label_variables, wanted
from hypergraph.extras import require
from hypergraph.samples.alignment import outer_join, text_ids
from hypergraph.samples.conversion import to_modality


def read_h5mu(path: Path, options: Options) -> MultimodalData:
    """Read an .h5mu file."""
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        mudata = require("mudata", extra="files")
        with decoding("a MuData file"):
            container = mudata.read_h5mu(path)
    return from_mudata(container, options)


def from_mudata(container: Any, options: Options) -> MultimodalData:
    """Take each modality's ``X``, joined on ``obs_names``, with labels and splits from ``obs``."""
    if container.axis != 0:
        raise ValueError("the MuData's modalities must share observations (axis=0)")
    modalities, own_ids = {}, {}
    obs = container.obs.set_axis(text_ids(container.obs_names, "obs_names"))
    for name, part in wanted(dict(container.mod), options).items():
        if part.X is None:
            raise ValueError(f"modality {name!r} has no X matrix")
        own_ids[name] = text_ids(part.obs_names, f"modality {name!r}")
        columns = [str(column) for column in part.var_names] if part.var_names.is_unique else None
        modalities[name] = replace(to_modality(name, part.X, own_ids[name]), columns=columns)
        for column, cells in part.obs.set_axis(own_ids[name]).items():
            cells = cells.astype(object).reindex(obs.index)
            obs[column] = (
                obs[column].astype(object).where(obs[column].notna(), cells) if column in obs else cells
            )
    listed = obs.index[obs.index.isin(pd.concat([ids.to_series() for ids in own_ids.values()]))]
    modalities, ids = outer_join(modalities, own_ids, listed)
    obs = obs.reindex(ids)
    labels = label_variables(obs, options)
    y = pd.DataFrame({name: as_labels(obs[name], options) for name in labels}) if labels else None
    meta = {role: as_meta(role, obs[column]) for role, column in find_meta(obs, options).items()}
    return MultimodalData(modalities, y, ids, meta or None)
