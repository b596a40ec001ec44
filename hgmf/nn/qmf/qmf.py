"""The weighting stage."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Draft, Supervision
from hgmf.nn.encoders.stage import Stage
from hgmf.nn.grouped_linear import GroupedLinear
from hgmf.nn.likelihood import Likelihood
from hgmf.nn.option_checks import check_switches, check_weights
from hgmf.nn.qmf.loss_history import LossHistory, ranking_loss
from hgmf.nn.qmf.typicality import MIN_ROWS, Typicality
from hgmf.nn.reservoir import Reservoir

MOMENTUM = 0.1


class Votes(NamedTuple):
    """What :class:`QMF` keeps of a batch.

    Attributes:
        pooled: The mean token of each cell, ``[modalities, rows, channels]``.
        scores: Each modality's own prediction, ``[rows, modalities, task.channels]``.
        logits: Its logits over the task's classes, which are ``scores`` if the task is multi-class.
        confidence: Its energy weight, undetached, ``[rows, modalities]``.
    """

    pooled: Tensor
    scores: Tensor
    logits: Tensor
    confidence: Tensor


class QMF(Stage):
    r"""Quality-aware multimodal fusion (Zhang et al., ICML 2023).

    Each modality has a linear head :math:`f^m`, and a weight from its energy and its :class:`Typicality`
    :math:`t^m`:

    .. math::
        w^m = t^m \max(\epsilon, \beta + \mathrm{logsumexp}(f^m) / 10), \qquad
        f = \sum_m \mathrm{sg}(w^m) f^m

    The stage sets the draft's ``scores`` to :math:`f`, and its ``reliability`` to the weights over their
    training mean. Unless the task is multi-class, the energy is that of further logits, over the task's
    prototypes. For regression, :math:`f` is the weighted mean.

    Args:
        num_modalities: The number of modalities.
        channels: The width of the tokens.
        task: What is predicted.
        num_rows: The number of training samples.
        ranking_weight: The weight of the ranking loss.
        margin: Whether the ranking loss has a true margin, or the tolerance of the authors' code.
        typicality: Whether atypical cells lose weight. Without it the weights are the energy's alone.
        offset: :math:`\beta`.
        min_weight: :math:`\epsilon`.
        min_best: The least that a row's most typical cell counts for.
        power, max_likeness: See :class:`Typicality`.
    """

    mean_weight: Tensor

    def __init__(
        self,
        num_modalities: int,
        channels: int,
        task: Likelihood,
        num_rows: int,
        *,
        ranking_weight: float = 1.0,
        margin: bool = True,
        typicality: bool = True,
        offset: float = 0.5,
        min_weight: float = 0.01,
        min_best: float = 0.5,
        power: float = 2,
        max_likeness: float = 0.5,
    ) -> None:
        super().__init__()
        check_weights("qmf", ranking_weight=ranking_weight, offset=offset, min_weight=min_weight)
        check_weights("qmf", min_best=min_best, power=power, max_likeness=max_likeness)
        check_switches("qmf", margin=margin, typicality=typicality)
        self.task, self.ranking_weight, self.margin = task, ranking_weight, margin
        self.offset, self.min_weight, self.min_best = offset, min_weight, min_best
        self.has_classes = task.exclusive
        outputs = task.channels + (0 if self.has_classes else task.num_classes)
        self.heads = GroupedLinear(num_modalities, channels, outputs, gain=0.1)
        self.history = LossHistory(num_rows, num_modalities)
        self.typicality = nn.ModuleList(
            Typicality(power, max_likeness) for _ in range(num_modalities if typicality else 0)
        )
        self.register_buffer("mean_weight", offset + energy_weight(torch.zeros(task.num_classes)))

    def forward(self, draft: Draft) -> None:
        pooled = torch.stack([tokens.pooled() for tokens in draft.tokens])
        out = self.heads(pooled).transpose(0, 1)
        scores, logits = out[..., : self.task.channels], out[..., -self.task.num_classes :]
        votes = draft.notes["qmf"] = Votes(pooled, scores, logits, energy_weight(logits))
        weight = (self.offset + votes.confidence.detach()).clamp(min=self.min_weight) * draft.present
        if self.training:
            self.mean_weight.lerp_(weight.sum() / draft.present.sum().clamp(min=1), MOMENTUM)
        elif self.typicality:
            weight = weight * self._typicality(draft)
        draft.reliability = weight / self.mean_weight
        if self.task.continuous:
            weight = weight / weight.sum(1, keepdim=True).clamp(min=1e-12)
        draft.scores = (weight[..., None] * scores).sum(1)

    def losses(self, draft: Draft, supervision: Supervision) -> dict[str, Tensor]:
        votes: Votes = draft.notes["qmf"]
        valid = draft.present & supervision.labelled[:, None]
        loss = self.task.loss(votes.scores, supervision.target[:, None].expand_as(votes.scores))
        difficulty = self.history(supervision.rows, loss, valid)
        if not self.has_classes:
            loss = loss - (
                votes.logits.log_softmax(-1) * self.task.membership(supervision.target)[:, None]
            ).sum(-1)
        return {
            "unimodal": ((loss * valid).sum(0) / valid.sum(0).clamp(min=1)).sum(),
            "ranking": self.ranking_weight
            * ranking_loss(votes.confidence, difficulty, valid, self.margin).sum(),
        }

    def show_noise(self, m: int, values: Tensor) -> None:
        """Gives the typicality of modality ``m`` a batch of pure noise, before calibration."""
        cast(Typicality, self.typicality[m]).noise = _moments(values).mean(0)

    def calibrate(self, batches: Callable[[], Iterable[tuple[Draft, Supervision]]]) -> None:
        """Fits typicality on labelled cells, where there are enough: the others may be corrupted."""
        samples = [(Reservoir(), Reservoir()) for _ in self.typicality]
        for draft, supervision in batches() if samples else ():
            for m, (labelled, everything) in enumerate(samples):
                has = draft.present[:, m]
                if has.any():
                    summary = _summary(draft, m)
                    labelled.add(summary[supervision.labelled[has]])
                    everything.add(summary)
        for typicality, (labelled, everything) in zip(self.typicality, samples):
            enough = labelled.columns and len(labelled.columns[0]) >= MIN_ROWS
            if columns := (labelled if enough else everything).columns:
                cast(Typicality, typicality).fit(*columns)

    def _typicality(self, draft: Draft) -> Tensor:
        factor = self.mean_weight.new_zeros(draft.present.shape)
        for m, (typicality, has) in enumerate(zip(self.typicality, draft.present.T)):
            if has.any():
                factor[has, m] = typicality(_summary(draft, m)).clamp(min=1e-6)
        # A row in which nothing is typical still has to be predicted from something.
        return factor / (factor.amax(1, keepdim=True) / self.min_best).clamp(1e-12, 1)


def energy_weight(logits: Tensor) -> Tensor:
    """The negative free energy of ``[..., classes]`` logits, over ten."""
    return logits.logsumexp(-1) / 10


def _summary(draft: Draft, m: int) -> Tensor:
    """A vector for each row that has modality ``m``, from the input, since a network learns to hide noise."""
    has = draft.present[:, m]
    x = draft.values[m][has]
    return _moments(x) if x.is_floating_point() else draft.notes["qmf"].pooled[m][has]


def _moments(x: Tensor) -> Tensor:
    """A vector as it is; of sequences, tokens or pixels, each channel's level, spread and roughness."""
    if x.dim() == 2:
        return x
    x = x.flatten(1, -2)
    level = x.nanmean(1, keepdim=True)
    spread, roughness = (x - level).abs().nanmean(1), x.diff(dim=1).abs().nanmean(1).nan_to_num()
    return torch.cat([level[:, 0], spread, roughness], 1)
