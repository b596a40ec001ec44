"""The interface of a task."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from hgmf.nn.likelihood import Likelihood
from hgmf.part import Part
from hgmf.tasks.calibration import Calibration
from hgmf.tasks.labels import Labels
from hgmf.tasks.scoring.scorer import Scorer
from hgmf.tasks.target_shape import Inputs


class Task(Likelihood, Part):
    """What is predicted. A subclass codes labels with a class method ``code``, which returns the task too.

    The coded labels are the *outcome*, which is NaN on unlabelled rows. Sources regress on the *target*,
    which is the outcome itself unless :meth:`response` says otherwise.

    Args:
        channels: The number of classes or outputs.
        names: Their names.
        shift: Added to the scores in decoding: the log of the class weights, or each output's mean.
        scale: Multiplies the scores first: 1, or each output's standard deviation.
        num_classes: See :class:`~hgmf.nn.likelihood.Likelihood`.
        vote_share: How much of a vote is the voters' belief; the rest is the mean belief.
        calibration: The fields of a :class:`Calibration`, once :meth:`calibrate` has run.

    Attributes:
        scorer: Its metrics, baselines and tables.
        sharpness: The prior change in a score for a unit change in the belief.
        term_spread: The prior deviation of the log of one modality's weight from that of the others.
    """

    scorer: ClassVar[type[Scorer]]
    sharpness: ClassVar[float] = 6.0
    term_spread: ClassVar[float] = 0.35

    def __init__(
        self,
        channels: int,
        names: np.ndarray | None = None,
        shift: np.ndarray | None = None,
        scale: np.ndarray | None = None,
        num_classes: int = 7,
        vote_share: float = 2 / 3,
        calibration: dict[str, np.ndarray] | None = None,
    ) -> None:
        super().__init__(channels, channels if self.exclusive else num_classes)
        self.names = np.arange(channels) if names is None else names
        self.shift = np.zeros(channels) if shift is None else shift
        self.scale = np.ones(channels) if scale is None else scale
        self.vote_share = vote_share
        self.calibration = None if calibration is None else Calibration(**calibration)

    def config(self) -> dict[str, Any]:
        names = "channels", "names", "shift", "scale", "num_classes", "vote_share"
        calibration = None if self.calibration is None else vars(self.calibration)
        return {name: getattr(self, name) for name in names} | {"calibration": calibration}

    @property
    def units(self) -> str:
        """Those of ``scores * scale + shift``, in which explanations add up."""
        return "log-odds"

    def adapt(self, y: Labels, outcome: Tensor, inputs: Inputs) -> tuple[Tensor, list[str]]:
        """Codes the labels again now that features are at hand. Returns the outcome, and notes on it."""
        return outcome, []

    def calibrate(self, scores: Tensor, *labels: np.ndarray) -> None:
        """Learns from held-out scores, given with the other fields of a :class:`Calibration`."""
        self.calibration = Calibration(self.decode(scores), *labels)

    def calibrated(self) -> Calibration:
        """What :meth:`calibrate` kept."""
        if self.calibration is None:
            raise ValueError(
                "a model of file format 1 cannot be calibrated, as its held-out values also tuned it:"
                " fit it again for prediction sets and intervals"
            )
        return self.calibration

    def response(self, outcome: Tensor) -> Tensor:
        """The working response that sources regress on, ``[rows, channels]``, for labelled rows."""
        return outcome

    def surprise(self, scores: Tensor, outcome: Tensor, weight: Tensor) -> Tensor:
        """The mean negative log likelihood, up to a constant, of each of several sets of scores.

        Args:
            scores: ``[sets, rows, channels]``.
            outcome: The coded labels of the rows.
            weight: ``[sets, rows]``. Each set's weights sum to 1, or are all zero.
        """
        return (self.loss(scores, outcome) * weight).sum(-1)

    def sharpness_for(self, evidence: Tensor) -> float:
        """The sharpness that suits some unlabelled rows' departures from the mean belief."""
        return self.sharpness

    def vote(self, departure: Tensor, mean: Tensor) -> Tensor:
        """The change in the scores that a departure from the mean belief argues for.

        The departure is shrunk towards the mean first, so that a class which no neighbour has stays possible.
        """
        return self.link(mean.lerp((mean + departure).clamp(0, 1), self.vote_share)) - self.link(mean)

    def decode(self, scores: Tensor) -> np.ndarray:
        """Probabilities, or outputs in the user's units, ``[rows, channels]``."""
        return self.belief(scores.double() * torch.tensor(self.scale) + torch.tensor(self.shift)).numpy()

    def scores_of(self, beliefs: np.ndarray) -> Tensor:
        """Scores that decode to ``beliefs``."""
        return (self._exact_link(torch.tensor(beliefs)) - torch.tensor(self.shift)) / torch.tensor(self.scale)

    def answer(self, belief: np.ndarray, channel: int) -> Any:
        """One sample's prediction as plain values: its class, its labels, or the output ``channel``."""
        return float(belief[channel])

    def decisions(self, beliefs: np.ndarray) -> np.ndarray:
        """What ``predict`` returns for decoded beliefs."""
        raise NotImplementedError

    def _exact_link(self, belief: Tensor) -> Tensor:
        """Unlike :meth:`link`, it keeps tiny probabilities apart."""
        return self.link(belief)
