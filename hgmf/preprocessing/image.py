"""Raw images."""

from functools import cached_property, partial

import numpy as np
from torch import nn

from hgmf.data.images import Tones
from hgmf.nn.stems.image_stem import ImageStem
from hgmf.preprocessing.image_files import MAX_TILES, ImageFiles
from hgmf.preprocessing.preprocessor import Loader, Samples
from hgmf.preprocessing.pretrained_image import GRID, IMAGE_MODEL, PretrainedImage
from hgmf.preprocessing.raw import RawPreprocessor
from hypergraph.search.column_maps import evenly_spaced

CNN_SIZE = 64
THUMBNAIL_SIZE = 8
MAX_TONE_IMAGES = 256


class ImagePreprocessor(RawPreprocessor):
    """Reads images with a pretrained backbone, a small CNN or the user's module.

    The last two need no pretrained model: the graph is then built on thumbnails.
    """

    kind = "image"
    defaults = {
        "network": "pretrained",
        "model": IMAGE_MODEL,
        "size": None,
        "grid": GRID,
        "finetune": False,
        "cache": True,
    }
    choices = RawPreprocessor.choices | {"network": ("pretrained", "cnn")}

    def _check_options(self) -> None:
        super()._check_options()
        if self.options["network"] == "cnn" and (
            self.options["finetune"] or self.options["model"] != IMAGE_MODEL
        ):
            raise ValueError(
                f"modality {self.name!r}: the 'cnn' network takes neither 'model' nor 'finetune'"
            )

    @cached_property
    def pretrained(self) -> PretrainedImage:
        options = self.options
        settings = options["size"], options["grid"], options["cache"], self.cache_dir
        return self._as_fitted(PretrainedImage(options["model"], *settings))

    @property
    def _from_scratch(self) -> bool:
        return self.module is not None or self.options["network"] == "cnn"

    @property
    def _size(self) -> int:
        return self.options["size"] or self.fitted["cnn_size"] if self._from_scratch else self.pretrained.size

    @property
    def trainable(self) -> bool:
        return super().trainable or self._from_scratch

    @property
    def shape(self) -> tuple[int, ...]:
        return (3, self._size, self._size) if self.trainable else super().shape

    def fit(self, samples: Samples) -> None:
        images = ImageFiles(samples.modality.take(), samples.label)
        tones = Tones.fit(map(images.stored, evenly_spaced(len(samples.rows), MAX_TONE_IMAGES)))
        self.fitted |= {"tones": vars(tones), "tiles": MAX_TILES}
        self.fitted |= {"cnn_size": CNN_SIZE, "thumbnail_size": THUMBNAIL_SIZE}
        super().fit(samples)

    def features(self, samples: Samples, tokens: bool) -> list[np.ndarray]:
        images = self._files(samples, keep=False)
        if self._from_scratch:
            size = self.fitted["thumbnail_size"]
            return [images.batch([i], size).reshape(1, -1) for i in range(len(images.items))]
        self._check_weights()
        return self.pretrained.features(images, tokens)

    def raw_loader(self, samples: Samples) -> Loader:
        images = self._files(samples, keep=True)
        if self._from_scratch:
            return partial(images.batch, size=self._size)
        return partial(self.pretrained.batch, images)

    def _files(self, samples: Samples, keep: bool) -> ImageFiles:
        tones = Tones(**self.fitted["tones"])
        return ImageFiles(samples.modality.take(), samples.label, keep, tones, self.fitted["tiles"])

    def default_stem(self, channels: int, dropout: float) -> nn.Module:
        if self._from_scratch:
            return ImageStem(channels, dropout, self.options["grid"])
        return super().default_stem(channels, dropout)
