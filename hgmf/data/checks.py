"""Refuse data that is past the limits, or whose images cannot be read, before any training."""

from typing import Any

import pandas as pd

from hgmf.data import limits
from hgmf.data.images import load_pixels
from hypergraph.samples.conversion import describe_row
from hypergraph.samples.modality import Modality


def check_shapes(name: str, value: Any) -> None:
    """Refuse a sequence or an image that is too large by its shape alone, before any of it is copied."""
    listed = isinstance(value, list | tuple) or (getattr(value, "ndim", 0) == 1 and value.dtype == object)
    items = value if listed else value[:1] if getattr(value, "ndim", 0) > 2 else ()
    for row, item in enumerate(items):
        shape = (*item.size, 1) if hasattr(item, "getbands") else getattr(item, "shape", ())
        where = f"of modality {name!r}, row {row}"
        if len(shape) == 2:
            limits.check_limit(shape[0], limits.MAX_SEQUENCE_LENGTH, f"steps in the sequence {where}")
        elif len(shape) == 3:
            pixels = shape[1] * (shape[2] if shape[2] > 4 else shape[0])  # channels come first or last
            limits.check_limit(pixels, limits.MAX_IMAGE_PIXELS, f"pixels in the image {where}")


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
