"""Decoding images."""

import hashlib
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from hypergraph.extras import require

MAX_IMAGE_PIXELS = 50_000_000
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP")
MAX_KEPT_BYTES = 1 << 29


class ImageFiles:
    """Images, as paths or RGB arrays, whose faults are reported by sample.

    Args:
        items: The images.
        label: Names the sample at a position.
        keep: Whether decoded images stay in memory, up to a fixed budget, for the next epoch.
    """

    def __init__(
        self, items: Sequence[Path | np.ndarray], label: Callable[[int], str], keep: bool = False
    ) -> None:
        self.items = items
        self.label = label
        self._room = MAX_KEPT_BYTES if keep else 0
        self._kept: dict[tuple[int, int], np.ndarray] = {}
        self._pillow = require("PIL.Image", extra="images")
        self._operations = require("PIL.ImageOps", extra="images")

    def digest(self, position: int) -> bytes:
        """A digest of an image's content."""
        item = self.items[position]
        if isinstance(item, np.ndarray):
            return hashlib.sha256(repr(item.shape).encode() + item.tobytes()).digest()
        with self._open(position), item.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    def batch(self, positions: Iterable[int], size: int) -> np.ndarray:
        """The central squares of some images, ``[rows, 3, size, size]``, between 0 and 1."""
        pixels = np.stack([self._square(int(position), size) for position in positions])
        return pixels.transpose(0, 3, 1, 2) / np.float32(255)

    def _square(self, position: int, size: int) -> np.ndarray:
        if (position, size) in self._kept:
            return self._kept[position, size]
        with self._open(position) as image:
            image.draft(None, (2 * size, 2 * size))
            upright = self._operations.exif_transpose(image)
            if upright.mode.startswith("I;16"):  # Pillow would clip these at 255.
                upright = self._pillow.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            pixels = np.asarray(self._operations.fit(upright.convert("RGB"), (size, size)))
        if self._room >= pixels.nbytes:
            self._room -= pixels.nbytes
            self._kept[position, size] = pixels
        return pixels

    @contextmanager
    def _open(self, position: int) -> Iterator[Any]:
        """Reads the header alone, so that an oversized image is refused before it is decoded."""
        item, pillow = self.items[position], self._pillow
        in_memory = isinstance(item, np.ndarray)
        try:
            if isinstance(item, Path) and not item.is_file():
                raise ValueError("there is no such file")
            with (
                warnings.catch_warnings(action="ignore"),
                pillow.fromarray(item) if in_memory else pillow.open(item, formats=FORMATS) as image,
            ):
                if not 0 < image.width * image.height <= MAX_IMAGE_PIXELS:
                    raise ValueError(
                        f"it has {image.width} x {image.height} pixels, and the limit is {MAX_IMAGE_PIXELS:,}"
                    )
                yield image
        except (OSError, ValueError, SyntaxError, EOFError, pillow.DecompressionBombError) as error:
            what = "the image" if in_memory else f"the image {item}"
            raise ValueError(f"{self.label(position)}: cannot read {what}: {error}") from error
