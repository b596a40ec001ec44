"""The phases of a fit, in order."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor

from hgmf.assembly import is_closed_form
from hgmf.batches import Batches
from hgmf.data.multimodal_data import MultimodalData
from hgmf.methods.context import Context
from hgmf.model import Model
from hgmf.nn.core.evidence_core import EvidenceCore
from hgmf.nn.core.published_core import PublishedCore
from hgmf.nn.encoders.kernel_encoder import KernelEncoder
from hgmf.nn.episodes import Episodes
from hgmf.nn.task import Task
from hgmf.preprocessing import Preprocessing
from hgmf.settings import Settings
from hgmf.training.belief_passing import pass_beliefs
from hgmf.training.encoder_objective import EncoderObjective
from hgmf.training.folds import make_episodes
from hgmf.training.objective import Schedule
from hgmf.training.published_objective import PublishedObjective
from hgmf.training.trainer import Trainer
from hypergraph.build import build_graph


class Fit(NamedTuple):
    """A trained model and its scores.

    Attributes:
        model: The model.
        scores: Every sample's scores, with all labels in view.
        held_out: The scores of labelled samples while their own labels were hidden; NaN elsewhere.
    """

    model: Model
    scores: Tensor
    held_out: Tensor


def fit_model(
    settings: Settings,
    data: MultimodalData,
    task: Task,
    target: Tensor,
    text: list[str | None] | None,
    validation: Tensor | None,
    trainer: Trainer,
) -> Fit:
    """Preprocesses, builds the graph, fits the encoder and then the core.

    Args:
        settings: What to build and how to train it.
        data: The samples. Their labels are not read.
        task: What is predicted.
        target: ``[N, task.channels]``, NaN on unlabelled rows.
        text: Side text by row.
        validation: A mask of the rows to validate on, in place of a random share.
        trainer: The training loop.
    """
    trainer.reseed("set-up")
    preprocessing = Preprocessing.fit(data, settings.modalities, tokens=settings.encoder == "transformer")
    task.fit(target[~target.isnan().any(1)])
    share = None if is_closed_form(settings, preprocessing) else settings.validation_fraction
    episodes = make_episodes(target, task, share, validation)
    taught = episodes.visible[0]
    context = Context(
        preprocessing,
        task,
        settings.hidden_channels,
        settings.dropout,
        len(data),
        target.masked_fill(~taught[:, None], torch.nan),
        text and [line if known else None for line, known in zip(text, taught.tolist())],
    )
    model = Model(settings, context).place(trainer.device)
    episodes = Episodes(
        *(part.to(trainer.device) for part in (episodes.target, episodes.labelled, episodes.fold))
    )
    batches, core = model.batches(data), model.core
    if settings.num_layers:
        shape: dict = {"blocks": "all", "connect": "clique"} if isinstance(core, PublishedCore) else {}
        graph = build_graph(
            batches.embedded, settings.k, scale=False, distributed=dist.is_initialized(), **shape
        )
        graph["ids"] = data.ids
        model.graph = graph.to(trainer.device)

    schedule = Schedule(settings.max_epochs, settings.patience, settings.lr, settings.weight_decay)
    trainer.reseed("encoder")
    if isinstance(core, PublishedCore):
        objective = PublishedObjective(model.encoder, core, task, batches, model.graph, episodes)
        trainer.run("model", objective, schedule)
        with torch.no_grad():
            scores = objective.scores().expand(episodes.count + 1, -1, -1)
    else:
        core.mean, present = episodes.mean, batches.present.to(trainer.device)
        if isinstance(model.encoder, KernelEncoder):
            values = [torch.from_numpy(m.take()).to(trainer.device) for m in batches.embedded.values()]
            refit = model.encoder.solve(values, present, episodes)
            informative = model.encoder.informative.sum().item()
        else:
            lessons = EncoderObjective(
                model.encoder, task, batches, episodes, context.side, settings.batch_size
            )
            trainer.run("encoder", lessons, schedule)
            refit, informative = _settle(lessons, core, batches), 0.0
        core.prepare(present, episodes.labelled, model.graph, informative)
        scores = pass_beliefs(core, refit, present, model.graph, episodes, trainer, settings.batch_size)
    held_out = torch.full_like(scores[-1], torch.nan)
    held_out[episodes.scored] = episodes.held_out(scores)
    return Fit(model.eval(), scores[-1].cpu(), held_out.cpu())


@torch.no_grad()
def _settle(
    lessons: EncoderObjective, core: EvidenceCore, batches: Batches
) -> Callable[[Tensor | None], Tensor]:
    """Calibrates a trained encoder, and reads off its evidence, which is the same in every episode."""
    lessons.encoder.calibrate(lambda: map(lessons.encode, batches.chunks()))
    evidence, reliability = [], []
    for rows in batches.chunks():
        encoding = lessons.encoder(*batches[rows])
        evidence.append(core.evidence(encoding))
        if encoding.reliability is not None:
            reliability.append(encoding.reliability)
    if reliability:
        core.reliability = torch.cat(reliability)
    result = torch.cat(evidence).expand(lessons.episodes.count + 1, -1, -1, -1, -1)
    return lambda _: result
