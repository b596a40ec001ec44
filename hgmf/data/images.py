"""Decode the entries of an image modality."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from hgmf.data.limits import MAX_IMAGE_PIXELS, check_limit
from hypergraph.extras import require
from hypergraph.samples.conversion import upright_pixels

WHITES = (1, 255, 4095, 65535)
MIN_CONTRAST = 0.25
EXTREMES = 0.001


@dataclass(frozen=True)
class Tones:
    """How stored pixels of any depth, with or without transparency, become RGB bytes.

    Attributes:
        ranges: The values shown as black and as white in deep images, by ``"whole"`` or ``"real"`` numbers.
            Images share them, so that a brighter one stays brighter. Without one, each has its own.
        faithful: If false, depths are taken to be the usual ones and transparency is dropped.
        light: Content that is on average lighter than this is laid on black, and any other on white.
        overshoot: An image with values this many times beyond the range is in other units, and has its own.
    """

    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    faithful: bool = True
    light: float = 192.0
    overshoot: float = 16.0

    @classmethod
    def fit(cls, images: Iterable[np.ndarray]) -> Self:
        """Finds the ranges of some images from :func:`stored_pixels`."""
        extents: dict[str, list[np.ndarray]] = {}
        for pixels in images:
            if pixels.dtype != np.uint8:
                extents.setdefault(_numbers(pixels), []).append(_extent(pixels))
        return cls({numbers: _range(np.array(found)) for numbers, found in extents.items()})

    def show(self, pixels: np.ndarray, from_file: bool) -> np.ndarray:
        """Maps ``[height, width, channels]`` to ``[height, width, 3]`` bytes."""
        colour = pixels[..., :3]
        if pixels.dtype != np.uint8:
            colour = self._stretch(pixels) if self.faithful else _usual_bytes(pixels, from_file)[..., :3]
        if self.faithful and pixels.shape[2] == 4:
            alpha = np.nan_to_num(pixels[..., 3:].astype(np.float32))
            alpha /= _white(alpha.max()) if pixels.dtype != np.uint8 else 255
            ground = 0 if (colour * alpha).mean() > self.light * alpha.mean() else 255
            colour = np.rint(colour * alpha + ground * (1 - alpha)).astype(np.uint8)
        return colour.repeat(3, axis=2) if colour.shape[2] == 1 else colour

    def _stretch(self, pixels: np.ndarray) -> np.ndarray:
        extent = _extent(pixels)
        black, white = self.ranges.get(_numbers(pixels), (0, 0))
        if extent[1] - black >= self.overshoot * (white - black) or black == white:
            black, white = _range(extent)
        shares = np.nan_to_num((pixels[..., :3].astype(np.float64) - black) / (white - black))
        return np.rint(255 * shares.clip(0, 1)).astype(np.uint8)


def load_pixels(image: Path | np.ndarray, at_least: int | None = None, tones: Tones = Tones()) -> np.ndarray:
    """Return an image as upright RGB ``[height, width, 3]`` bytes. See :func:`stored_pixels`."""
    return tones.show(stored_pixels(image, at_least), from_file=not isinstance(image, np.ndarray))


def stored_pixels(image: Path | np.ndarray, at_least: int | None = None) -> np.ndarray:
    """Return an image upright, at its own depth: ``[height, width, channels]``, grey, RGB or RGBA.

    Args:
        image: A path, or pixels, which are returned as they are.
        at_least: The side length needed. A larger JPEG is then decoded at a fraction of its size.

    Raises:
        ValueError: If the file is missing, damaged or too large.
    """
    if isinstance(image, np.ndarray):
        check_limit(image.shape[0] * image.shape[1], MAX_IMAGE_PIXELS, "pixels in one image")
        return image
    pillow = require("PIL.Image", extra="images")
    try:
        with warnings.catch_warnings(action="ignore", category=pillow.DecompressionBombWarning):
            file = pillow.open(image)
        with file:
            check_limit(file.width * file.height, MAX_IMAGE_PIXELS, f"pixels in {image}")
            if at_least is not None:
                file.draft("RGB", (at_least, at_least))
            return upright_pixels(file)
    except (OSError, SyntaxError, pillow.DecompressionBombError) as error:
        raise ValueError(
            f"cannot read the image {image}: {getattr(error, 'strerror', 0) or error}"
        ) from error


def _numbers(pixels: np.ndarray) -> str:
    return "real" if pixels.dtype.kind == "f" else "whole"


def _extent(pixels: np.ndarray) -> np.ndarray:
    """The least and the greatest value, but for a few dead or hot pixels, unless nothing else varies."""
    values = pixels[..., :3][np.isfinite(pixels[..., :3])]
    if not values.size:
        return np.zeros(2)
    least, low, high, most = np.quantile(values, [0, EXTREMES, 1 - EXTREMES, 1], method="nearest")
    return np.array([low, high] if low < high else [least, most], dtype=float)


def _white(most: float) -> float:
    """White at the least of the usual depths that holds a value."""
    return next((white for white in WHITES if most <= white), most)


def _range(extents: np.ndarray) -> tuple[float, float]:
    """That of a usual depth if the values fill enough of it, and otherwise their own."""
    low, high = float(extents.min()), float(extents.max())
    if low == high or (low >= 0 and high - low >= MIN_CONTRAST * _white(high)):
        return 0.0, float(_white(high))
    return low, high


def _usual_bytes(pixels: np.ndarray, from_file: bool) -> np.ndarray:
    """Files hold 16 bits or 8, and arrays run from 0 to 1 or to 255."""
    if from_file:
        return (pixels >> 8 if pixels.dtype.kind == "u" else pixels.clip(0, 255)).astype(np.uint8)
    if not (pixels.min() >= 0 and pixels.max() <= 255):
        raise ValueError("this model takes pixel values in 0..1 or 0..255: fit it again for other depths")
    return np.rint(pixels * 255.0 if pixels.dtype.kind != "i" and pixels.max() <= 1 else pixels).astype(
        np.uint8
    )
