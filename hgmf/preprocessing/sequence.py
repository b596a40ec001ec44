"""Sequences of unequal length."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import nn

from hgmf.nn.stems.conv_stem import ConvStem
from hgmf.nn.stems.lstm_stem import LSTMStem
from hgmf.preprocessing.preprocessor import Loader, Preprocessor, Samples, absorb
from hgmf.preprocessing.ragged import Ragged
from hgmf.preprocessing.random_kernels import RandomKernels
from hgmf.preprocessing.scaler import Scaler
from hgmf.preprocessing.summaries import SUMMARIES, Summaries
from hypergraph.search.column_maps import evenly_spaced
from hypergraph.search.search_space import SearchSpace

NETWORKS = {None: ConvStem, "conv": ConvStem, "lstm": LSTMStem}
MAX_KERNEL_FIT_ROWS = 2048
KERNEL_AXES = 384
MIN_CHANGES = 6
SUMMARY_SHARES = (0.2, 0.6)
ROUNDING = 1e-4
CHUNK_CELLS = 1 << 20
CHUNK_ROWS = 1024


class SequencePreprocessor(Preprocessor):
    """Standardises each channel. A gap takes the last value seen, or before the first the channel's mean.

    Steps after a sequence's last value are padding. The fixed embedding holds summaries of each channel,
    and then the principal axes of :class:`RandomKernels`' features.

    Attributes:
        kernels: ``None`` where a sequence changes so few times that its summaries tell all.
        kernel_space: The map of their features.
    """

    kind = "sequence"
    defaults = {"network": None}
    choices = {"network": tuple(NETWORKS)}
    ragged = True
    kernels: RandomKernels | None = None
    kernel_space: SearchSpace

    @property
    def trainable(self) -> bool:
        return super().trainable or self.options["network"] is not None

    @property
    def shape(self) -> tuple[int, ...]:
        return (1, len(self.scaler.mean))

    @property
    def origins(self) -> np.ndarray:
        return np.append(np.tile(np.arange(self.shape[-1]), len(self.fitted["summaries"])), -1)

    @property
    def projected(self) -> bool:
        return super().projected or self.kernels is not None

    @property
    def reversible(self) -> bool:
        return super().reversible and (self.kernels is None or self.kernel_space.exact)

    def fit(self, samples: Samples) -> None:
        samples = samples.spaced()
        self.scaler = Scaler.fit(_trimmed(samples.modality.take()).steps)
        self.fitted["summaries"] = list(SUMMARIES)
        table = self._table(samples)
        # Of sequences that were each z-scored, the mean and the spread vary by rounding alone.
        table[:, np.ptp(table, axis=0) < ROUNDING * self._typical_spreads(table)] = 0
        self.space = SearchSpace.fit(table, may_be_counts=False)
        self._fit_kernels(samples.spaced(MAX_KERNEL_FIT_ROWS), self.space.transform(table))

    def _typical_spreads(self, table: np.ndarray) -> np.ndarray:
        """For each column of the table, its channel's median spread; zero for the length."""
        spreads = table[:, :-1].reshape(len(table), len(SUMMARIES), -1)[:, list(SUMMARIES).index("spread")]
        return np.append(np.median(spreads, axis=0), 0)[self.origins]

    def _fit_kernels(self, samples: Samples, summaries: np.ndarray) -> None:
        """The fewer times a sequence changes, the greater the summaries' share of the embedding."""
        sequences = self._filled(_trimmed(samples.modality.take()))
        moves = np.diff(sequences.steps, axis=0, prepend=0) != 0
        changes = np.add.reduceat(moves, sequences.starts, dtype=int).max(1).mean()
        if changes < MIN_CHANGES:
            return
        self.kernels = RandomKernels.fit(sequences, np.flatnonzero(self.scaler.scale))
        features = self.kernels.transform(sequences)
        self.kernel_space = SearchSpace.fit(features, may_be_counts=False, reduced_width=KERNEL_AXES)
        share = np.clip(MIN_CHANGES / changes, *SUMMARY_SHARES)
        axes = self.kernel_space.transform(features[evenly_spaced(len(features), KERNEL_AXES)])
        ours, theirs = (float(np.square(x).sum(1).mean()) or 1 for x in (axes, summaries))
        self.fitted["kernel_weight"] = float(np.sqrt((1 - share) / share * theirs / ours))

    def embed(self, samples: Samples) -> np.ndarray:
        parts = []
        for chunk in self._chunks(samples):
            x = self.space.transform(self._summarise(chunk, samples))
            if self.kernels is not None:
                axes = self.kernel_space.transform(self.kernels.transform(chunk.filled))
                x = np.hstack([x, self.fitted["kernel_weight"] * axes])
            parts.append(x)
        return np.concatenate(parts)

    def columns(self, samples: Samples) -> np.ndarray:
        return self.space.standardise(self._table(samples))

    def _pull_back(
        self, x: np.ndarray, gradient: np.ndarray, samples: Samples | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """What the kernels contribute is passed to the summaries of the channels that they read."""
        width = self.space.width
        columns, slope = super()._pull_back(x[:, :width], gradient[:, :width], samples)
        if self.kernels is None:
            return columns, slope
        features, weight = None, self.fitted["kernel_weight"]
        if samples is not None:
            shares = np.concatenate([self.kernels.transform(chunk.filled) for chunk in self._chunks(samples)])
            features = self.kernel_space.standardise(shares)
        pulled = self.kernel_space.pull_back(x[:, width:] / weight, gradient[:, width:] * weight, features)
        amounts = self.kernels.by_channel(np.multiply(*pulled), self.shape[-1])
        return columns, absorb(columns, slope, amounts, self.origins)

    def loader(self, samples: Samples) -> Loader:
        return self._filled(_trimmed(samples.modality.take())).pad

    def default_stem(self, channels: int, dropout: float) -> nn.Module:
        return NETWORKS[self.options["network"]](self.shape[-1], channels, dropout)

    def state(self) -> dict[str, Any]:
        if self.kernels is None:
            return super().state()
        return super().state() | {
            "kernels": self.kernels._asdict(),
            "kernel_space": self.kernel_space.state(),
        }

    def load_state(self, tree: dict[str, Any]) -> None:
        super().load_state(tree)
        if "kernels" in tree:
            self.kernels = RandomKernels(**tree["kernels"])
            self.kernel_space = SearchSpace.from_state(tree["kernel_space"])

    def _filled(self, sequences: Ragged) -> Ragged:
        steps, source = self.scaler.transform(sequences.steps), ~np.isnan(sequences.steps)
        source[sequences.starts] = True
        if not source.all():
            latest = np.maximum.accumulate(source * np.arange(len(source))[:, None])
            steps = np.take_along_axis(steps, latest, 0)
        return Ragged(np.ascontiguousarray(steps), sequences.lengths)

    def _chunks(self, samples: Samples) -> Iterator[Summaries]:
        """The sequences in order, so few at a time that neither their steps nor their features are large."""
        items = samples.modality.take()
        cells = np.cumsum([max(item.size, CHUNK_CELLS // CHUNK_ROWS) for item in items])
        edges = [0, *np.flatnonzero(np.diff(cells // CHUNK_CELLS)) + 1, len(items)]
        for start, stop in zip(edges, edges[1:]):
            sequences = _trimmed(items[start:stop])
            yield Summaries(self._filled(sequences), ~np.isnan(sequences.steps))

    def _table(self, samples: Samples) -> np.ndarray:
        return np.concatenate([self._summarise(chunk, samples) for chunk in self._chunks(samples)])

    def _summarise(self, chunk: Summaries, samples: Samples) -> np.ndarray:
        """A channel that the data lack altogether has unknown summaries, not those of a flat line."""
        table = chunk.table(self.fitted["summaries"])
        table[:, np.isin(self.origins, samples.modality.lacking)] = np.nan
        return table


def _trimmed(items: list[np.ndarray]) -> Ragged:
    """The sequences without their trailing empty steps."""
    whole = Ragged.of(items)
    lengths = np.maximum.reduceat(whole.time * ~np.isnan(whole.steps).all(1), whole.starts) + 1
    return Ragged(whole.steps[whole.time < lengths.repeat(whole.lengths)], lengths)
