"""The stage that grounds fused features in text."""

from collections.abc import Callable, Iterable
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Draft, Supervision
from hgmf.nn.encoders.stage import Stage
from hgmf.nn.grounding.explanation_generator import ExplanationGenerator
from hgmf.nn.grounding.joint_embedder import JointEmbedder
from hgmf.nn.grounding.sentence_classifier import SentenceClassifier
from hgmf.nn.grounding.sentences import END, trim, within
from hgmf.nn.likelihood import Likelihood
from hgmf.nn.option_checks import check_counts, check_weights
from hgmf.nn.reservoir import Reservoir

SENTENCES = "sentences"
VECTORS = "sentence_vectors"
FINISH_LR = 0.01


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
        finish_steps: The steps that the generator takes alone in :meth:`calibrate`.
    """

    def __init__(
        self,
        in_channels: int,
        task: Likelihood,
        num_words: int,
        max_length: int = 80,
        text_channels: int | None = None,
        *,
        channels: int = 128,
        align_weight: float = 1.0,
        explain_weight: float = 1.0,
        generator_rows: int = 32,
        finish_steps: int = 100,
    ) -> None:
        super().__init__()
        check_weights("grounding", align_weight=align_weight, explain_weight=explain_weight)
        check_counts("grounding", 0, finish_steps=finish_steps)
        check_counts("grounding", 1, channels=channels, generator_rows=generator_rows)
        if text_channels is None and align_weight and not explain_weight:
            raise ValueError("grounding: the self-supervised encoder needs explain_weight > 0")
        self.task = task
        self.pretrained = text_channels is not None
        self.align_weight = align_weight
        self.explain_weight = explain_weight
        self.generator_rows = generator_rows
        self.finish_steps = finish_steps
        self.embedder = JointEmbedder(in_channels, text_channels or channels, task.channels, channels)
        if explain_weight:
            condition_channels = channels + task.num_classes
            self.generator = ExplanationGenerator(num_words, condition_channels, channels, max_length)
            self.judge = SentenceClassifier(num_words, task.num_classes, channels)

    def losses(self, draft: Draft, supervision: Supervision) -> dict[str, Tensor]:
        labelled, target, side = supervision.labelled, supervision.target, supervision.side
        embedded = self.embedder(cast(Tensor, draft.features))
        rows = _described(supervision)
        align: dict[str, Tensor] = {}
        explain: dict[str, Tensor] = {}
        if self.align_weight and labelled.any():
            scores = self.embedder.head(embedded[labelled])
            align["auxiliary"] = self.task.loss(scores, target[labelled]).mean()
        if self.explain_weight and len(rows):
            few = rows[torch.randperm(len(rows))[: self.generator_rows]]
            explain, own_vectors = self._explain(embedded[few], target[few], side[SENTENCES][few])
        if self.align_weight and len(rows):
            pair = (embedded[rows], side[VECTORS][rows]) if self.pretrained else (embedded[few], own_vectors)
            align["distance"] = self.embedder.distance(*pair)
        parts = (self.align_weight, align), (self.explain_weight, explain)
        return {f"grounding_{name}": weight * loss for weight, part in parts for name, loss in part.items()}

    def calibrate(self, batches: Callable[[], Iterable[tuple[Draft, Supervision]]]) -> None:
        """Trains the generator on, with the features fixed: early stopping heeds only the task's loss."""
        if not (self.explain_weight and self.finish_steps):
            return
        kept = Reservoir()
        for draft, supervision in batches():
            rows = _described(supervision)
            embedded = self.embedder(cast(Tensor, draft.features)[rows]).detach()
            kept.add(embedded, supervision.target[rows], supervision.side[SENTENCES][rows])
        if kept.columns:
            device = embedded.device
            with torch.random.fork_rng([device] * (device.type == "cuda")):  # so no later draw depends on it
                self._finish(*(column.to(device) for column in kept.columns))

    def write(self, features: Tensor, belief: Tensor) -> Tensor:
        """Decodes a sentence per row, greedily, from its features and the class that ``belief`` predicts."""
        if not self.explain_weight:
            raise ValueError("this model has no sentence generator: fit it with explain_weight > 0")
        predicted = F.one_hot(self.task.membership(belief).argmax(1), self.task.num_classes)
        return self.generator.generate(_condition(self.embedder(features), predicted))

    @torch.enable_grad()
    def _finish(self, embedded: Tensor, target: Tensor, reference: Tensor) -> None:
        writer = nn.ModuleList([self.generator, self.judge]).train()
        optimiser = torch.optim.Adam(writer.parameters(), FINISH_LR)
        optimiser.zero_grad()
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, self.finish_steps)
        for _ in range(self.finish_steps):
            few = torch.randperm(len(embedded))[: self.generator_rows]
            losses, _ = self._explain(embedded[few], target[few], reference[few])
            torch.stack(list(losses.values())).sum().backward()
            nn.utils.clip_grad_norm_(writer.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        writer.train(self.training)

    def _explain(
        self, embedded: Tensor, target: Tensor, reference: Tensor
    ) -> tuple[dict[str, Tensor], Tensor]:
        """The generator's losses, and the vectors of the sentences that it sampled."""
        member = self.task.membership(target)
        condition = _condition(embedded, member)
        reference, sampled = trim(reference.long()), trim(self.generator.generate(condition, sample=True))
        log_p, vectors = self.generator(sampled, condition)
        with torch.no_grad():
            reward = (self.judge(sampled).softmax(1) * member).sum(1)
        losses = {
            "word": -self.generator(reference, condition)[0].sum() / within(reference).sum(),
            "reward": reward_loss(log_p.sum(1), reward),
            "sentence": F.cross_entropy(self.judge(reference), member),
        }
        return losses, vectors


def _condition(embedded: Tensor, member: Tensor) -> Tensor:
    """The embedding beside the one-hot class, scaled so that the wider embedding does not drown it."""
    return torch.cat([embedded, member * embedded.shape[1] ** 0.5], 1)


def _described(supervision: Supervision) -> Tensor:
    """The positions of the rows that have both a visible label and text."""
    return (supervision.labelled & (supervision.side[SENTENCES][:, 0] != END)).nonzero()[:, 0]


def reward_loss(log_p: Tensor, reward: Tensor) -> Tensor:
    """REINFORCE, with the mean reward of the other rows as each row's baseline, which adds no bias.

    Args:
        log_p: The log-probability of each sampled sentence, ``[rows]``.
        reward: What each earned, ``[rows]``.
    """
    baseline = (reward.sum() - reward) / max(len(reward) - 1, 1)
    return -((reward - baseline) * log_p).mean()
