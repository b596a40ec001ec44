"""The interface of one modality's preprocessing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from torch import nn

from hgmf.data.schema import name_some
from hgmf.nn.copying import deep_copy
from hgmf.nn.stems.module_stem import ModuleStem, module_tokens
from hgmf.nn.stems.vector_stem import VectorStem
from hgmf.preprocessing.scaler import Scaler
from hypergraph.samples.modality import Modality
from hypergraph.search.column_maps import evenly_spaced
from hypergraph.search.search_space import MAX_FIT_ROWS, SearchSpace

Loader = Callable[[np.ndarray], np.ndarray]
MAX_NAMED = 20


@dataclass
class Samples:
    """The samples that have one modality. A position counts among these alone."""

    name: str
    modality: Modality
    ids: pd.Index | None

    @cached_property
    def rows(self) -> np.ndarray:
        """Each position's row in the data."""
        return np.flatnonzero(self.modality.present)

    @property
    def positions(self) -> np.ndarray:
        """Each row's position; -1 where the modality is absent."""
        present = self.modality.present
        return np.where(present, np.cumsum(present) - 1, -1)

    def spaced(self, most: int = MAX_FIT_ROWS) -> "Samples":
        """At most ``most`` of the samples, evenly spaced from the first on."""
        rows = self.rows[evenly_spaced(len(self.rows), most)]
        return Samples(self.name, self.modality[rows], None if self.ids is None else self.ids[rows])

    def label(self, position: int) -> str:
        """Names a sample in an error."""
        row = self.rows[position]
        return f"modality {self.name!r}, row {row}" + ("" if self.ids is None else f" (id {self.ids[row]!r})")


class Preprocessor:
    """One modality's fitted preprocessing. A subclass serves one kind.

    Args:
        name: The modality's name.
        options: The user's options, which are checked against ``defaults``.
        tokens: Whether networks get words and patches rather than pooled features.
        cache_dir: Where frozen features are kept.

    Attributes:
        defaults: Every option of the kind, other than ``module``, with its default.
        choices: The values allowed for each option that has a fixed set.
        fitted: What ``fit`` learnt, other than the scaler and the search space.
        ragged: Whether the second axis of a batch is padded.
    """

    kind: ClassVar[str]
    defaults: ClassVar[dict[str, Any]] = {}
    choices: ClassVar[dict[str, tuple[Any, ...]]] = {}
    ragged: ClassVar[bool] = False
    scaler: Scaler
    space: SearchSpace

    def __init__(self, name: str, options: Mapping[str, Any], tokens: bool, cache_dir: Path | None) -> None:
        self.name = name
        self.tokens = tokens
        self.cache_dir = cache_dir
        self.module: nn.Module | None = options.get("module")
        self.options = self.defaults | {key: value for key, value in options.items() if key != "module"}
        self.fitted: dict[str, Any] = {}
        self._check_options()

    def _check_options(self) -> None:
        where = f"modality {self.name!r} ({self.kind})"
        if not isinstance(self.module, nn.Module | None):
            raise ValueError(f"{where}: 'module' must be an nn.Module, not {self.module!r}")
        for key, value in self.options.items():
            if key not in self.defaults:
                raise ValueError(f"{where} has no option {key!r}; it takes {[*self.defaults, 'module']}")
            if key in self.choices:
                if value not in self.choices[key]:
                    raise ValueError(f"{where}: {key!r} must be one of {self.choices[key]}, not {value!r}")
            elif key == "prefix":
                if not isinstance(value, str | None):
                    raise ValueError(f"{where}: 'prefix' must be text, not {value!r}")
            elif key == "model":
                if not isinstance(value, str | Path):
                    raise ValueError(f"{where}: 'model' must be a hub name or a folder, not {value!r}")
                self.options[key] = str(Path(value).resolve()) if Path(value).is_dir() else str(value)
            elif value is not self.defaults[key] and (type(value) is not int or value < 1):
                raise ValueError(f"{where}: {key!r} must be a positive integer, not {value!r}")

    @property
    def trainable(self) -> bool:
        """Whether the modality calls for gradient training."""
        return self.module is not None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one row of a batch, with a length of one where it varies."""
        return (len(self.scaler.mean),)

    @property
    def window(self) -> int | None:
        """The length of the pieces in which a user's module reads a row, if it has pieces."""
        return None

    def blank(self, rows: int) -> np.ndarray:
        """A batch in which no sample has the modality."""
        return np.full((rows, *self.shape), np.nan, dtype=np.float32)

    def fit(self, samples: Samples) -> None:
        """Fits ``scaler``, ``space`` and ``fitted``."""
        raise NotImplementedError

    def embed(self, samples: Samples) -> np.ndarray:
        """The fixed embedding of each sample, in search space."""
        raise NotImplementedError

    @property
    def origins(self) -> np.ndarray:
        """The user's column or channel behind each of :meth:`columns`; -1 for none."""
        return self.space.origins

    @property
    def projected(self) -> bool:
        """Whether the embedding differs from :meth:`columns`."""
        return self.space.components is not None

    @property
    def reversible(self) -> bool:
        """Whether :meth:`pull_back` can do without the values of samples that were given to ``fit``."""
        return self.space.components is None or self.space.exact

    def columns(self, samples: Samples) -> Any:
        """The standardised float32 columns of each sample, before any projection: dense or CSR."""
        raise NotImplementedError

    def pull_back(
        self, x: np.ndarray, gradient: np.ndarray, given: Modality | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Carries embeddings and gradients back to :meth:`columns`, keeping the sum of their product.

        Args:
            x: Embeddings ``[rows, width]``, zero where the modality is absent.
            gradient: A gradient at each of them.
            given: The values of the same rows. Needed unless :attr:`reversible`.

        Returns:
            The columns and the gradient with respect to them, both dense ``[rows, len(origins)]``.
        """
        if not self.projected:
            return x, gradient
        if given is None:
            return self._pull_back(x, gradient, None)
        has = given.present
        wide = np.zeros((2, len(x), len(self.origins)), dtype=np.float32)
        if has.any():
            wide[:, has] = self._pull_back(x[has], gradient[has], Samples(self.name, given, None))
        return wide[0], wide[1]

    def _pull_back(
        self, x: np.ndarray, gradient: np.ndarray, samples: Samples | None
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.space.pull_back(x, gradient, None if samples is None else self.columns(samples))

    def notes(self, samples: Samples) -> list[str]:
        """What a user must be told about new samples."""
        modality, notes = samples.modality, []
        if modality.lacking and modality.columns:
            names = name_some((modality.columns[c] for c in modality.lacking), MAX_NAMED)
            share = f"{len(modality.lacking):,} of the {modality.width:,}"
            notes.append(f"{share} fitted columns are absent, and count as empty: {names}")
        if modality.ignored:
            notes.append(
                f"columns that it was not fitted on are ignored: {name_some(modality.ignored, MAX_NAMED)}"
            )
        return notes

    def loader(self, samples: Samples) -> Loader:
        """A function from positions to a batch."""
        raise NotImplementedError

    def default_stem(self, channels: int, dropout: float) -> nn.Module:
        """The network that reads a batch where the user gave none."""
        return VectorStem(self.shape[-1], channels, dropout)

    def stem(self, channels: int, dropout: float) -> nn.Module:
        """A fresh network; a user's module is copied, so that training leaves it as it was."""
        if self.module is None:
            return self.default_stem(channels, dropout)
        module = deep_copy(self.module)
        return ModuleStem(module, self.fitted["module_width"], channels, dropout, self.ragged, self.window)

    def measure_module(self, samples: Samples) -> None:
        """Learns the output width of the user's module from one sample."""
        if self.module is None:
            return
        x = torch.from_numpy(self.loader(samples.spaced(1))(np.array([0])))[:, : self.window]
        try:
            with torch.no_grad(), torch.random.fork_rng([]):
                output = module_tokens(deep_copy(self.module).cpu().eval(), x)
        except (RuntimeError, ValueError, TypeError, IndexError) as error:
            cause = str(error).partition("\n")[0]
            message = (
                f"modality {self.name!r}: the module failed on a batch of shape {list(x.shape)}: {cause}"
            )
            raise ValueError(message) from error
        self.fitted["module_width"] = output.shape[-1]

    def state(self) -> dict[str, Any]:
        """The options and everything fitted."""
        tree = {"name": self.name, "kind": self.kind, "options": self.options, "fitted": self.fitted}
        return tree | {"scaler": tuple(self.scaler), "space": self.space.state()}

    def load_state(self, tree: dict[str, Any]) -> None:
        """Restores what :meth:`state` returned."""
        self.fitted = tree["fitted"]
        self.scaler = Scaler(*tree["scaler"])
        self.space = SearchSpace.from_state(tree["space"])
        if "module_width" not in self.fitted:
            self.module = None
        elif self.module is None:
            raise ValueError(f"modality {self.name!r} used your own module: pass it again in `modalities`")


def absorb(columns: np.ndarray, gradient: np.ndarray, amounts: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Makes the least change to a gradient that adds to the sum of ``columns * gradient`` in each group.

    Args:
        columns: ``[rows, columns]``.
        gradient: The same.
        amounts: What to add, ``[rows, groups]``.
        groups: Each column's group; -1 for none.
    """
    member = groups[:, None] == np.arange(amounts.shape[1])
    rates = amounts / np.maximum(np.square(columns) @ member, 1e-12)
    return (gradient + columns * (rates @ member.T)).astype(np.float32)
