"""The interface of the parts that a modular encoder is made of."""

from collections.abc import Callable, Iterable

from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Draft, Supervision


class Stage(nn.Module):
    """One step of a :class:`ModularEncoder`: weighting, recovery, fusion or grounding.

    The hooks are those of :class:`Encoder`, given the finished :class:`Draft`.
    """

    uses_unlabelled: bool = False

    def forward(self, draft: Draft) -> None:
        """Adds this stage's results to ``draft``."""

    def losses(self, draft: Draft, supervision: Supervision) -> dict[str, Tensor]:
        return {}

    def validation_step(self, loss: Callable[[], Tensor], epoch: int) -> None:
        pass

    def calibrate(self, batches: Callable[[], Iterable[tuple[Draft, Supervision]]]) -> None:
        pass
