"""Masks of the samples that have a label, or are in a split."""

import numpy as np
import pandas as pd

from hgmf.data.multimodal_data import MultimodalData


def is_labelled(y: pd.Series | pd.DataFrame) -> np.ndarray:
    """Whether each sample has a label."""
    return pd.DataFrame(y).notna().all(axis=1).to_numpy()


def in_split(data: MultimodalData, name: str) -> np.ndarray:
    """Whether the data's split column, if it has one, puts each sample in that split."""
    return data.meta.reindex(columns=["split"])["split"].isin([name]).to_numpy()
