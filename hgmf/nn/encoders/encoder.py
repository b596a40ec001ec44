"""The interface that every encoder meets."""

from collections.abc import Callable, Iterable, Sequence

from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Encoding, Supervision


class Encoder(nn.Module):
    """Turns the modalities that each sample has into node features and a first prediction.

    Subclasses set ``out_channels`` and write :meth:`forward`; the hooks are optional. The training
    loop adds the task's loss on ``scores`` to whatever :meth:`losses` returns.

    Attributes:
        out_channels: The width of the features.
        uses_unlabelled: Whether training batches should also hold unlabelled rows.
    """

    out_channels: int
    uses_unlabelled: bool = False

    def forward(self, values: Sequence[Tensor], present: Tensor) -> Encoding:
        """Encodes a batch.

        Args:
            values: One tensor per modality, each with a row per sample. Rows that lack the modality
                hold anything, NaN included, and must not be computed on.
            present: ``[rows, modalities]``, boolean.
        """
        raise NotImplementedError

    def losses(self, encoding: Encoding, supervision: Supervision) -> dict[str, Tensor]:
        """Named scalar losses, already weighted. Called once per training step, and never otherwise."""
        return {}

    def validation_step(self, loss: Callable[[], Tensor], epoch: int) -> None:
        """Called after each training step; ``loss()`` is the task's loss on a fresh validation batch."""

    def calibrate(self, batches: Callable[[], Iterable[tuple[Encoding, Supervision]]]) -> None:
        """Closed-form fitting, called once after training, in evaluation mode and without gradients.

        Args:
            batches: Each call makes one pass over the samples given to ``fit``.
        """
