"""A whole model: preprocessing, sources, graph and core."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from hgmf.core import CORES, Core, Edges, EvidenceCore, Nodes, TrainingGraph, Transduction
from hgmf.core.core import product
from hgmf.core.links import Reach
from hgmf.core.trainable_layer import TrainableLayer
from hgmf.data.multimodal_data import MultimodalData
from hgmf.model.fit import Fit
from hgmf.model.pool import Pool, find_pool
from hgmf.nn.copying import deep_copy
from hgmf.part import restore
from hgmf.preprocessing import Preprocessing
from hgmf.recovery.recovery import Cells, Recovery
from hgmf.reliability.reliability import Reliability
from hgmf.reliability.trust import Trust
from hgmf.settings import Settings
from hgmf.sources import SOURCES, Batches, Context, Source, SourceFit, Training
from hgmf.sources.batches import spread, usable
from hgmf.sources.grounding.describer import Describer
from hgmf.sources.grounding.teacher import taught
from hgmf.tasks import Task
from hgmf.training.folds import Supervised, make_episodes
from hgmf.training.ranks import world_size
from hgmf.training.trainer import Trainer
from hypergraph.build import build_graph
from hypergraph.hypernode_graph import HypernodeGraph
from hypergraph.relations import Links
from hypergraph.samples.modality import Modality


class Model(nn.Module):
    """The fitted parts. Its methods take data that is matched to the training schema.

    Attributes:
        context: The settings, the preprocessing and the task.
        reliability: It judges each cell; ``None`` if all are trusted.
        recovery: It fills absent modalities with values, if that was asked for and no network does it.
        sources: From modalities to evidence and features.
        core: From those, and the stored neighbours, to scores.
        describer: It writes the sentences of ``describe``, with grounding and no network that does.
        graph: The samples given to ``fit``; ``None`` without graph layers.
    """

    kind: ClassVar[str] = "default"
    source_kinds: ClassVar[Mapping[str, type[Source]]] = SOURCES
    graph_shape: ClassVar[dict[str, Any]] = {}
    grounds: ClassVar[bool] = True
    linked: ClassVar[bool] = True
    core: Core

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context, self.preprocessing, self.task = context, context.preprocessing, context.task
        self.parts = nn.ModuleList()
        self.reliability: Reliability | None = None
        self.recovery: Recovery | None = None
        self.describer: Describer | None = None
        self.graph: HypernodeGraph | None = None

    @property
    def sources(self) -> list[Source]:
        return cast(list[Source], list(self.parts))

    @property
    def device(self) -> torch.device:
        return self.task.prototypes.device

    @property
    def batch_rows(self) -> int:
        """The number of rows to run at a time."""
        return min(source.batch_rows for source in self.sources)

    @property
    def reads(self) -> set[str]:
        """The settings and methods that this model reads, among those that only some do."""
        graph = ("k", "backend", "batch_size") if self.context.settings.num_layers else ("batch_size",)
        parts = {"weighting": self.reliability, "recovery": self.recovery, "grounding": self.describer}
        methods = (name for name, part in parts.items() if part is not None)
        return {*graph, *methods, *(name for source in self.sources for name in source.reads)}

    @torch.no_grad()
    def fit(
        self, data: MultimodalData, labels: Supervised, text: list[str | None] | None, trainer: Trainer
    ) -> Fit:
        """Fits the sources that the settings and the data call for, builds the graph, and fits the core."""
        context, steps = self.context, [links.step for links in data.links.values()]
        if steps and not (context.settings.num_layers and self.linked):
            raise ValueError("edges and hyperedges need the default model's graph: num_layers of at least 1")
        if context.settings.encoder != "auto" and not data.present.any():
            raise ValueError("no sample has a modality, and only encoder='auto' learns from links alone")
        samples = Batches(data, self.preprocessing, trainer.device, steps)
        samples = self._fit_reliability(samples, labels.group, trainer)
        num_labels = int((~labels.outcome.isnan().any(1)).sum())
        kinds = self.source_kinds.values() if samples.present.any() else [self.source_kinds["links"]]
        wanted = [kind for kind in kinds if kind.wanted(context, samples, num_labels)]
        self.parts.extend(kind(context) for kind in wanted)
        episodes = make_episodes(labels, self.task, min(kind.max_folds for kind in wanted))
        trainer.reseed("pool")
        pool = Pool.whole(len(samples))
        if labels.provisional is None or not labels.provisional.any():  # Guesses are never typical samples.
            pool = find_pool(samples, episodes, self.task, context.priors)
        episodes = replace(episodes, pool=pool.kept)
        self.to(trainer.device)
        training = Training(samples, episodes.to(trainer.device), trainer, text)
        scores, embedding = (part.cpu() for part in self._fit_parts(training))
        held_out = torch.full_like(scores[-1], torch.nan)
        held_out[episodes.hidden] = episodes.held_out(scores)
        self._fit_recovery(samples, scores[-1], episodes.group, trainer)
        self._fit_describer(training)
        self.eval()
        return Fit(scores[-1], held_out, embedding, episodes, pool).without(labels.provisional)

    def _fit_describer(self, training: Training) -> None:
        if training.text and self.grounds and "grounding" not in self.reads:
            training.trainer.reseed("describer")
            self.describer = Describer(self.context)
            self.describer.fit(training)

    def _fit_reliability(self, samples: Batches, groups: Tensor | None, trainer: Trainer) -> Batches:
        if not self.context.priors.reliability or not samples.present.any():
            return samples
        trainer.reseed("reliability")
        self.reliability = Reliability(len(self.preprocessing.names))
        return _trusting(samples, self.reliability.fit(samples, groups))

    def _fit_recovery(self, samples: Batches, scores: Tensor, groups: Tensor, trainer: Trainer) -> None:
        settings = self.context.settings
        if settings.recovery and settings.encoder in ("auto", "kernel"):
            trainer.reseed("recovery")
            self.recovery = Recovery(self.preprocessing)
            self.recovery.fit(self.cells(samples, scores), groups)

    def cells(self, samples: Batches, scores: Tensor) -> Cells:
        """Some samples and their scores, as recovery reads them."""
        return Cells(samples.data, samples.embedded, samples.present, self.task.belief(scores))

    def _fit_parts(self, training: Training) -> Transduction:
        samples, episodes, trainer, *_ = training
        settings, fits = self.context.settings, []
        if settings.end_to_end_epochs and "end_to_end_epochs" in self.reads:
            layer = partial(TrainableLayer, self.context, self._graph(training, {}))
            training = training._replace(graph_layer=layer)
        for source in self.sources:
            trainer.reseed(source.kind)
            fits.append(source.fit(training))
        fits = taught(fits, self.context, training) if self.grounds else fits
        graphs = self._graphs(training, fits) if settings.num_layers else []
        self.graph = graphs[-1] if graphs else None

        trainer.reseed("core")
        core = (
            EvidenceCore(self.context, num_relations=len(samples.steps))
            if settings.core is None
            else deep_copy(settings.core)
        )
        self.core = core.to(trainer.device)
        trust = None if samples.trust is None else samples.trust.to(trainer.device)
        return self.core.fit(
            TrainingGraph(
                self.task,
                fits,
                samples.present.to(trainer.device),
                product(trust, *(fit.reliability for fit in fits)),
                graphs,
                episodes,
                self.context.priors,
                trainer,
                settings.batch_size,
            )
        )

    def _graphs(self, training: Training, fits: Sequence[SourceFit]) -> list[HypernodeGraph]:
        """Each episode's graph. They are all one, unless a source has shaped the distances by the labels."""
        count = training.episodes.count + 1
        shaped = [fit.coordinates for fit in fits if fit.coordinates]
        if not shaped:
            return [self._graph(training)] * count
        return [self._graph(training, *added) for added in zip(*shaped)]

    def _graph(self, training: Training, *coordinates: Mapping[int, Tensor]) -> HypernodeGraph:
        data, group = training.samples.data, training.episodes.group.cpu().numpy()
        graph = build_graph(
            training.samples.extended(*coordinates),
            self.context.settings.k,
            scale=False,
            distributed=world_size() > 1,
            edges=data.links or None,
            groups=group if group.max() + 1 < len(group) else None,
            **self.graph_shape,
        )
        graph.set_ids(data.ids, data.index)
        return graph.to(training.trainer.device)

    def place(self, device: torch.device) -> Self:
        """Moves the networks and the graph to a device."""
        self.graph = None if self.graph is None else self.graph.to(device)
        return self.to(device)

    def batches(self, data: MultimodalData) -> Batches:
        """New samples as the sources read them. It warns of a modality that is often distrusted."""
        stored = {} if self.graph is None else self.graph.links
        if unknown := [name for name in data.links if name not in stored]:
            raise ValueError(f"unknown relation {unknown[0]!r}: the stored samples have {list(stored)}")
        steps = [links.attach(data.links.get(name) or _kept(links, data)) for name, links in stored.items()]
        samples = Batches(data, self.preprocessing, self.device, steps)
        return samples if self.reliability is None else _trusting(samples, self.reliability(samples))

    def read(self, samples: Batches, rows: Tensor) -> list[list[Tensor]]:
        """What each source reads of some rows."""
        return [source.read(samples, rows) for source in self.sources]

    def recall(self, nodes: Tensor) -> tuple[list[list[Tensor]] | None, Tensor, Tensor | None]:
        """What each source read of some stored nodes, if that is known; their cells, and their trust."""
        assert self.graph is not None
        stored = [
            spread(modality, nodes).to(self.device) for modality in self.graph.search.features.modalities
        ]
        stored = [x[:, : part.fitted["embedding_width"]] for x, part in zip(stored, self.preprocessing.parts)]
        values = [own for source in self.sources if (own := source.recall(nodes, stored)) is not None]
        present, trust = self.graph.present[nodes], None
        if self.reliability is not None:
            present, trust = usable(self.reliability.weight[nodes], present)
        return values if len(values) == len(self.sources) else None, present, trust

    def encode(self, values: Sequence[Sequence[Tensor]], present: Tensor, trust: Tensor | None) -> Nodes:
        """Runs each source on what it read."""
        return Nodes.of([source(own, present) for source, own in zip(self.sources, values)], present, trust)

    def search_space(self, samples: Batches) -> dict[str, Modality]:
        """Each modality in the space in which the graph's neighbours were sought."""
        return samples.extended(*(source.coordinates(samples) for source in self.sources))

    @torch.no_grad()
    def attached(self, data: MultimodalData) -> Iterator[tuple[Nodes, Edges | None]]:
        """Yields each batch's nodes, and its edges from the stored graph.

        A sample whose id is in the graph does not meet its stored copy.
        """
        samples, graph = self.batches(data), self.graph
        space, copies = {} if graph is None else self.search_space(samples), np.full(len(data), -1)
        if graph is not None and graph.ids is not None and data.ids is not None:
            copies = graph.ids.get_indexer(data.ids)
        for rows in torch.arange(len(data)).split(self.batch_rows):
            edges = None
            if graph is not None:
                queries = {name: modality[rows.numpy()] for name, modality in space.items()}
                edges = Edges(*graph.attach(queries, copies[rows.numpy()]), Reach.along(samples.steps, rows))
            yield self.encode(self.read(samples, rows), *samples.cells(rows)), edges

    @torch.no_grad()
    def forward(self, data: MultimodalData) -> tuple[Tensor, Tensor]:
        """Returns the scores and the fused embeddings of new samples, on the CPU."""
        parts = [self.core(nodes, self.graph, edges)[:2] for nodes, edges in self.attached(data)]
        scores, embedding = (torch.cat(column).cpu() for column in zip(*parts))
        return scores, embedding

    def state(self) -> dict[str, Any]:
        """A tree for :func:`hypergraph.files.storage.write`."""
        return {
            "kind": self.kind,
            "preprocessing": self.preprocessing.state(),
            "sources": [source.state() for source in self.sources],
            "reliability": None if self.reliability is None else self.reliability.state(),
            "recovery": None if self.recovery is None else self.recovery.state(),
            "describer": None if self.describer is None else self.describer.state(),
            "core": self.core.state(),
            "graph": None if self.graph is None else self.graph.state(),
        }

    @classmethod
    def from_state(cls, tree: dict[str, Any], settings: Settings, task: Task) -> Self:
        """Restores what :meth:`state` returned, on the CPU."""
        context = Context(
            settings, Preprocessing.from_state(tree["preprocessing"], settings.modalities), task
        )
        model = cls(context)
        model.parts.extend(restore(cls.source_kinds, source, context) for source in tree["sources"])
        if tree.get("reliability"):
            model.reliability = Reliability.from_state(tree["reliability"])
        if tree.get("recovery"):
            model.recovery = Recovery.from_state(tree["recovery"], context.preprocessing)
        if tree.get("describer"):
            model.describer = Describer.from_state(tree["describer"], context)
        if settings.core is None:
            model.core = restore(CORES, tree["core"], context)
        else:
            model.core = deep_copy(settings.core)
            model.core.load_state_dict(tree["core"]["arrays"])
        model.graph = tree["graph"] and HypernodeGraph.from_state(tree["graph"])
        return model.eval()


def _trusting(samples: Batches, trust: Trust) -> Batches:
    for note in trust.notes(samples.data):
        warnings.warn(note, stacklevel=2)
    return samples.trusting(trust.weight)


def _kept(stored: Links, data: MultimodalData) -> Links:
    """The links of samples that bring none in a relation: a stored sample, known by its id, keeps its own."""
    by_id = data.ids is not None and not pd.api.types.is_integer_dtype(stored.samples)
    return stored.reindex(data.ids) if by_id else stored.unlinked(len(data))
