"""The recovery stage."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.nn.dicmor.attention_decoder import AttentionDecoder
from hgmf.nn.dicmor.class_prior import ClassPrior
from hgmf.nn.dicmor.coupling_flow import CouplingFlow
from hgmf.nn.dicmor.cross_modal_transformer import CrossModalTransformer
from hgmf.nn.dicmor.readout import Readout
from hgmf.nn.dicmor.resample import mean_of_others, resample
from hgmf.nn.encoders.encoding import Draft, Supervision, Tokens
from hgmf.nn.encoders.stage import Stage
from hgmf.nn.likelihood import Likelihood
from hgmf.nn.option_checks import check_counts, check_switches, check_weights
from hgmf.nn.reservoir import Reservoir

RECOVERABLE = ("vector", "sequence")
JITTER = 0.1
PRIOR_LR_SCALE = 10.0


class Transfer(NamedTuple):
    """What :class:`DiCMoR` keeps of a batch. Features are ``[modalities, rows, steps, channels]``.

    Attributes:
        observed: The tokens on the common grid, detached.
        latents: Their images under the flows.
        logdet: The flows' log-determinants, ``[modalities, rows]``.
        recovered: Every cell as recovered from the other modalities of its row.
    """

    observed: Tensor
    latents: Tensor
    logdet: Tensor
    recovered: Tensor


class DiCMoR(Stage):
    r"""Distribution-consistent modal recovery (Wang, Cui and Li, ICCV 2023).

    Flows :math:`F_m` map the tokens of every modality to shared class Gaussians. Those of an absent
    modality :math:`k` are recovered from the observed set :math:`O` by a decoder :math:`D_k`:

    .. math:: \hat X^k = D_k(\mathrm{sg}\, F_k^{-1}(\mathrm{mean}_{m \in O} F_m(X^m)))

    Training needs no complete sample: the likelihood covers observed cells, and the decoders learn
    to recover each observed cell from the rest of its row.

    Args:
        kinds: The kind of each modality. A ``"sequence"`` keeps its time axis, and others are pooled.
        channels: The width of the tokens.
        task: The source of the classes.
        flow: Whether to transfer through flows. Without them the decoders read the mean of the tokens.
        decoder: Whether decoders correct the transfer.
        couplings: The number of couplings in each flow.
        blocks: The number of channel-attention blocks in each decoder.
        steps: The size of the time grid on which sequences meet.
        flow_weight: The weight of the negative log-likelihood.
        reconstruction_weight: The weight of the decoders' squared error.
        dropout: The dropout rate of the cross-modal transformer.
        heads: Its most attention heads.
        reduction: See :class:`AttentionDecoder`.
        neighbours: See :class:`Readout`.
    """

    uses_unlabelled = True

    def __init__(
        self,
        kinds: Sequence[str],
        channels: int,
        task: Likelihood,
        *,
        flow: bool = True,
        decoder: bool = True,
        couplings: int = 2,
        blocks: int = 1,
        steps: int = 4,
        flow_weight: float = 0.1,
        reconstruction_weight: float = 1.0,
        dropout: float = 0.0,
        heads: int = 2,
        reduction: int = 16,
        neighbours: int = 12,
    ) -> None:
        super().__init__()
        check_switches("dicmor", flow=flow, decoder=decoder)
        check_counts("dicmor", 0, couplings=couplings, blocks=blocks)
        check_counts("dicmor", 1, steps=steps, heads=heads, reduction=reduction, neighbours=neighbours)
        check_weights("dicmor", flow_weight=flow_weight, reconstruction_weight=reconstruction_weight)
        check_weights("dicmor", below=1, dropout=dropout)
        self.kinds, self.task = list(kinds), task
        self.flow_weight, self.reconstruction_weight = flow_weight, reconstruction_weight
        self.sequences = [kind == "sequence" for kind in kinds]
        temporal = any(self.sequences)
        self.steps = steps if temporal else 1
        self.flow = CouplingFlow(len(kinds), channels, couplings) if flow else None
        self.prior = ClassPrior(task.num_classes, channels) if flow else None
        self.decoder = (
            AttentionDecoder(len(kinds), channels, blocks, temporal, reduction) if decoder else None
        )
        self.transformer = (
            CrossModalTransformer(self.sequences, channels, steps, dropout, heads) if temporal else None
        )
        self.readouts = nn.ModuleList(Readout(neighbours) for _ in kinds)
        for parameter in self.prior.parameters() if self.prior else ():
            vars(parameter)["lr_scale"] = PRIOR_LR_SCALE

    def forward(self, draft: Draft) -> None:
        present = draft.present.T
        weight = present.float() if draft.reliability is None else draft.reliability.T.detach()
        with torch.no_grad():
            observed = torch.stack([self._on_grid(*pair) for pair in zip(draft.tokens, self.sequences)])
        transfer = draft.notes["dicmor"] = self.transfer(observed, weight)
        draft.tokens = [
            _fill(tokens, recovered if sequence else recovered.mean(1, keepdim=True), has)
            for tokens, recovered, sequence, has in zip(
                draft.tokens, transfer.recovered, self.sequences, present
            )
        ]
        if self.transformer:
            draft.tokens = self.transformer(draft.tokens, torch.where(present, weight, 1))

    def transfer(self, observed: Tensor, weight: Tensor) -> Transfer:
        """Recovers every cell from the others of its row, weighted by ``[modalities, rows]``."""
        latents, logdet = observed, torch.zeros_like(weight)
        if self.flow:
            # Tokens may lie on a thin manifold, where the likelihood has no maximum without some noise.
            jitter = JITTER * torch.randn_like(observed) if self.training else 0
            latents, logdet = self.flow(observed + jitter)
        with torch.no_grad():
            moved = mean_of_others(latents, weight)
            if self.flow:
                moved = self.flow.inverse(moved)
        return Transfer(observed, latents, logdet, self.decoder(moved) if self.decoder else moved)

    def losses(self, draft: Draft, supervision: Supervision) -> dict[str, Tensor]:
        transfer, present = draft.notes["dicmor"], draft.present.T
        losses = {}
        if self.prior:
            density = self.prior(transfer.latents, present)
            known = (density * self.task.membership(supervision.target)).sum(1)
            density = torch.where(supervision.labelled, known, density.logsumexp(1))
            likelihood = density.sum() + (transfer.logdet * present).sum()
            losses["flow"] = -self.flow_weight * likelihood / (present.sum() * transfer.latents[0, 0].numel())
        if self.decoder:
            hidden = present & (present.sum(0) > 1)
            losses["reconstruction"] = self.reconstruction_weight * reconstruction_loss(transfer, hidden)
        return losses

    def calibrate(self, batches: Callable[[], Iterable[tuple[Draft, Supervision]]]) -> None:
        """Fits the readouts, each on the rows where its modality is observed beside another.

        A modality that has no such row is read from its own tokens, and so reached through the classes alone.
        """
        lengths = self._typical_lengths(batches) if any(self.sequences) else {}
        samples = {m: (Reservoir(), Reservoir()) for m, kind in enumerate(self.kinds) if kind in RECOVERABLE}
        for draft, supervision in batches():
            paired = draft.present.sum(1) > 1
            for m, reservoirs in samples.items():
                for reservoir, eligible in zip(reservoirs, (paired, ~paired)):
                    rows = draft.present[:, m] & eligible
                    if not rows.any():
                        continue
                    values = draft.values[m][rows]
                    if self.sequences[m]:
                        values = resample(values, ~values[..., 0].isnan(), lengths[m])
                    reservoir.add(_features(draft, m)[rows], values, ~supervision.labelled[rows])
        for m, (together, alone) in samples.items():
            if columns := together.columns or alone.columns:
                cast(Readout, self.readouts[m]).fit(*columns)

    def read(self, draft: Draft, m: int, generator: torch.Generator | None = None) -> Tensor:
        """Standardised values for the rows that lack modality ``m``; draws, given a ``generator``."""
        return self.readouts[m](_features(draft, m)[~draft.present[:, m]], generator)

    def _on_grid(self, tokens: Tokens, sequence: bool) -> Tensor:
        return (
            resample(*tokens, self.steps) if sequence else tokens.pooled()[:, None].expand(-1, self.steps, -1)
        )

    def _typical_lengths(self, batches: Callable[[], Iterable[tuple[Draft, Supervision]]]) -> dict[int, int]:
        samples = {m: Reservoir() for m, sequence in enumerate(self.sequences) if sequence}
        for draft, _ in batches():
            for m, reservoir in samples.items():
                reservoir.add((~draft.values[m][draft.present[:, m], :, 0].isnan()).sum(1))
        return {
            m: int(reservoir.columns[0].median()) for m, reservoir in samples.items() if reservoir.columns
        }


def reconstruction_loss(transfer: Transfer, hidden: Tensor) -> Tensor:
    """The mean squared error over the ``hidden`` cells, ``[modalities, rows]``; zero if there are none."""
    error = (transfer.recovered - transfer.observed).square().mean((2, 3))
    return (error * hidden).sum() / hidden.sum().clamp(min=1)


def _features(draft: Draft, m: int) -> Tensor:
    return draft.notes["dicmor"].recovered[m].flatten(1)


def _fill(tokens: Tokens, recovered: Tensor, has: Tensor) -> Tokens:
    """Puts recovered tokens in the rows that lack the modality."""
    states, mask = tokens
    filled = recovered.new_ones(recovered.shape[:2], dtype=torch.bool)
    if (spare := states.shape[1] - recovered.shape[1]) > 0:
        recovered, filled = F.pad(recovered, (0, 0, 0, spare)), F.pad(filled, (0, spare))
    elif spare < 0:
        states, mask = F.pad(states, (0, 0, 0, -spare)), F.pad(mask, (0, -spare))
    return Tokens(torch.where(has[:, None, None], states, recovered), torch.where(has[:, None], mask, filled))
