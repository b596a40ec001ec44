"""Batches of images."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hgmf.data.images import load_pixels
from hypergraph.extras import require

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

    def digest(self, position: int) -> bytes:
        """A digest of an image's content."""
        item = self.items[position]
        if isinstance(item, np.ndarray):
            return hashlib.sha256(repr(item.shape).encode() + item.tobytes()).digest()
        with self._blame(position), item.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    def batch(self, positions: Iterable[int], size: int) -> np.ndarray:
        """The central squares of some images, ``[rows, 3, size, size]``, between 0 and 1."""
        pixels = np.stack([self._square(int(position), size) for position in positions])
        return pixels.transpose(0, 3, 1, 2) / np.float32(255)

    def _square(self, position: int, size: int) -> np.ndarray:
        if (position, size) in self._kept:
            return self._kept[position, size]
        pillow, operations = require("PIL.Image", extra="images"), require("PIL.ImageOps", extra="images")
        with self._blame(position):
            whole = load_pixels(self.items[position], at_least=2 * size)
        pixels = np.asarray(operations.fit(pillow.fromarray(whole), (size, size)))
        if self._room >= pixels.nbytes:
            self._room -= pixels.nbytes
            self._kept[position, size] = pixels
        return pixels

    @contextmanager
    def _blame(self, position: int) -> Iterator[None]:
        item = self.items[position]
        try:
            if isinstance(item, Path) and not item.is_file():
                raise ValueError(f"there is no image file {item}")
            yield
        except (OSError, ValueError) as error:
            raise ValueError(f"{self.label(position)}: {error}") from error
