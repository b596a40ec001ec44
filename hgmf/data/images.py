"""Decode the entries of an image modality."""

import warnings
from pathlib import Path

import numpy as np

from hgmf.data.limits import MAX_IMAGE_PIXELS, check_limit
from hypergraph.extras import require


def load_pixels(image: Path | np.ndarray, at_least: int | None = None) -> np.ndarray:
    """Return an image as upright RGB ``[height, width, 3]`` bytes.

    Args:
        image: A path, or pixels, which are returned as they are.
        at_least: The side length needed. A larger JPEG is then decoded at a fraction of its size.

    Raises:
        ValueError: If the file is missing, damaged or too large.
    """
    if isinstance(image, np.ndarray):
        check_limit(image.shape[0] * image.shape[1], MAX_IMAGE_PIXELS, "pixels in one image")
        return image
    pillow, operations = require("PIL.Image", extra="images"), require("PIL.ImageOps", extra="images")
    try:
        with warnings.catch_warnings(action="ignore", category=pillow.DecompressionBombWarning):
            file = pillow.open(image)
        with file:
            check_limit(file.width * file.height, MAX_IMAGE_PIXELS, f"pixels in {image}")
            if at_least is not None:
                file.draft("RGB", (at_least, at_least))
            upright = operations.exif_transpose(file)
            if upright.mode.startswith("I;16"):  # Pillow's own conversion would clip at 255
                upright = pillow.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            return np.array(upright.convert("RGB"))
    except (OSError, SyntaxError, pillow.DecompressionBombError) as error:
        raise ValueError(
            f"cannot read the image {image}: {getattr(error, 'strerror', 0) or error}"
        ) from error
