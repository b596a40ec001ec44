"""Pretrained models from `transformers`, by hub name or local folder.

Only safetensors weights are read, and code that comes with a model is never run.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Tokens
from hgmf.preprocessing.feature_cache import FeatureCache, default_folder
from hypergraph.extras import require

BATCH_SIZE = 16
CACHE_FORMAT = 2


class Loaded(NamedTuple):
    """What is kept of a model: the part that is used, its projection if any, and its configuration."""

    network: Any
    projection: nn.Module | None
    config: str


class Pretrained:
    """A frozen model, loaded on first use, whose features are cached by content and by weights.

    Args:
        model: A hub name or a local folder.
        cache: Whether to keep features on disk.
        cache_dir: Where; by default the folder named by ``HGMF_CACHE``, or ``~/.cache/hgmf``.

    Attributes:
        tower: The part to use of a model that reads both text and images.
        projection: The layer by which such a model maps that part's output to the space of both.
        reads: The argument by which a model of this kind takes its input.
    """

    tower: ClassVar[str]
    projection: ClassVar[str]
    reads: ClassVar[str]

    def __init__(self, model: str | Path, cache: bool = True, cache_dir: str | Path | None = None) -> None:
        self.model = str(model)
        self.cache = cache
        self.cache_dir = cache_dir
        self._latest: dict[str, np.ndarray] = {}

    @property
    def network(self) -> Any:
        """The `transformers` model, in evaluation mode."""
        return self._loaded.network

    @cached_property
    def recipe(self) -> dict[str, Any]:
        """How the model prescribes that it be fed and pooled. A fitted model sets the one that it saved."""
        raise NotImplementedError

    @cached_property
    def head(self) -> nn.Sequential:
        """The layers that follow the pooling."""
        projection = self._loaded.projection
        return nn.Sequential(*[projection] if projection and self.recipe["projected"] else [])

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the weights."""
        digest = hashlib.sha256()
        for part in (self.network, self.head):
            for name, weight in sorted(part.named_parameters()) + sorted(part.named_buffers()):
                if "pooler" not in name:
                    digest.update(weight.detach().numpy().tobytes())
        return digest.hexdigest()

    @cached_property
    def backbone(self) -> nn.Module:
        """The network as a function from a batch to tokens, the first of which sums up the row."""
        raise NotImplementedError

    @property
    def settings(self) -> tuple[Any, ...]:
        """Whatever decides the features, other than the content, the model and the recipe."""
        return ()

    def _load(self, loader: str, **options: Any) -> Any:
        auto = getattr(require("transformers", extra="pretrained"), loader)
        try:
            return auto.from_pretrained(self.model, trust_remote_code=False, **options)
        except Exception as error:  # The hub client, safetensors and tokenizers each have their own classes.
            cause = str(error).strip().partition("\n")[0]
            raise ValueError(f"cannot load the pretrained model {self.model!r}: {cause}") from error

    @cached_property
    def _loaded(self) -> Loaded:
        logging = require("transformers", extra="pretrained").logging
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()  # It would report the classifier head that is left behind.
        hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
        try:
            with torch.random.fork_rng([]):
                model, report = self._load(
                    "AutoModel", use_safetensors=True, dtype=torch.float32, output_loading_info=True
                )
        finally:
            logging.set_verbosity(verbosity)
            logging.set_tqdm_hook(hook)
        lacking = sorted(key for key in report["missing_keys"] if "pooler" not in key)
        network = (
            model.get_encoder() if model.config.is_encoder_decoder else getattr(model, self.tower, model)
        )
        if lacking:
            raise ValueError(f"the pretrained model {self.model!r} lacks weights, such as {lacking[0]}")
        if network.main_input_name != self.reads:
            raise ValueError(f"the model {self.model!r} reads {network.main_input_name}, not {self.reads}")
        if hasattr(network.config, "mask_ratio"):  # A masked autoencoder would drop patches at random.
            network.config.mask_ratio = 0.0
        return Loaded(network.eval(), getattr(model, self.projection, None), model.config.to_json_string())

    def _features(
        self, contents: Sequence[bytes], encode: Callable[[list[int]], Tokens], tokens: bool, order: Any
    ) -> list[np.ndarray]:
        """Each item's tokens ``[length, width]``, or its summary alone ``[1, width]``.

        Args:
            contents: A digest of each item.
            encode: Runs the backbone on some positions.
            tokens: Whether all tokens are wanted.
            order: The order in which positions are best batched.
        """
        width = self.width
        prefix = "tokens:" if tokens else "summary:"
        keys = [prefix + content.hex() for content in contents]
        found = {key: self._latest[key] for key in keys if key in self._latest}
        disk = self._disk() if self.cache else None
        if disk is not None:
            stored = disk.read(set(keys) - found.keys())
            found |= {key: flat.reshape(-1, width) for key, flat in stored.items()}
        wanted = list({keys[i]: i for i in order if keys[i] not in found}.values())
        for start in range(0, len(wanted), BATCH_SIZE):
            positions = wanted[start : start + BATCH_SIZE]
            with torch.no_grad():
                states, mask = encode(positions)
            new = {}
            for position, row, keep in zip(positions, states, mask):
                new["summary:" + contents[position].hex()] = row[:1].numpy().copy()
                if tokens:
                    new[keys[position]] = row[keep].numpy()
            found |= new
            if disk is not None:
                disk.write(new)
        if len(found) >= len(self._latest):
            self._latest = found
        return [found[key] for key in keys]

    def _disk(self) -> FeatureCache:
        identity = repr((CACHE_FORMAT, self.fingerprint, self._loaded.config, self.recipe, self.settings))
        folder = default_folder() if self.cache_dir is None else Path(self.cache_dir)
        return FeatureCache(folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.sqlite")

    @cached_property
    def width(self) -> int:
        """The width of the features."""
        return self._try(self.backbone).states.shape[-1]

    def _try(self, network: Callable[[Tensor], Any]) -> Any:
        try:
            with torch.no_grad(), torch.random.fork_rng([]):
                return network(self._example())
        except (RuntimeError, ValueError, AttributeError) as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(f"the pretrained model {self.model!r} does not run: {cause}") from error

    def _example(self) -> Tensor:
        raise NotImplementedError
