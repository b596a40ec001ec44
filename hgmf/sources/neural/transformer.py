"""The missing-modality transformer as the fusion stage: ``encoder="transformer"``."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from hgmf.nn.encoders.encoding import Draft, Supervision, Tokens
from hgmf.nn.encoders.stage import Stage
from hgmf.nn.option_checks import check_counts, check_switches, check_weights
from hgmf.nn.transformer.fusion_policy import FusionPolicy
from hgmf.nn.transformer.missing_modality_transformer import MissingModalityTransformer
from hgmf.sources.neural.stage_context import StageContext
from hgmf.tasks import Task

STEPS_PER_POLICY_STEP = 3


class TransformerFusion(Stage):
    """Predicts by the joint head, or by a modality's own head where it is a sample's only one.

    While the search lasts, each training step draws its start layer from the policy, so that the weights
    do not favour whichever layer came first, and every few steps the policy takes one on validation rows.

    Args:
        transformer: The network.
        task: What is predicted.
        unimodal_weight: The weight of the mean unimodal loss. At 0, the joint head makes every prediction.
        fusion_layer: The first layer that fuses; ``None`` searches for it.
        search_epochs: For how many epochs.
    """

    searching: Tensor
    steps: Tensor

    def __init__(
        self,
        transformer: MissingModalityTransformer,
        task: Task,
        unimodal_weight: float,
        fusion_layer: int | None,
        search_epochs: int,
    ) -> None:
        super().__init__()
        self.transformer = transformer
        self.task = task
        self.policy = FusionPolicy(len(transformer.layers))
        self.unimodal_weight = unimodal_weight
        self.search_epochs = search_epochs
        self._fixed = fusion_layer
        self._relaxed = False
        has_choice = len(transformer.embedding.modality) > 1 and len(transformer.layers) > 1
        self.register_buffer("searching", torch.tensor(fusion_layer is None and has_choice))
        self.register_buffer("steps", torch.tensor(0))

    @property
    def fusion_layer(self) -> int:
        """The first layer that fuses, counted from 0."""
        return self.policy.best() if self._fixed is None else self._fixed

    def forward(self, draft: Draft) -> None:
        tokens, reliability = draft.tokens, None
        if draft.reliability is not None:
            # A recovered cell counts as an ordinary one, and one that is not trusted at all as absent.
            trust = torch.where(draft.present, draft.reliability, 1)
            tokens = [Tokens(states, mask & (t[:, None] > 0)) for (states, mask), t in zip(tokens, trust.T)]
            reliability = torch.where(trust > 0, trust, 1)
        features, scores = self.transformer(tokens, self._fusion(), reliability)
        has = torch.stack([part.mask.any(1) for part in tokens], 1)
        alone = (has.sum(1) == 1) & (self.unimodal_weight > 0)
        chosen = torch.arange(len(has), device=has.device), (has.int().argmax(1) + 1) * alone
        draft.features = features[chosen]
        draft.scores = scores[chosen] if draft.scores is None else draft.scores + scores[chosen]
        draft.notes["transformer"] = scores[:, 1:], has & draft.present

    def _fusion(self) -> int | Tensor:
        if self._relaxed:
            return self.policy(self.policy.sample())
        searching = self.training and self.searching and self.steps > 0  # Not without validation rows.
        return self.policy.sample() if searching else self.fusion_layer

    def losses(self, draft: Draft, supervision: Supervision) -> dict[str, Tensor]:
        scores, observed = draft.notes["transformer"]
        rows, modalities = (observed & supervision.labelled[:, None]).nonzero().T
        if not self.unimodal_weight or not len(rows):
            return {}
        loss = self.task.loss(scores[rows, modalities], supervision.target[rows]).mean()
        return {"unimodal": self.unimodal_weight * loss}

    def validation_step(self, loss: Callable[[], Tensor], epoch: int) -> None:
        self.steps += 1
        self.searching &= epoch < self.search_epochs
        if not self.searching or self.steps % STEPS_PER_POLICY_STEP:
            return
        self._relaxed = True
        try:
            self.policy.step(loss())
        finally:
            self._relaxed = False


def build(
    context: StageContext,
    *,
    num_layers: int = 3,
    heads: int | None = None,
    max_tokens: int = 32,
    unimodal_weight: float = 1.0,
    masks: bool = True,
    fusion_layer: int | None = None,
    search_epochs: int = 10,
    frequencies: int = 8,
) -> TransformerFusion:
    """Builds the stage. The options are those of the two classes; ``heads`` is by default up to 4."""
    heads = math.gcd(context.channels, 4) if heads is None else heads
    check_counts("transformer", 1, num_layers=num_layers, heads=heads, max_tokens=max_tokens)
    check_counts("transformer", 1, search_epochs=search_epochs, frequencies=frequencies)
    check_weights("transformer", unimodal_weight=unimodal_weight)
    check_switches("transformer", masks=masks)
    if fusion_layer not in (None, *range(num_layers)):
        raise ValueError(f"transformer: fusion_layer must be 0 to {num_layers - 1}, not {fusion_layer!r}")
    task, count = context.task, len(context.preprocessing.names)
    transformer = MissingModalityTransformer(
        count,
        context.channels,
        task.channels,
        num_layers,
        heads,
        context.dropout,
        max_tokens,
        masks,
        frequencies,
    )
    return TransformerFusion(transformer, task, unimodal_weight, fusion_layer, search_epochs)
