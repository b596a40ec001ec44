"""Raw text."""

from functools import cached_property, partial

import numpy as np

from hgmf.nn.stems.backbones import POOLINGS
from hgmf.preprocessing.preprocessor import Loader, Samples
from hgmf.preprocessing.pretrained_text import MAX_LENGTH, TEXT_MODEL, PretrainedText
from hgmf.preprocessing.raw import RawPreprocessor


class TextPreprocessor(RawPreprocessor):
    """Reads text with a pretrained encoder. A network that trains on it gets that encoder's token ids."""

    kind = "text"
    defaults = {
        "model": TEXT_MODEL,
        "max_length": MAX_LENGTH,
        "pooling": None,
        "prefix": None,
        "finetune": False,
        "cache": True,
    }
    choices = RawPreprocessor.choices | {"pooling": (None, *POOLINGS)}
    ragged = True

    @cached_property
    def pretrained(self) -> PretrainedText:
        options = self.options
        settings = options["cache"], self.cache_dir, options["pooling"], options["prefix"]
        return self._as_fitted(PretrainedText(options["model"], options["max_length"], *settings))

    @property
    def window(self) -> int | None:
        return self.fitted["recipe"]["window"]

    @property
    def shape(self) -> tuple[int, ...]:
        return (1,) if self.trainable else super().shape

    def blank(self, rows: int) -> np.ndarray:
        return np.full((rows, 1), -1, dtype=np.int64) if self.trainable else super().blank(rows)

    def features(self, samples: Samples, tokens: bool) -> list[np.ndarray]:
        self._check_weights()
        return self.pretrained.features(samples.modality.take(), tokens)

    def raw_loader(self, samples: Samples) -> Loader:
        return partial(self.pretrained.tokenize(samples.modality.take()).pad, fill=-1)
