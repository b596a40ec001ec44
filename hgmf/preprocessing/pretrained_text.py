"""Pretrained text encoders."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Tokens
from hgmf.nn.stems.backbones import POOLINGS, TextBackbone
from hgmf.preprocessing.pretrained import Pretrained
from hgmf.preprocessing.ragged import Ragged
from hgmf.preprocessing.sentence_modules import (
    dense_folders,
    load_dense,
    prescribed_pooling,
    prescribed_prefix,
)
from hypergraph.search.column_maps import blocks

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MAX_LENGTH = 128
MAX_CHARACTERS_PER_TOKEN = 100
TEXTS_AT_A_TIME = 1024


class PretrainedText(Pretrained):
    """Embeds texts with a frozen encoder: ``PretrainedText().embed(["a dog", "a cat"])``.

    Args:
        model: A hub name or a local folder.
        max_length: The most tokens that are read at once, within the model's own limit.
        cache: Whether to keep features on disk.
        cache_dir: Where, if not in the default folder.
        pooling: How tokens become one vector, if not as the model prescribes.
        prefix: What goes before every text, likewise.
    """

    tower = "text_model"
    projection = "text_projection"
    reads = "input_ids"

    def __init__(
        self,
        model: str | Path = TEXT_MODEL,
        max_length: int = MAX_LENGTH,
        cache: bool = True,
        cache_dir: str | Path | None = None,
        pooling: str | None = None,
        prefix: str | None = None,
    ) -> None:
        super().__init__(model, cache, cache_dir)
        self.max_length, self.pooling, self.prefix = max_length, pooling, prefix

    @cached_property
    def tokenizer(self) -> Any:
        """The model's tokenizer."""
        return self._load("AutoTokenizer")

    @cached_property
    def recipe(self) -> dict[str, Any]:
        family, projected = self.network.config.model_type, self._loaded.projection is not None
        full_windows = family.startswith("siglip")
        usual = "pooler" if family.startswith(("clip", "siglip")) else "mean"
        pooling = self.pooling or prescribed_pooling(self.model) or usual
        if pooling not in POOLINGS:
            raise ValueError(f"{self.model!r} pools by {pooling!r}: set 'pooling' to one of {list(POOLINGS)}")
        prefix = prescribed_prefix(self.model) if self.prefix is None else self.prefix
        return {
            "pooling": pooling,
            "prefix": prefix,
            "window": max(self._limit, sum(self._frame(prefix)) + 1),
            "fill": self.tokenizer.pad_token_id if full_windows else None,
            "projected": projected,
            "dense": dense_folders(self.model),
        }

    @cached_property
    def head(self) -> nn.Sequential:
        return nn.Sequential(*super().head, *(load_dense(self.model, f) for f in self.recipe["dense"]))

    @cached_property
    def backbone(self) -> nn.Module:
        recipe = self.recipe
        return TextBackbone(self.network, self.head, recipe["pooling"], recipe["window"], recipe["fill"])

    @property
    def _limit(self) -> int:
        positions = getattr(self.network.config, "max_position_embeddings", self.max_length)
        return min(self.max_length, self.tokenizer.model_max_length, positions)

    def _frame(self, prefix: str) -> tuple[int, int]:
        """The number of tokens before a text, with its prefix, and the number after it."""
        special = self.tokenizer("a", return_special_tokens_mask=True)["special_tokens_mask"]
        after = [*special[::-1], 0].index(0)
        return len(self.tokenizer(prefix.strip())["input_ids"]) - after, after

    def tokenize(self, texts: Sequence[str]) -> Ragged:
        """The token ids of one or more texts; each has at least one.

        A long text is cut into windows that lie end to end, each with the prefix and the special tokens.
        Under a recipe without windows it is cut short.
        """
        prefix, window = self.recipe["prefix"], self.recipe["window"]
        texts = [prefix + text.encode(errors="replace").decode() for text in texts]
        if window is None:
            texts = [text[: self._limit * MAX_CHARACTERS_PER_TOKEN] for text in texts]
        options = {"truncation": True, "max_length": self._limit} if window is None else {"verbose": False}
        frame, rows = self._frame(prefix), []
        for block in blocks(len(texts), 1, TEXTS_AT_A_TIME):
            for ids in self.tokenizer(texts[block], **options)["input_ids"]:
                long = window is not None and len(ids) > window
                rows.append(np.array(_windows(ids, window, *frame) if long else ids or [0], dtype=np.int64))
        return Ragged.of(rows)

    def features(self, texts: Sequence[str], tokens: bool) -> list[np.ndarray]:
        """For each text, its embedding ``[1, width]``, followed by its tokens' states if ``tokens``."""
        ids = self.tokenize(texts)
        contents = [hashlib.sha256(row.tobytes()).digest() for row in np.split(ids.steps, ids.starts[1:])]
        order = ids.lengths.argsort(kind="stable")

        def encode(positions: list[int]) -> Tokens:
            return self.backbone(torch.from_numpy(ids.pad(np.array(positions), -1)))

        return self._features(contents, encode, tokens, order)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """The pooled tokens of each text, scaled to a root mean square of one: ``[texts, width]``."""
        if not len(texts):
            return np.zeros((0, self.width), dtype=np.float32)
        return np.concatenate(self.features(texts, tokens=False))

    def _example(self) -> Tensor:
        return torch.zeros(1, 2, dtype=torch.long)


def _windows(ids: list[int], window: int, before: int, after: int) -> list[int]:
    """Repeats the first ``before`` and the last ``after`` ids around each piece of the rest."""
    start, body, end = ids[:before], ids[before : len(ids) - after], ids[len(ids) - after :]
    room = window - before - after
    return [token for at in range(0, len(body), room) for token in start + body[at : at + room] + end]
