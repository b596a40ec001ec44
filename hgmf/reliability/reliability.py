"""How far each modality of each sample can be trusted."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn

from hgmf.part import Part
from hgmf.reliability.agreement import FOLDS, Agreement
from hgmf.reliability.readings import Readings, numbers
from hgmf.reliability.subspace import Subspace
from hgmf.reliability.trust import Trust
from hgmf.sources.batches import LEAST_TRUST, Batches

MAX_RANK, MIN_RANK, RANK_IN_ALL = 32, 12, 192


class Reliability(Part):
    """Judges cells without labels, by :class:`Readings`, typicality and :class:`Agreement` in turn.

    A cell that fails one check is no witness in the next. Typicality counts relative to the sample's most
    typical cell, so a sample that is new in every modality, as at another site, loses no trust.

    Args:
        num_modalities: The number of modalities.
        tail: Codes are scaled as if by a t distribution with this many degrees of freedom, so that
            agreement depends on their direction far more than on their length.
        dependence: See :class:`Agreement`.
        max_foreign: See :class:`Agreement`.

    Attributes:
        weight, reason: The :class:`Trust` of the training cells.
    """

    kind = "reliability"
    weight: Tensor
    reason: Tensor

    def __init__(
        self, num_modalities: int, tail: float = 4.0, dependence: float = 0.5, max_foreign: int = 3
    ) -> None:
        super().__init__("weight", "reason")
        self.tail = tail
        self.readings = nn.ModuleList(Readings() for _ in range(num_modalities))
        self.subspaces = nn.ModuleList(Subspace() for _ in range(num_modalities))
        self.agreement = Agreement(dependence, max_foreign)

    def config(self) -> dict[str, Any]:
        agreement = {"dependence": self.agreement.dependence, "max_foreign": self.agreement.max_foreign}
        return {"num_modalities": len(self.subspaces), "tail": self.tail} | agreement

    def fit(self, samples: Batches, groups: Tensor | None = None) -> Trust:
        """Fits, and judges the training cells. Agreement in a row is judged without that row's group."""
        values, present = samples.compact(), samples.present.to(samples.device)
        readings = zip(cast(list[Readings], self.readings), samples.data.modalities.values())
        faults = _spread([part.fit(numbers(modality)) for part, modality in readings], present)
        rank = max(MIN_RANK, min(MAX_RANK, RANK_IN_ALL // len(values)))
        groups = (torch.arange(len(present)) if groups is None else groups).to(samples.device)
        fold = (torch.randperm(int(groups.max()) + 1) % FOLDS).to(groups)[groups]
        for m, (subspace, x) in enumerate(zip(self.subspaces, values)):
            has = present[:, m]
            sound = ~faults[has, m].any(1)
            cast(Subspace, subspace).fit(x[sound], rank, fold[has][sound] == 0)
        codes, typicality, witness = self._encode(values, present, faults)
        belongs = self.agreement.fit(codes, witness, groups, fold)
        trust = Trust.of(present, faults, typicality, belongs)
        self.weight, self.reason = trust
        return trust

    def forward(self, samples: Batches) -> Trust:
        """Judges new cells, each row on its own."""
        values, present = samples.compact(), samples.present.to(samples.device)
        readings = zip(self.readings, samples.data.modalities.values())
        faults = _spread([part(numbers(modality)) for part, modality in readings], present)
        codes, typicality, witness = self._encode(values, present, faults)
        return Trust.of(present, faults, typicality, self.agreement(codes, witness))

    @property
    def training_trust(self) -> Trust:
        """What :meth:`fit` returned."""
        return Trust(self.weight.cpu(), self.reason.cpu())

    def _encode(
        self, values: Sequence[Tensor], present: Tensor, faults: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each cell's code, its typicality, and whether it is sound enough to be compared with others."""
        codes, typicalities = zip(*(subspace(x) for subspace, x in zip(self.subspaces, values)))
        rank = max(code.shape[1] for code in codes)
        padded = [nn.functional.pad(self._scaled(code), (0, rank - code.shape[1])) for code in codes]
        sound = present & ~faults.any(2)
        typicality = _spread(typicalities, present) * sound
        typicality = torch.where(sound, typicality / typicality.amax(1, keepdim=True), 1)
        witness = sound & (typicality >= LEAST_TRUST)
        return _spread(padded, present) * witness[..., None], typicality, witness

    def _scaled(self, code: Tensor) -> Tensor:
        length = code.square().sum(1, keepdim=True)
        return code * ((self.tail + code.shape[1]) / (self.tail + length)).sqrt()


def _spread(parts: Sequence[Tensor], present: Tensor) -> Tensor:
    """Puts each modality's results in the rows that have it, ``[rows, modalities, ...]``."""
    result = parts[0].new_zeros(*present.shape, *parts[0].shape[1:], device=present.device)
    for m, part in enumerate(parts):
        result[present[:, m], m] = part.to(result)
    return result
