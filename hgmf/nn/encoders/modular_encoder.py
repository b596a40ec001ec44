"""The encoder that the published methods plug into."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoder import Encoder
from hgmf.nn.encoders.encoding import Draft, Encoding, Supervision, Tokens
from hgmf.nn.encoders.stage import Stage


class ModularEncoder(Encoder):
    """One network per modality, followed by stages, one of which fuses the modalities.

    Args:
        stems: One module per modality, from the rows that have it (possibly none) to :class:`Tokens`.
        stages: The stages by name, in the order in which they run.
        out_channels: The width of the fusion stage's features.
        modality_dropout: The chance that training hides a cell. Each sample keeps one.
    """

    def __init__(
        self,
        stems: Sequence[nn.Module],
        stages: Mapping[str, Stage],
        out_channels: int,
        modality_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.stems = nn.ModuleList(stems)
        self.stages = nn.ModuleDict(stages)
        self.out_channels = out_channels
        self.modality_dropout = modality_dropout
        self.uses_unlabelled = any(stage.uses_unlabelled for stage in stages.values())

    def forward(self, values: Sequence[Tensor], present: Tensor) -> Encoding:
        if self.training and self.modality_dropout:
            present = drop_modalities(present, self.modality_dropout)
        tokens = [_spread(stem(x[has]), has) for stem, x, has in zip(self.stems, values, present.T)]
        by_modality = torch.stack([own.pooled() for own in tokens], 1)
        draft = Draft(values, present, tokens)
        for stage in self._stages():
            stage(draft)
        if draft.features is None or draft.scores is None:
            raise ValueError("no stage fused the modalities: one must set `features` and `scores`")
        return Encoding(draft.features, draft.scores, draft.reliability, draft, by_modality)

    def losses(self, encoding: Encoding, supervision: Supervision) -> dict[str, Tensor]:
        parts = (stage.losses(encoding.context, supervision) for stage in self._stages())
        return {name: loss for part in parts for name, loss in part.items()}

    def validation_step(self, loss: Callable[[], Tensor], epoch: int) -> None:
        for stage in self._stages():
            stage.validation_step(loss, epoch)

    def calibrate(self, batches: Callable[[], Iterable[tuple[Encoding, Supervision]]]) -> None:
        for stage in self._stages():
            stage.calibrate(lambda: ((encoding.context, supervision) for encoding, supervision in batches()))

    def _stages(self) -> Iterable[Stage]:
        return cast(Iterable[Stage], self.stages.values())


def drop_modalities(present: Tensor, rate: float) -> Tensor:
    """Clears each cell of ``present`` with probability ``rate``, but never a row's last."""
    draw = torch.rand(present.shape, device=present.device).masked_fill(~present, -1)
    return present & ((draw >= rate) | (draw == draw.amax(1, keepdim=True)))


def _spread(tokens: Tokens, has: Tensor) -> Tokens:
    """Gives the tokens of the rows that have a modality one row per sample."""
    states = tokens.states.new_zeros(len(has), *tokens.states.shape[1:])
    mask = tokens.mask.new_zeros(len(has), tokens.mask.shape[1])
    states[has] = tokens.states.masked_fill(~tokens.mask[..., None], 0)
    mask[has] = tokens.mask
    return Tokens(states, mask)
