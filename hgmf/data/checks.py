"""Refuse data that is past the limits, or whose images cannot be read, before any training."""

import pandas as pd

from hgmf.data import limits
from hgmf.data.images import load_pixels
from hypergraph.samples.conversion import describe_row
from hypergraph.samples.modality import Modality


def check_modalities(modalities: dict[str, Modality], ids: pd.Index | None) -> None:
    """Check the number of modalities, every sequence's length and every image, naming the row at fault."""
    limits.check_limit(len(modalities), limits.MAX_MODALITIES, "modalities")
    for name, modality in modalities.items():
        if modality.kind not in ("sequence", "image"):
            continue
        for row, value in zip(modality.present.nonzero()[0].tolist(), modality.take()):
            try:
                if modality.kind == "image":
                    load_pixels(value, at_least=1)
                else:
                    limits.check_limit(len(value), limits.MAX_SEQUENCE_LENGTH, "steps in one sequence")
            except ValueError as error:
                raise ValueError(f"modality {name!r}, {describe_row(row, ids)}: {error}") from error
