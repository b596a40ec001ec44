"""What images and text share: a pretrained model, frozen or fine-tuned."""

import copy
from functools import cached_property
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from hgmf.nn.stems.backbone_stem import BackboneStem
from hgmf.preprocessing.preprocessor import Loader, Preprocessor, Samples
from hgmf.preprocessing.pretrained import Pretrained
from hgmf.preprocessing.ragged import Ragged
from hgmf.preprocessing.scaler import Scaler
from hypergraph.search.search_space import SearchSpace

Model = TypeVar("Model", bound=Pretrained)


class RawPreprocessor(Preprocessor):
    """Batches hold frozen features, or the raw input where a network trains on it.

    Either way, the graph is built on frozen features.
    """

    choices = {"finetune": (False, True), "cache": (True, False)}

    @cached_property
    def pretrained(self) -> Pretrained:
        """The frozen model."""
        raise NotImplementedError

    def features(self, samples: Samples, tokens: bool) -> list[np.ndarray]:
        """Each sample's frozen summary ``[1, width]``, followed by its tokens if asked."""
        raise NotImplementedError

    def raw_loader(self, samples: Samples) -> Loader:
        """A function from positions to pixels or token ids."""
        raise NotImplementedError

    def _check_options(self) -> None:
        super()._check_options()
        if self.options["finetune"] and self.module is not None:
            raise ValueError(f"modality {self.name!r}: give either 'finetune' or 'module', not both")

    def _as_fitted(self, pretrained: Model) -> Model:
        """Fitting records the model's recipe, and from then on the record decides."""
        if "recipe" in self.fitted:
            pretrained.recipe = self.fitted["recipe"]
        self.fitted["recipe"] = pretrained.recipe
        return pretrained

    def _check_weights(self) -> None:
        if self.fitted.setdefault("fingerprint", self.pretrained.fingerprint) != self.pretrained.fingerprint:
            raise ValueError(
                f"modality {self.name!r}: the weights of {self.pretrained.model!r} have changed since fit"
            )

    @property
    def trainable(self) -> bool:
        return super().trainable or self.options["finetune"]

    @property
    def shape(self) -> tuple[int, ...]:
        return (1, *super().shape) if self.tokens else super().shape

    @property
    def origins(self) -> np.ndarray:
        return np.zeros(0, dtype=int)

    def fit(self, samples: Samples) -> None:
        # Tokens come from the same pass through the model, and are cached for the batches.
        features = self.features(samples, self.tokens and not self.trainable)
        summaries = np.stack([rows[0] for rows in features])
        self.scaler = Scaler.fit(summaries)
        self.space = SearchSpace.fit(summaries, may_be_counts=False)

    def embed(self, samples: Samples) -> np.ndarray:
        return self.space.transform(np.concatenate(self.features(samples, tokens=False)))

    def loader(self, samples: Samples) -> Loader:
        if self.trainable:
            return self.raw_loader(samples)
        features = Ragged.of([self.scaler.transform(rows) for rows in self.features(samples, self.tokens)])
        return features.pad if self.tokens else features.steps.__getitem__

    def default_stem(self, channels: int, dropout: float) -> nn.Module:
        if not self.options["finetune"]:
            return super().default_stem(channels, dropout)
        mean, scale = (torch.tensor(part, dtype=torch.float32) for part in self.scaler)
        backbone = copy.deepcopy(self.pretrained.backbone)
        return BackboneStem(backbone, mean, scale, channels, dropout, self.tokens)
