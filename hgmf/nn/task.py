"""What is being predicted: the loss, and how raw scores become predictions."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

MAX_PROTOTYPES = 7
USUAL_LEAD = 0.8
MIN_LEAD = 0.01
MIN_VARIANCE = 1e-3
VOTE_SHARE = 2 / 3


class Task(nn.Module):
    """The base class of tasks. Targets are float tensors of shape ``[rows, channels]``.

    Methods that need classes use :meth:`membership`. Where the target is not a single class, the
    classes are the cells of a k-means partition of the training targets.

    Args:
        channels: The number of classes or outputs.

    Attributes:
        sharpness: The usual change in a score for a unit change in the belief.
        source_spread: How far the log of a modality's weight usually lies from that of the others.
    """

    sharpness: float
    source_spread = 0.35
    prototypes: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.register_buffer("prototypes", torch.zeros(self.num_classes, channels))

    @property
    def num_classes(self) -> int:
        """The width of :meth:`membership`."""
        return MAX_PROTOTYPES

    def fit(self, target: Tensor) -> None:
        """Places the prototypes, by Lloyd's algorithm from quantiles of the main axis of ``target``."""
        centred = target - target.mean(0)
        order = (centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]).argsort(stable=True)
        quantiles = (torch.arange(self.num_classes) + 0.5) / self.num_classes
        self.prototypes = target[order[(quantiles * len(target)).long()]]
        for _ in range(10):
            member = self.membership(target)
            count = member.sum(0)[:, None]
            self.prototypes = torch.where(count > 0, member.T @ target / count.clamp(min=1), self.prototypes)

    def membership(self, target: Tensor) -> Tensor:
        """The class of each row, one-hot, of shape ``[rows, num_classes]``."""
        return F.one_hot(torch.cdist(target, self.prototypes).argmin(1), self.num_classes).to(target)

    def sharpness_for(self, evidence: Tensor) -> float:
        """The sharpness that suits some unlabelled rows' departures from the mean belief."""
        return self.sharpness

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        """The loss of each row, of shape ``[rows]``."""
        raise NotImplementedError

    def surprise(self, scores: Tensor, target: Tensor) -> Tensor:
        """The mean negative log likelihood, up to a constant."""
        return self.loss(scores, target).mean()

    def belief(self, scores: Tensor) -> Tensor:
        """The expected target: probabilities, or standardised outputs."""
        raise NotImplementedError

    def link(self, belief: Tensor) -> Tensor:
        """Scores that give ``belief``."""
        raise NotImplementedError

    def vote(self, departure: Tensor, mean: Tensor) -> Tensor:
        """The change in the scores that a departure from the mean belief argues for.

        The departure is shrunk towards the mean first, so that a class which no neighbour has stays possible.
        """
        return self.link(mean.lerp((mean + departure).clamp(0, 1), VOTE_SHARE)) - self.link(mean)


class Multiclass(Task):
    """One class per row. Targets are one-hot, and scores are logits."""

    sharpness = 6.0

    @property
    def num_classes(self) -> int:
        return self.channels

    def fit(self, target: Tensor) -> None:
        """Does nothing: the classes are given."""

    def membership(self, target: Tensor) -> Tensor:
        return target

    def sharpness_for(self, evidence: Tensor) -> float:
        """At least enough that the favourite stands out, however many classes share the rest."""
        lead = float(evidence.amax(1).mean()) if len(evidence) else 1.0
        return max(self.sharpness, USUAL_LEAD * math.log(self.channels) / max(lead, MIN_LEAD))

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        return -(scores.log_softmax(-1) * target).sum(-1)

    def belief(self, scores: Tensor) -> Tensor:
        return scores.softmax(-1)

    def link(self, belief: Tensor) -> Tensor:
        return belief.clamp(min=1e-6).log()


class Multilabel(Task):
    """Any number of labels per row. Targets are 0 or 1, and scores are logits."""

    sharpness = 6.0

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(scores, target, reduction="none").mean(-1)

    def belief(self, scores: Tensor) -> Tensor:
        return scores.sigmoid()

    def link(self, belief: Tensor) -> Tensor:
        return belief.logit(1e-6)


class Regression(Task):
    """Continuous outputs. Targets are standardised, and the loss is the squared error."""

    sharpness = 1.0
    source_spread = 0.7  # Estimates of one number overlap more than votes for a class do.

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        return (scores - target).square().mean(-1)

    def surprise(self, scores: Tensor, target: Tensor) -> Tensor:
        """That of Gaussian noise with the variance of the errors."""
        return (self.loss(scores, target).mean() + MIN_VARIANCE).log() / 2

    def belief(self, scores: Tensor) -> Tensor:
        return scores

    def link(self, belief: Tensor) -> Tensor:
        return belief

    def vote(self, departure: Tensor, mean: Tensor) -> Tensor:
        return VOTE_SHARE * departure
