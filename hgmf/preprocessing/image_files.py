"""Batches of images."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hgmf.data.images import Tones, load_pixels, stored_pixels
from hypergraph.extras import require

MAX_KEPT_BYTES = 1 << 29
MAX_TILES = 16


class ImageFiles:
    """Images, as paths or RGB arrays, whose faults are reported by sample.

    Args:
        items: The images.
        label: Names the sample at a position.
        keep: Whether decoded images stay in memory, up to a fixed budget, for the next epoch.
        tones: How stored values become bytes.
        tiles: The most pieces that a long image is cut into. With 0, only its central square is read.
    """

    def __init__(
        self,
        items: Sequence[Path | np.ndarray],
        label: Callable[[int], str],
        keep: bool = False,
        tones: Tones | None = None,
        tiles: int = MAX_TILES,
    ) -> None:
        self.items = items
        self.label = label
        self.tones = tones or Tones()
        self.max_tiles = tiles
        self._room = MAX_KEPT_BYTES if keep else 0
        self._kept: dict[tuple[int, int], np.ndarray] = {}

    def digest(self, position: int) -> bytes:
        """A digest of an image's content, and of how it is read."""
        item = self.items[position]
        if isinstance(item, np.ndarray):
            digest = hashlib.sha256(repr((item.shape, item.dtype)).encode() + item.tobytes())
        else:
            with self._blame(position), item.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
        digest.update(repr((self.tones, self.max_tiles)).encode())
        return digest.digest()

    def stored(self, position: int) -> np.ndarray:
        """An image at its own depth, and as small as it is quickest to decode."""
        with self._blame(position):
            return stored_pixels(self.items[position], at_least=1)

    def tiles(self, position: int, size: int) -> list[np.ndarray]:
        """Nearly square pieces that cover an image, as RGB bytes, to be resized to ``size``."""
        whole = self._whole(position, size)
        count = min(round(max(whole.shape[:2]) / min(whole.shape[:2])), self.max_tiles)
        return np.array_split(whole, count, axis=int(whole.shape[1] > whole.shape[0]))

    def square(self, position: int, size: int) -> np.ndarray:
        """An image squeezed into ``[size, size, 3]`` bytes."""
        if (position, size) in self._kept:
            return self._kept[position, size]
        pixels = resize(self._whole(position, size), size, crop=not self.max_tiles)
        if self._room >= pixels.nbytes:
            self._room -= pixels.nbytes
            self._kept[position, size] = pixels
        return pixels

    def batch(self, positions: Iterable[int], size: int) -> np.ndarray:
        """The squares of some images, ``[rows, 3, size, size]``, between 0 and 1."""
        pixels = np.stack([self.square(int(position), size) for position in positions])
        return pixels.transpose(0, 3, 1, 2) / np.float32(255)

    def _whole(self, position: int, size: int) -> np.ndarray:
        with self._blame(position):
            return load_pixels(self.items[position], 2 * size, self.tones)

    @contextmanager
    def _blame(self, position: int) -> Iterator[None]:
        item = self.items[position]
        try:
            if isinstance(item, Path) and not item.is_file():
                raise ValueError(f"there is no image file {item}")
            yield
        except (OSError, ValueError) as error:
            raise ValueError(f"{self.label(position)}: {error}") from error


def resize(pixels: np.ndarray, size: int, crop: bool = False) -> np.ndarray:
    """All of an RGB image, or its central square, as ``[size, size, 3]``."""
    image = require("PIL.Image", extra="images").fromarray(pixels)
    square = (size, size)
    return np.asarray(
        require("PIL.ImageOps", extra="images").fit(image, square) if crop else image.resize(square)
    )
