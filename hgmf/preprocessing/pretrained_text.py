"""Pretrained text encoders."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hgmf.nn.stems.backbones import TextBackbone
from hgmf.preprocessing.pretrained import Pretrained
from hgmf.preprocessing.ragged import Ragged

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MAX_LENGTH = 128
MAX_CHARACTERS_PER_TOKEN = 100


class PretrainedText(Pretrained):
    """Embeds texts with a frozen encoder: ``PretrainedText().embed(["a dog", "a cat"])``.

    Args:
        model: A hub name or a local folder.
        max_length: The most tokens that are read of a text, within the model's own limit.
        cache: Whether to keep features on disk.
        cache_dir: Where, if not in the default folder.
    """

    tower = "text_model"
    reads = "input_ids"

    def __init__(
        self,
        model: str | Path = TEXT_MODEL,
        max_length: int = MAX_LENGTH,
        cache: bool = True,
        cache_dir: str | Path | None = None,
    ) -> None:
        super().__init__(model, cache, cache_dir)
        self.max_length = max_length

    @cached_property
    def tokenizer(self) -> Any:
        """The model's tokenizer."""
        return self._load("AutoTokenizer")

    @cached_property
    def backbone(self) -> nn.Module:
        return TextBackbone(self.network)

    def tokenize(self, texts: Sequence[str]) -> Ragged:
        """The token ids of one or more texts; each has at least one."""
        positions = getattr(self.network.config, "max_position_embeddings", self.max_length)
        length = min(self.max_length, self.tokenizer.model_max_length, positions)
        clipped = [
            text[: length * MAX_CHARACTERS_PER_TOKEN].encode(errors="replace").decode() for text in texts
        ]
        ids = self.tokenizer(clipped, truncation=True, max_length=length)["input_ids"]
        return Ragged.of([np.array(row or [0], dtype=np.int64) for row in ids])

    def features(self, texts: Sequence[str], tokens: bool) -> list[np.ndarray]:
        """For each text, its embedding ``[1, width]``, followed by its tokens' states if ``tokens``."""
        ids = self.tokenize(texts)
        contents = [hashlib.sha256(row.tobytes()).digest() for row in np.split(ids.steps, ids.starts[1:])]
        order = ids.lengths.argsort(kind="stable")
        return self._features(contents, lambda at: torch.from_numpy(ids.pad(np.array(at), -1)), tokens, order)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """The mean token of each text, scaled to a root mean square of one: ``[texts, width]``."""
        if not len(texts):
            return np.zeros((0, self.width), dtype=np.float32)
        return np.concatenate(self.features(texts, tokens=False))

    def _example(self) -> Tensor:
        return torch.zeros(1, 2, dtype=torch.long)
