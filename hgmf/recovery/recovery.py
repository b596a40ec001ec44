"""The part that fills absent vector and sequence modalities with values."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn

from hgmf.data.multimodal_data import MultimodalData
from hgmf.nn.dicmor.dicmor import RECOVERABLE
from hgmf.nn.fitted_buffers import FittedBuffers
from hgmf.part import Part
from hgmf.preprocessing import Preprocessing
from hgmf.recovery.features import PrincipalAxes
from hgmf.recovery.imputer import Expectation, Imputer, budget, training_rows
from hgmf.recovery.residuals import MAX_DONORS, Residuals
from hgmf.recovery.ridge import BandRidge
from hgmf.recovery.values import Values, merge
from hypergraph.samples.modality import Modality

MIN_RANK, MAX_RANK = 16, 256
MAX_FIT_CELLS, MAX_STORED_CELLS = 1 << 25, 1 << 22
CHUNK_ROWS = 2048


class Cells(NamedTuple):
    """Some samples as recovery reads them.

    Attributes:
        data: Their values, matched to the preprocessing.
        embedded: Each modality's fixed embedding.
        readable: The cells to recover from, ``[N, modalities]``: present, and trusted.
        beliefs: What the model predicts of each, ``[N, channels]``.
    """

    data: MultimodalData
    embedded: Mapping[str, Modality]
    readable: Tensor
    beliefs: Tensor


class Recovery(Part):
    """A conditional mean by :class:`Imputer`, and draws round it by :class:`Residuals`. It runs on the CPU.

    Where a row has no modality that was ever seen beside the absent one, the mean is a regression on the
    model's beliefs: the classes are then all that the two share.

    Args:
        preprocessing: The fitted preprocessing.
        shapes: That of a recovered cell of each modality, if it has values. ``fit`` sets them.
        couplings: See :class:`Residuals`.
        neighbours: See :class:`Residuals`.
        gamma, linear, joint_axes: See :class:`Imputer`.
    """

    kind = "recovery"

    def __init__(
        self,
        preprocessing: Preprocessing,
        shapes: list[list[int]] | None = None,
        couplings: int = 2,
        neighbours: int = 12,
        gamma: float = 0.5,
        linear: float = 0.3,
        joint_axes: int = 192,
    ) -> None:
        super().__init__()
        self.preprocessing = preprocessing
        self.couplings, self.neighbours = couplings, neighbours
        self.options = {"gamma": gamma, "linear": linear, "joint_axes": joint_axes}
        self.imputer = Imputer(len(preprocessing.parts), gamma, linear, joint_axes)
        self.views = nn.ModuleList(_View(shape, couplings, neighbours) for shape in shapes or ())

    def config(self) -> dict[str, Any]:
        draws = {"couplings": self.couplings, "neighbours": self.neighbours}
        return {"shapes": [view.shape for view in self.views]} | draws | self.options

    def fit(self, cells: Cells, groups: Tensor) -> None:
        """Fits on a bounded number of rows. ``groups`` holds each row's group."""
        rows = training_rows(cells.readable)
        readable, (rank, landmarks) = cells.readable[rows], budget(len(self.preprocessing.parts), MAX_RANK)
        inputs, targets, remainders = [], [], []
        for m in range(readable.shape[1]):
            embedding, values = self._read(cells, rows, m)
            view = _View(values.shape() if values else [], self.couplings, self.neighbours)
            scores, remainder = view.fit_values(values) if values else (None, None)
            self.views.append(view)
            inputs.append(view.fit_input(embedding, scores, rank))
            targets.append(scores)
            remainders.append(remainder)
        held_out = self.imputer.fit(inputs, targets, readable, groups[rows], landmarks)
        for m, view in enumerate(cast(list[_View], self.views)):
            scores, expected, remainder = targets[m], held_out[m], remainders[m]
            if scores is not None and expected is not None and remainder is not None:
                guess = view.from_beliefs.fit(cells.beliefs[rows[readable[:, m]]], scores, None)
                view.residuals.fit(scores, expected.or_else(guess), remainder)

    def forward(self, cells: Cells, generator: torch.Generator | None = None) -> dict[str, Any]:
        """Each vector and sequence modality, filled with expected values or, given a generator, draws.

        Returns:
            A row per sample, in the user's units: an array, a sparse matrix or a list of sequences.
        """
        views, absent = cast(list[_View], list(self.views)), torch.from_numpy(~cells.data.present)
        filled = {m: [torch.zeros(0, *view.shape)] for m, view in enumerate(views) if view.shape}
        incomplete = absent[:, list(filled)].any(1).nonzero()[:, 0]
        for rows in incomplete.split(CHUNK_ROWS):
            inputs = [view(*self._read(cells, rows, m)) for m, view in enumerate(views)]
            for m, expected in enumerate(self.imputer(inputs, cells.readable[rows], absent[rows])):
                if expected is not None:
                    guess = views[m].from_beliefs(cells.beliefs[rows[absent[rows, m]]])
                    filled[m].append(views[m].restore(expected.or_else(guess), generator))
        names, restore = self.preprocessing.names, self.preprocessing.restore
        return {
            names[m]: merge(cells.data.modalities[names[m]], restore(m, torch.cat(parts)))
            for m, parts in filled.items()
        }

    def _read(self, cells: Cells, rows: Tensor, m: int) -> tuple[Tensor, Values | None]:
        """The embeddings of the readable cells of one modality in some rows, and their values if any."""
        part, chosen = self.preprocessing.parts[m], rows[cells.readable[rows, m]].numpy()
        embedding = torch.from_numpy(cells.embedded[part.name].take(chosen))
        if part.kind not in RECOVERABLE or not len(chosen):
            return embedding, None
        return embedding, Values(part, cells.data.modalities[part.name][chosen])


class _View(FittedBuffers):
    """One modality as an input, and as a target if it has a ``shape``.

    Its input joins the embedding, which is robust, to the values, in which other values may be linear.

    Attributes:
        spread: The root mean squared norm of the centred embedding.
    """

    spread: Tensor

    def __init__(self, shape: list[int], couplings: int, neighbours: int) -> None:
        super().__init__("spread")
        self.shape = shape
        self.input_axes, self.value_axes = PrincipalAxes(), PrincipalAxes()
        self.from_beliefs = BandRidge()
        self.residuals = Residuals(math.prod(shape), couplings, neighbours)

    def fit_values(self, values: Values) -> tuple[Tensor, Tensor]:
        """Returns every cell's scores, and what the first cells hold beyond them."""
        width = math.prod(self.shape)
        sample = torch.cat(list(values.rows(self.shape, max(MIN_RANK, MAX_FIT_CELLS // width))))
        stored = max(MIN_RANK, MAX_STORED_CELLS // width)
        scores = self.value_axes.fit(sample, min(stored, MAX_RANK))
        donors = min(stored, MAX_DONORS)
        remainders = sample[:donors] - self.value_axes.inverse(scores[:donors])
        return scores if len(sample) == values.size else self._scores(values), remainders

    def fit_input(self, embedding: Tensor, scores: Tensor | None, rank: int) -> Tensor:
        self.spread = embedding.var(0, correction=0).sum().sqrt().clamp(min=1e-6)
        return self.input_axes.fit(self._joined(embedding, scores), rank)

    def forward(self, embedding: Tensor, values: Values | None) -> Tensor:
        if not len(embedding):
            return embedding.new_zeros(0, self.input_axes.axes.shape[1])
        return self.input_axes(self._joined(embedding, self._scores(values) if values else None))

    def restore(self, expected: Expectation, generator: torch.Generator | None) -> Tensor:
        """Standardised values, ``[rows, *shape]``."""
        scores, remainders = (expected.mean, 0) if generator is None else self.residuals(expected, generator)
        return (self.value_axes.inverse(scores) + remainders).unflatten(1, self.shape)

    def _scores(self, values: Values) -> Tensor:
        return torch.cat([self.value_axes(chunk) for chunk in values.rows(self.shape)])

    def _joined(self, embedding: Tensor, scores: Tensor | None) -> Tensor:
        return embedding if scores is None else torch.cat([embedding / self.spread, scores], 1)
