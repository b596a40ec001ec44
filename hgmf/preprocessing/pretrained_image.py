"""Pretrained image backbones."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hgmf.nn.stems.backbones import ImageBackbone
from hgmf.preprocessing.image_files import ImageFiles
from hgmf.preprocessing.pretrained import Pretrained

IMAGE_MODEL = "microsoft/resnet-18"
GRID = 3


class PretrainedImage(Pretrained):
    """Embeds images with a frozen backbone.

    Args:
        model: A hub name or a local folder.
        size: The side of the square that the model sees; by default the one it was trained on.
        grid: Patches are pooled to ``grid`` by ``grid`` tokens.
        cache: Whether to keep features on disk.
        cache_dir: Where, if not in the default folder.
    """

    tower = "vision_model"
    reads = "pixel_values"

    def __init__(
        self,
        model: str | Path = IMAGE_MODEL,
        size: int | None = None,
        grid: int = GRID,
        cache: bool = True,
        cache_dir: str | Path | None = None,
    ) -> None:
        super().__init__(model, cache, cache_dir)
        self._size = size
        self.grid = grid

    @cached_property
    def _processor(self) -> Any:
        return self._load("AutoImageProcessor", backend="pil")

    @property
    def size(self) -> int:
        """The side of the square that the model sees."""
        processor = self._processor
        native = processor.crop_size if getattr(processor, "do_center_crop", False) else processor.size
        return self._size or native.get("height") or native.get("shortest_edge")

    @property
    def _normalisation(self) -> tuple[Sequence[float], Sequence[float]]:
        processor = self._processor
        return (processor.image_mean, processor.image_std) if processor.do_normalize else ([0.0], [1.0])

    @property
    def settings(self) -> tuple[Any, ...]:
        return self.size, self.grid, self._normalisation

    @cached_property
    def backbone(self) -> nn.Module:
        return ImageBackbone(self.network, *self._normalisation, self.grid)

    def features(self, images: ImageFiles, tokens: bool) -> list[np.ndarray]:
        """For each image, its embedding ``[1, width]``, followed by its patches if ``tokens``."""
        order = range(len(images.items))
        contents = [images.digest(position) for position in order]
        return self._features(
            contents, lambda at: torch.from_numpy(images.batch(at, self.size)), tokens, order
        )

    def _example(self) -> Tensor:
        return torch.zeros(1, 3, self.size, self.size)
