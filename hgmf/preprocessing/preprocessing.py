"""The fitted preprocessing of every modality of a data set."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import Tensor, nn

from hgmf.data.multimodal_data import MultimodalData
from hgmf.preprocessing.image import ImagePreprocessor
from hgmf.preprocessing.inputs import Inputs
from hgmf.preprocessing.preprocessor import Preprocessor, Samples
from hgmf.preprocessing.sequence import SequencePreprocessor
from hgmf.preprocessing.table import TablePreprocessor
from hgmf.preprocessing.text import TextPreprocessor
from hgmf.preprocessing.vector import VectorPreprocessor
from hypergraph.samples.modality import Modality

Options = Mapping[str, Mapping[str, Any] | nn.Module]

PREPROCESSORS: dict[str, type[Preprocessor]] = {
    preprocessor.kind: preprocessor
    for preprocessor in (
        VectorPreprocessor,
        TablePreprocessor,
        SequencePreprocessor,
        ImagePreprocessor,
        TextPreprocessor,
    )
}


class Preprocessing:
    """Gives each modality a fixed embedding for the graph, batch tensors, and a network that reads them.

    Attributes:
        names: The modalities, in the order of every list that this class returns.
        kinds: The kind of each.
        trainable: Whether any modality calls for gradient training.
    """

    def __init__(self, parts: list[Preprocessor]) -> None:
        self.parts = parts
        self.names = [part.name for part in parts]
        self.kinds = [part.kind for part in parts]
        self.trainable = any(part.trainable for part in parts)

    @classmethod
    def fit(
        cls,
        data: MultimodalData,
        options: Options | None = None,
        tokens: bool = False,
        cache_dir: str | Path | None = None,
    ) -> Self:
        """Fits on the cells that are present. Labels are not read.

        Args:
            data: The samples.
            options: For any modality, its options or a module of your own.
            tokens: Whether pretrained models give words and patches rather than pooled features.
            cache_dir: Where frozen features are kept, in place of the user's cache folder.
        """
        given = _by_modality(options, data.names)
        folder = None if cache_dir is None else Path(cache_dir)
        parts = [
            PREPROCESSORS[modality.kind](name, given[name], tokens, folder)
            for name, modality in data.modalities.items()
        ]
        if data.links and not data.present.any():  # Links carry it all, so one row of zeros gives the widths.
            data = MultimodalData({name: np.zeros((1, m.width or 1)) for name, m in data.modalities.items()})
        for part, samples in _pair(parts, data):
            if not len(samples.rows):
                raise ValueError(f"modality {part.name!r} is absent from every sample: leave it out")
            part.fit(samples)
            part.measure_module(samples)
            part.fitted["embedding_width"] = part.embed(samples.spaced(1)).shape[1]
        return cls(parts)

    def embed(self, data: MultimodalData) -> dict[str, Modality]:
        """Each modality's fixed float32 embedding, in search space."""
        embedded = {}
        for part, samples in _pair(self.parts, data):
            nothing = np.zeros((0, part.fitted["embedding_width"]), dtype=np.float32)
            values = part.embed(samples) if len(samples.rows) else nothing
            embedded[part.name] = Modality("vector", values, samples.positions, None)
        return embedded

    def columns(
        self, data: MultimodalData, embedded: Mapping[str, Modality] | None = None
    ) -> dict[str, Modality]:
        """Each modality's standardised float32 columns, dense or CSR, before any projection.

        Images and text have none, and are left out. Each part's ``origins`` names the columns.

        Args:
            data: The samples.
            embedded: What :meth:`embed` gave for them. It is shared wherever nothing was projected.
        """
        columns = {}
        for part, samples in _pair(self.parts, data):
            if not len(part.origins):
                continue
            if embedded is not None and not part.projected:
                columns[part.name] = embedded[part.name]
                continue
            nothing = np.zeros((0, len(part.origins)), dtype=np.float32)
            values = part.columns(samples) if len(samples.rows) else nothing
            columns[part.name] = Modality("vector", values, samples.positions, None)
        return columns

    def notes(self, data: MultimodalData) -> list[str]:
        """What a user must be told about new data, such as unseen categories and absent columns."""
        pairs = [(part, samples) for part, samples in _pair(self.parts, data) if len(samples.rows)]
        return [f"modality {part.name!r}: {note}" for part, samples in pairs for note in part.notes(samples)]

    def inputs(self, data: MultimodalData) -> Inputs:
        """The source of the batches that the stems read."""
        return Inputs(_pair(self.parts, data))

    def stems(self, channels: int, dropout: float) -> list[nn.Module]:
        """A fresh network per modality, from a batch of the rows that have it to tokens."""
        return [part.stem(channels, dropout) for part in self.parts]

    def restore(self, m: int, tensor: Tensor) -> np.ndarray:
        """Returns a batch of the ``m``-th modality, a vector or a sequence, to the user's units."""
        part = self.parts[m]
        if part.kind not in ("vector", "sequence"):
            raise ValueError(f"modality {part.name!r} ({part.kind}) cannot be restored to its own units")
        return part.scaler.invert(tensor.detach().cpu().numpy())

    def state(self) -> dict[str, Any]:
        """The tree that :func:`hypergraph.files.storage.write` saves. It holds no raw text or image."""
        return {
            "tokens": any(part.tokens for part in self.parts),
            "parts": [part.state() for part in self.parts],
        }

    @classmethod
    def from_state(cls, tree: dict[str, Any], modules: Options | None = None) -> Self:
        """Restores what :meth:`state` returned.

        Args:
            tree: The state.
            modules: For each modality that had one, the user's module. Options here replace the saved
                ones, such as the ``model`` folder where it has moved.
        """
        given = _by_modality(modules, [saved["name"] for saved in tree["parts"]])
        parts = []
        for saved in tree["parts"]:
            name = saved["name"]
            part = PREPROCESSORS[saved["kind"]](name, saved["options"] | given[name], tree["tokens"], None)
            part.load_state(saved)
            parts.append(part)
        return cls(parts)


def _pair(parts: list[Preprocessor], data: MultimodalData) -> list[tuple[Preprocessor, Samples]]:
    return [(part, Samples(part.name, data.modalities[part.name], data.ids)) for part in parts]


def _by_modality(options: Options | None, names: list[str]) -> dict[str, dict[str, Any]]:
    given: dict[str, dict[str, Any]] = {name: {} for name in names}
    for name, value in (options or {}).items():
        if name not in given:
            raise ValueError(f"options were given for {name!r}, but the modalities are {names}")
        if not isinstance(value, Mapping | nn.Module):
            raise ValueError(f"modality {name!r} takes a dict of options or an nn.Module, not {value!r}")
        given[name] = {"module": value} if isinstance(value, nn.Module) else dict(value)
    return given
