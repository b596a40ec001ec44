"""Pretrained image backbones."""

from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Tokens
from hgmf.nn.stems.backbones import ImageBackbone
from hgmf.preprocessing.image_files import ImageFiles, resize
from hgmf.preprocessing.pretrained import BATCH_SIZE, Pretrained

IMAGE_MODEL = "microsoft/resnet-18"
GRID = 3


class PretrainedImage(Pretrained):
    """Embeds images with a frozen backbone.

    A square image is treated just as the model's processor treats it. Any other is cut into nearly square
    tiles, which are resized with no crop, and whose features are averaged.

    Args:
        model: A hub name or a local folder.
        size: The side of the square that the model sees; by default the one it was trained on.
        grid: Patches are pooled to ``grid`` by ``grid`` tokens.
        cache: Whether to keep features on disk.
        cache_dir: Where, if not in the default folder.
    """

    tower = "vision_model"
    projection = "visual_projection"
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

    @cached_property
    def recipe(self) -> dict[str, Any]:
        output = self._try(lambda pixels: self.network(pixel_values=pixels))
        pooled, states = getattr(output, "pooler_output", None), output.last_hidden_state
        width = states.shape[1 if states.dim() == 4 else 2]
        # A pooler with a dense layer, as in ViT, is one that the model's own classifier goes without.
        spare = hasattr(getattr(self.network, "pooler", None), "dense")
        return {
            "processor": True,
            "pooler": pooled is not None and pooled[0].numel() == width and not spare,
            "projected": self._loaded.projection is not None,
        }

    @property
    def settings(self) -> tuple[Any, ...]:
        return self._size, self.grid, self._processor.to_json_string()

    @cached_property
    def backbone(self) -> nn.Module:
        processor, mean, std = self._processor, [0.0], [1.0]
        if not self.recipe["processor"] and processor.do_normalize:
            mean, std = processor.image_mean, processor.image_std
        return ImageBackbone(self.network, self.head, self.recipe["pooler"], mean, std, self.grid)

    def batch(self, images: ImageFiles, positions: Iterable[int]) -> np.ndarray:
        """The backbone's input, with each image squeezed into one square."""
        if not self.recipe["processor"]:
            return images.batch(positions, self.size)
        return np.stack([self._process(images.square(int(at), self.size), False) for at in positions])

    def features(self, images: ImageFiles, tokens: bool) -> list[np.ndarray]:
        """For each image, its embedding ``[1, width]``, followed by its patches if ``tokens``."""
        order = range(len(images.items))
        contents = [images.digest(position) for position in order]
        return self._features(contents, partial(self._encode, images), tokens, order)

    def _encode(self, images: ImageFiles, positions: list[int]) -> Tokens:
        views = [self._views(images, position) for position in positions]
        batches = torch.from_numpy(np.concatenate(views)).split(BATCH_SIZE)
        tiles = torch.cat([self.backbone(batch).states for batch in batches])
        states = torch.stack([own.mean(0) for own in tiles.split([len(view) for view in views])])
        return Tokens(states, states.new_ones(states.shape[:2], dtype=torch.bool))

    def _views(self, images: ImageFiles, position: int) -> np.ndarray:
        """The backbone's input for each tile of an image."""
        if not images.max_tiles:
            return self.batch(images, [position])
        tiles = images.tiles(position, self.size)
        if self._size is None and len(tiles) == 1 and tiles[0].shape[0] == tiles[0].shape[1]:
            pixels = self._process(tiles[0], True)
            if pixels.shape[1:] == (self.size, self.size):
                return pixels[None]
        return np.stack([self._process(resize(tile, self.size), False) for tile in tiles])

    def _process(self, pixels: np.ndarray, geometry: bool) -> np.ndarray:
        """The processor's scaling and channel order, after its resizing and cropping if ``geometry``."""
        options = {} if geometry else {"do_resize": False, "do_center_crop": False}
        output = self._processor(pixels, input_data_format="channels_last", return_tensors="np", **options)
        return output["pixel_values"][0].astype(np.float32)

    def _example(self) -> Tensor:
        return torch.zeros(1, 3, self.size, self.size)
