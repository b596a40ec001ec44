"""Images in a table's cells: a path, several paths, or the encoded file itself."""

import base64
import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.images import load_pixels
from hgmf.data.tables.table import Table
from hypergraph.extras import require
from hypergraph.samples.conversion import IMAGE_SUFFIXES, describe_row
from hypergraph.samples.modality import Modality

_ENCODED = re.compile(r"(?:data:image/\w+;base64,)?((?:iVBORw0KGgo|/9j/|R0lGOD|UklGR)[\w+/=\s]+)")
_PATH = re.compile(
    rf"[^\s;,|'\"\[][^;|]*?(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})(?=[\s;,|'\"\]]|$)", re.I
)
_STRIP_HEIGHT = 224


def names_image(cell: str) -> bool:
    """Whether a cell holds images."""
    return cell.rstrip("'\"];").lower().endswith(IMAGE_SUFFIXES) or bool(_ENCODED.fullmatch(cell))


def image_modality(table: Table, cells: pd.Series) -> Modality:
    """Read a column of images. Several in one cell are put side by side, as one."""
    folder = (table.folder or Path()).absolute()
    images = np.full(len(cells), None, dtype=object)
    for row in np.flatnonzero(cells.notna()).tolist():
        try:
            images[row] = _image(cells.iloc[row], folder, table)
        except ValueError as error:
            where = describe_row(row, cells.index if table.has_ids else None)
            raise ValueError(f"column {cells.name!r}, {where}: {error}") from error
    modality = Modality.from_cells("image", pd.Series(images, name=cells.name))
    first = next((image for image in modality.values if isinstance(image, Path)), folder)
    if not first.exists() and (archive := next(folder.glob("*.zip"), None)):
        raise ValueError(f"there is no image {first}; if it is in {archive.name}, unzip that first")
    return modality


def _image(cell: Any, folder: Path, table: Table) -> Path | np.ndarray:
    if isinstance(cell, str) and (encoded := _ENCODED.fullmatch(cell)):
        cell = base64.b64decode(encoded[1])
    if isinstance(cell, bytes):
        file: Any = io.BytesIO(cell)
        return load_pixels(file)
    paths = [folder / name.replace("\\", "/") for name in _PATH.findall(cell)]
    if len(paths) < 2:
        return paths[0] if paths and cell[0] == "[" else folder / cell.replace("\\", "/").rstrip(";")
    table.note("several images in one cell are put side by side")
    pillow = require("PIL.Image", extra="images")
    parts = [pillow.fromarray(load_pixels(path, at_least=_STRIP_HEIGHT)) for path in paths]
    height = min(_STRIP_HEIGHT, max(part.height for part in parts))
    return np.hstack([part.resize((max(1, part.width * height // part.height), height)) for part in parts])
