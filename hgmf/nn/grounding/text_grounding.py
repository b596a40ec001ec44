"""The stage that grounds fused features in text."""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor

from hgmf.nn.encoders.encoding import Draft, Supervision
from hgmf.nn.encoders.stage import Stage
from hgmf.nn.grounding.explanation_generator import ExplanationGenerator
from hgmf.nn.grounding.joint_embedder import JointEmbedder
from hgmf.nn.grounding.sentence_classifier import SentenceClassifier
from hgmf.nn.grounding.sentences import END, trim, within
from hgmf.nn.task import Task

SENTENCES = "sentences"
VECTORS = "sentence_vectors"


class TextGrounding(Stage):
    r"""Supervises the fused features with sentences, in training only (Min et al., ECCV 2022).

    .. math::
        L = \lambda_{align} (L_{distance} + L_{auxiliary})
            + \lambda_{explain} (L_{word} + L_{reward} + L_{sentence})

    The stage changes no prediction. Its losses read ``side["sentences"]``, word ids that start with
    ``END`` where a row has no text, and with a pretrained text encoder ``side["sentence_vectors"]``.
    The generator's classes are those of :meth:`Task.membership`.

    Args:
        in_channels: The width of the fused features.
        task: What is predicted.
        num_words: The number of word ids, ``END`` and ``UNKNOWN`` included.
        max_length: The most tokens in a generated sentence.
        text_channels: The width of the pretrained sentence vectors. ``None`` selects the
            self-supervised encoder: the generator's own state after a sentence that it samples.
        channels: The width of the joint space and the LSTMs.
        align_weight: :math:`\lambda_{align}`.
        explain_weight: :math:`\lambda_{explain}`. Zero leaves the generator out.
        generator_rows: The most rows of a batch, drawn at random, that the generator trains on.
    """

    def __init__(
        self,
        in_channels: int,
        task: Task,
        num_words: int,
        max_length: int = 80,
        text_channels: int | None = None,
        channels: int = 128,
        align_weight: float = 1.0,
        explain_weight: float = 1.0,
        generator_rows: int = 32,
    ) -> None:
        super().__init__()
        if min(align_weight, explain_weight) < 0:
            raise ValueError("grounding: align_weight and explain_weight must not be negative")
        if min(channels, generator_rows) < 1:
            raise ValueError("grounding: channels and generator_rows must be at least 1")
        if text_channels is None and align_weight and not explain_weight:
            raise ValueError(
                "grounding: the self-supervised encoder is the generator; set explain_weight > 0"
            )
        self.task = task
        self.pretrained = text_channels is not None
        self.align_weight = align_weight
        self.explain_weight = explain_weight
        self.generator_rows = generator_rows
        self.embedder = JointEmbedder(in_channels, text_channels or channels, task.channels, channels)
        if explain_weight:
            self.generator = ExplanationGenerator(
                num_words, channels + task.num_classes, channels, max_length
            )
            self.judge = SentenceClassifier(num_words, task.num_classes, channels)

    def losses(self, draft: Draft, supervision: Supervision) -> dict[str, Tensor]:
        labelled, target, side = supervision.labelled, supervision.target, supervision.side
        embedded = self.embedder(cast(Tensor, draft.features))
        rows = (labelled & (side[SENTENCES][:, 0] != END)).nonzero()[:, 0]
        align, explain = {}, {}
        if self.align_weight and labelled.any():
            align["auxiliary"] = self.task.loss(
                self.embedder.head(embedded[labelled]), target[labelled]
            ).mean()
        if self.explain_weight and len(rows):
            few = rows[torch.randperm(len(rows), device=rows.device)[: self.generator_rows]]
            explain, own_vectors = self._explain(embedded[few], target[few], side[SENTENCES][few].long())
        if self.align_weight and len(rows):
            pair = (embedded[rows], side[VECTORS][rows]) if self.pretrained else (embedded[few], own_vectors)
            align["distance"] = self.embedder.distance(*pair)
        parts = (self.align_weight, align), (self.explain_weight, explain)
        return {f"grounding_{name}": weight * loss for weight, part in parts for name, loss in part.items()}

    def write(self, features: Tensor, belief: Tensor) -> Tensor:
        """Decodes a sentence per row, greedily, from its features and the class that ``belief`` predicts."""
        if not self.explain_weight:
            raise ValueError("this model has no sentence generator: fit it with explain_weight > 0")
        predicted = F.one_hot(self.task.membership(belief).argmax(1), self.task.num_classes)
        return self.generator.generate(torch.cat([self.embedder(features), predicted], 1))

    def _explain(
        self, embedded: Tensor, target: Tensor, reference: Tensor
    ) -> tuple[dict[str, Tensor], Tensor]:
        """The generator's losses, and the vectors of the sentences that it sampled."""
        member = self.task.membership(target)
        condition = torch.cat([embedded, member], 1)
        reference, sampled = trim(reference), trim(self.generator.generate(condition, sample=True))
        log_p, vectors = self.generator(sampled, condition)
        with torch.no_grad():
            reward = (self.judge(sampled).softmax(1) * member).sum(1)
        losses = {
            "word": -self.generator(reference, condition)[0].sum() / within(reference).sum(),
            "reward": reward_loss(log_p.sum(1), reward),
            "sentence": F.cross_entropy(self.judge(reference), member),
        }
        return losses, vectors


def reward_loss(log_p: Tensor, reward: Tensor) -> Tensor:
    """REINFORCE, with the mean reward of the other rows as each row's baseline, which adds no bias.

    Args:
        log_p: The log-probability of each sampled sentence, ``[rows]``.
        reward: What each earned, ``[rows]``.
    """
    baseline = (reward.sum() - reward) / max(len(reward) - 1, 1)
    return -((reward - baseline) * log_p).mean()
