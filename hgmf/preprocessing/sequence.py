"""Sequences of unequal length."""

import numpy as np
from torch import nn

from hgmf.nn.stems.conv_stem import ConvStem
from hgmf.nn.stems.lstm_stem import LSTMStem
from hgmf.preprocessing.preprocessor import Loader, Preprocessor, Samples
from hgmf.preprocessing.ragged import Ragged
from hgmf.preprocessing.scaler import Scaler
from hypergraph.search.search_space import SearchSpace

NETWORKS = {"conv": ConvStem, "lstm": LSTMStem}


class SequencePreprocessor(Preprocessor):
    """Standardises each channel. A gap takes the last value seen, or before the first the channel's mean.

    Steps after a sequence's last value are padding. The fixed embedding is a summary of each channel.
    """

    kind = "sequence"
    defaults = {"network": "conv"}
    choices = {"network": tuple(NETWORKS)}
    ragged = True

    @property
    def trainable(self) -> bool:
        return True

    @property
    def shape(self) -> tuple[int, ...]:
        return (1, len(self.scaler.mean))

    def fit(self, samples: Samples) -> None:
        sequences = _trimmed(samples)
        self.scaler = Scaler.fit(sequences.steps)
        self.space = SearchSpace.fit(self._summary(sequences), may_be_counts=False)

    def embed(self, samples: Samples) -> np.ndarray:
        return self.space.transform(self._summary(_trimmed(samples)))

    @property
    def origins(self) -> np.ndarray:
        return np.append(np.tile(np.arange(self.shape[-1]), 8), -1)

    def columns(self, samples: Samples) -> np.ndarray:
        return self.space.standardise(self._summary(_trimmed(samples)))

    def loader(self, samples: Samples) -> Loader:
        return self._filled(_trimmed(samples)).pad

    def default_stem(self, channels: int, dropout: float) -> nn.Module:
        return NETWORKS[self.options["network"]](self.shape[-1], channels, dropout)

    def _filled(self, sequences: Ragged) -> Ragged:
        source = ~np.isnan(sequences.steps)
        source[sequences.starts] = True
        latest = np.maximum.accumulate(source * np.arange(len(source))[:, None])
        steps = np.take_along_axis(self.scaler.transform(sequences.steps), latest, 0)
        return Ragged(steps, sequences.lengths)

    def _summary(self, sequences: Ragged) -> np.ndarray:
        """Each channel's mean, spread, extremes, ends, mean change and share observed, and the length."""
        steps, starts, lengths = self._filled(sequences).steps, sequences.starts, sequences.lengths

        def average(values: np.ndarray) -> np.ndarray:
            return np.add.reduceat(values, starts, dtype=np.float64) / lengths[:, None]

        mean = average(steps)
        change = np.abs(np.diff(steps, axis=0, prepend=steps[:1]))
        change[starts] = 0
        return np.column_stack(
            [
                mean,
                np.sqrt(average((steps - mean.repeat(lengths, 0)) ** 2)),
                np.minimum.reduceat(steps, starts),
                np.maximum.reduceat(steps, starts),
                steps[starts],
                steps[starts + lengths - 1],
                average(change),
                average(~np.isnan(sequences.steps)),
                np.log(lengths),
            ]
        )


def _trimmed(samples: Samples) -> Ragged:
    """The sequences without their trailing empty steps."""
    whole = Ragged.of(samples.modality.take())
    time = np.arange(len(whole.steps)) - whole.starts.repeat(whole.lengths)
    lengths = np.maximum.reduceat(time * ~np.isnan(whole.steps).all(1), whole.starts) + 1
    return Ragged(whole.steps[time < lengths.repeat(whole.lengths)], lengths)
