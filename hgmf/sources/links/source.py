"""Ridge regression on features that are diffused along the user's relations."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hgmf.nn.subsample import subsample
from hgmf.sources.batches import Batches
from hgmf.sources.links.diffusion import Diffusion, smoothness
from hgmf.sources.source import Context, Output, Source, SourceFit, Term, Training
from hgmf.sources.sparse.solver import LinearSolver
from hgmf.training.episodes import Episodes

MAX_AXES = 256
MAX_FIT_ROWS = 10_000
STEPS = 12
SMOOTH = 4.0  # standard errors


class LinkSource(Source):
    """Fills absent features from linked samples, smooths all by PageRank, and regresses on the result.

    There are two terms for each mixture of relations: that regression, and the labels spread by PageRank.
    The first mixture holds the relations whose linked samples have like features. If there are several
    relations, each is also a mixture by itself, so that the core can tell them apart.

    Args:
        context: What it is built from.
        damping: The chance that a walk goes on.
        loop: See :class:`Diffusion`.

    Attributes:
        centre, axes: The map from the embeddings side by side to the features that are diffused.
        mixtures: ``[mixtures, relations]``.
        sent: What each stored node sends in each mixture, ``[N, mixtures, width]``: its filled features,
            its smoothed features, its spread labels, and their weight.
        heard: One step of ``sent``, as the stored nodes hear it.
        coefficients, offset: The regressions, as in :class:`LinearSolver`, by mixture.
        label_floor: The weight of spread labels at which they count half.
    """

    kind = "links"
    centre: Tensor
    axes: Tensor
    mixtures: Tensor
    sent: Tensor
    heard: Tensor
    coefficients: Tensor
    offset: Tensor
    label_floor: Tensor

    def __init__(self, context: Context, damping: float | None = None, loop: float | None = None) -> None:
        super().__init__(context)
        self.register_fitted(
            "centre", "axes", "mixtures", "sent", "heard", "coefficients", "offset", "label_floor"
        )
        self.damping = context.priors.link_damping if damping is None else damping
        self.loop = context.priors.link_loop if loop is None else loop

    def config(self) -> dict[str, Any]:
        return {"damping": self.damping, "loop": self.loop}

    @classmethod
    def wanted(cls, context: Context, samples: Batches, num_labels: int) -> bool:
        return bool(samples.steps) and context.settings.encoder == "auto" and context.priors.link_share > 0

    def fit(self, training: Training) -> SourceFit:
        samples, episodes, priors = training.samples, training.episodes, self.context.priors
        present = samples.present.to(samples.device)
        embedded = Source.read(self, samples, torch.arange(len(samples)))
        self._fit_axes(embedded, present)
        x, known = self._project(embedded, present).cpu().numpy(), samples.present.any(1).numpy()

        alike = [(score := smoothness(step, x, known)) is None or score > SMOOTH for step in samples.steps]
        mixtures = [np.array(alike) if any(alike) else np.ones(len(alike))]
        if len(alike) > 1:
            mixtures.extend(np.eye(len(alike)))
        self.mixtures = self.axes.new_tensor(np.array([mixture / mixture.sum() for mixture in mixtures]))
        sent, heard, spread = zip(
            *(self._diffuse(step, x, known, episodes) for step in self._diffusions(samples))
        )
        self.sent, self.heard = (self.axes.new_tensor(np.stack(part, 1)) for part in (sent, heard))
        self.label_floor = priors.link_label_floor * self.heard[..., -1].mean(0).clamp(min=1e-12)
        labels = self._shares(self.axes.new_tensor(np.stack(spread, 2)))

        smoothed = self._smoothed(self.axes.new_tensor(x), present, self.heard)
        variance = smoothed.new_ones(episodes.count + 1, smoothed.shape[2])
        width, everyone = smoothed.shape[2], torch.ones_like(episodes.pool)
        penalties = priors.link_penalty / width, priors.link_self_training_penalty / width
        solvers = [
            LinearSolver(own, variance, everyone, episodes, penalties, centred=False)
            for own in smoothed.unbind(1)
        ]

        def evidence(beliefs: Tensor | None = None) -> Tensor:
            regressions = torch.stack([solver.solve(beliefs) for solver in solvers], 2)
            self.coefficients = torch.stack([solver.coefficients for solver in solvers])
            self.offset = torch.stack([solver.offset for solver in solvers], 1)
            return torch.cat([regressions, labels], 2)

        weights = [
            1.0,
            *(priors.link_own_weight * (1.0 if like else 0.1) for like in alike[: len(mixtures) - 1]),
        ]
        terms = [Term(-1, share * weight) for share in priors.link_terms for weight in weights]
        return SourceFit(terms, evidence(), evidence, share=priors.link_share * (1.0 if any(alike) else 0.01))

    def read(self, samples: Batches, rows: Tensor) -> list[Tensor]:
        """The embeddings, followed by what the rows hear along their links."""
        steps = [replace(step, receive=step.receive[rows.numpy()]) for step in samples.steps]
        sent = self.sent.cpu().numpy()
        heard = [
            Diffusion(steps, weights, self.loop)(sent[:, m])
            for m, weights in enumerate(self.mixtures.tolist())
        ]
        return [*super().read(samples, rows), self.sent.new_tensor(np.stack(heard, 1))]

    def recall(self, nodes: Tensor, embedded: Sequence[Tensor]) -> list[Tensor]:
        return [*embedded, self.heard[nodes]]

    def forward(self, values: Sequence[Tensor], present: Tensor) -> Output:
        *embedded, heard = values
        smoothed = self._smoothed(self._project(embedded, present), present, heard)
        regressions = torch.einsum("nmd,mdrc->nrmc", smoothed, self.coefficients) - self.offset
        labels = self._shares(heard[..., 2 * self.axes.shape[1] :])[:, None].expand(-1, 2, -1, -1)
        evidence = torch.cat([regressions, labels], 2)
        return Output(evidence, evidence[:, 0].sum(1))

    def _diffusions(self, samples: Batches) -> list[Diffusion]:
        return [Diffusion(samples.steps, weights, self.loop) for weights in self.mixtures.tolist()]

    def _diffuse(
        self, step: Diffusion, x: np.ndarray, known: np.ndarray, episodes: Episodes
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One mixture's ``sent`` and ``heard``, and the labels heard, ``[episodes, N, width]``."""
        filled = step.filled(x, known, STEPS)
        weight = (episodes.visible * episodes.weight)[..., None]
        given = torch.cat([(episodes.target - episodes.means[:, None]) * weight, weight], 2)
        labels = step.pagerank(
            given.transpose(0, 1).flatten(1).cpu().numpy(), self.context.priors.link_label_damping, STEPS
        )
        width = episodes.target.shape[1] + 1
        sent = np.hstack([filled, step.pagerank(filled, self.damping, STEPS), labels[:, -width:]])
        return sent, step(sent), step(labels).reshape(len(x), -1, width).swapaxes(0, 1)

    def _fit_axes(self, embedded: Sequence[Tensor], present: Tensor) -> None:
        """The leading principal axes of the modalities side by side, each scaled to the same variance."""
        cells = [subsample(x[has], MAX_FIT_ROWS) for x, has in zip(embedded, present.T)]
        self.centre = torch.cat([x.mean(0).nan_to_num() for x in cells])
        variances = [(x - x.mean(0)).square().sum() / max(len(x), 1) for x in cells]
        spreads = [total.clamp(min=1e-12).rsqrt().expand(x.shape[1]) for total, x in zip(variances, cells)]
        self.axes = torch.cat(spreads).diag()
        if len(self.axes) > MAX_AXES:
            rows = subsample(present.any(1).nonzero()[:, 0], MAX_FIT_ROWS)
            x = self._project([x[rows] for x in embedded], present[rows])
            self.axes = self.axes @ torch.svd_lowrank(x, min(MAX_AXES, len(rows)))[2]

    def _project(self, embedded: Sequence[Tensor], present: Tensor) -> Tensor:
        widths = torch.tensor([x.shape[1] for x in embedded], device=present.device)
        return (
            (torch.cat(list(embedded), 1) - self.centre) * present.repeat_interleave(widths, 1)
        ) @ self.axes

    def _smoothed(self, x: Tensor, present: Tensor, heard: Tensor) -> Tensor:
        """The last step of filling and of PageRank, ``[rows, mixtures, axes]``, at unit length."""
        filled, smoothed = heard[..., : 2 * x.shape[1]].chunk(2, 2)
        own = torch.where(present.any(1)[:, None, None], x[:, None], filled)
        return F.normalize(own.lerp(smoothed, self.damping), dim=2, eps=1e-20)

    def _shares(self, spread: Tensor) -> Tensor:
        """From spread labels and their weight, ``[..., mixtures, channels + 1]``, to their shrunk mean."""
        return spread[..., :-1] / (spread[..., -1:] + self.label_floor[:, None])
