"""Rounds of belief passing over the training samples, in every episode."""

import math
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from hgmf.core.attention import NUM_VOTES, Messages, RelationAttention, collect
from hgmf.core.core import TrainingGraph, product
from hgmf.core.features import FeatureMap
from hgmf.core.intercept import fit_intercept
from hgmf.core.layer import LayerWeights, weighed
from hgmf.core.links import LinkWalk
from hgmf.core.neighbourhood import Edges, StoredNodes, hubness
from hgmf.core.posterior import LayerPosterior
from hgmf.core.random_walk import CHUNK_CELLS, Walk
from hgmf.core.tuning import SCHEDULE, LayerBatch, LayerObjective

BATCH_SIZE = 1024
MAX_TUNING_ROWS = 16_384


class BeliefPassing:
    """The state of every node in every episode, which :meth:`advance` takes through one more round.

    An episode is carried through all the rounds, so a hidden label is hidden from everything that leads to
    its score, its neighbours' beliefs included. Nor do a hidden node's own beliefs come back to it along a
    walk, as a new sample's could not.

    Args:
        training: What the core is fitted to.
        feature_map: It is left with the last episode's fit.

    Attributes:
        evidence: The weighed evidence, ``[episodes, N, 2, terms, channels]``.
        features: The standardised features, ``[episodes, N, width]``.
        sent: What each node sent in this round; see :meth:`Messages.along`. ``None`` until the graph is read.
        weights: This round's weights, a set per episode.
        own: What each node's evidence adds to its scores, ``[episodes, N, channels]``.
        heard: What its neighbours add, likewise.
        intercept: What is added to both, ``[episodes, 1, channels]``.
    """

    weights: LayerWeights
    own: Tensor
    heard: Tensor
    intercept: Tensor

    def __init__(self, training: TrainingGraph, feature_map: FeatureMap) -> None:
        self.training, self.episodes = training, training.episodes
        terms = [term for fit in training.sources for term in fit.terms]
        self.term_modality = self.episodes.fold.new_tensor([term.modality for term in terms])
        size, channels = self.episodes.target.shape
        self.evidence = self.episodes.target.new_zeros(self.episodes.count + 1, size, 2, len(terms), channels)
        self._take(0, (fit.evidence for fit in training.sources))
        self.sent: Tensor | None = None
        self.start: dict[str, Tensor] = {}
        self.depth = -1

        self.features, projected = training.features(), []
        for e, features in enumerate(self.features if training.graphs else ()):
            feature_map.fit(features, self.episodes, e)
            features.copy_(feature_map(features))
            projected.append(features @ feature_map.projection)
        self.projected = projected
        self.stored, self.walks = self._walks()

        rows = self.episodes.tuning.nonzero()[:, 0]
        rows = rows[torch.randperm(len(rows))[:MAX_TUNING_ROWS].to(rows.device)]
        count = math.ceil(len(rows) / max(BATCH_SIZE, training.batch_size or 0))
        self.batches = [rows[start::count] for start in range(count)]

    @property
    def scores(self) -> Tensor:
        """``[episodes, N, channels]``."""
        return self.own + self.heard + self.intercept

    def advance(self, graph: bool) -> None:
        """Refits the sources to the last beliefs, hears the neighbours, and tunes and applies a layer."""
        training, episodes, votes, support = self.training, self.episodes, None, None
        self.depth += 1
        if self.depth:
            visible = episodes.visible[..., None]
            labels = episodes.target - episodes.means[:, None]
            beliefs = torch.where(visible, labels, training.task.belief(self.scores) - episodes.mean)
            if training.priors.self_training:
                self._take(1, (fit.refit(beliefs) for fit in training.sources))
            if graph:
                votes = self._send(beliefs)
                support = torch.stack([torch.stack([walk.support for walk in own], 1) for own in self.walks])

        self.posterior = self._posterior(self.start)
        batches = []
        for rows in self.batches:
            held_out = episodes.fold[rows], rows
            heard = (None, None) if votes is None or support is None else (votes[held_out], support[held_out])
            batches.append(LayerBatch(rows, self.evidence[held_out], *heard))
        self._tune(f"layer {self.depth}", self.posterior, batches)
        self.start = {name: z for name, z in self.posterior.z.items() if self.depth or name != "shares"}

        self.weights = self.posterior()
        each = [self.weights.select(e) for e in range(episodes.count + 1)]
        self.own = torch.cat([w.own(evidence, training.present) for w, evidence in zip(each, self.evidence)])
        self.heard = torch.zeros_like(self.own)
        if votes is not None and support is not None:
            self.heard = torch.cat([w.graph(*parts) for w, *parts in zip(each, votes, support)])
        self.intercept = fit_intercept(
            self.own + self.heard, training.task, episodes, training.priors.max_correction
        )

    def attend(self, attention: RelationAttention) -> None:
        """Learns the attention of this round's layer, and scores the last episode by it."""
        training, episodes = self.training, self.episodes
        posterior = self._posterior({name: z[-1:] for name, z in self.posterior.z.items()})
        batches = []
        for rows in self.batches:
            rows = rows[episodes.fold[rows].argsort(stable=True)]
            folds = episodes.fold[rows]
            parts = [self._messages(e, rows[folds == e]) for e in folds.unique().tolist()]
            support = torch.cat([part[1] for part in parts])
            messages = [Messages.joined(relation) for relation in zip(*(part[0] for part in parts))]
            batches.append(LayerBatch(rows, self.evidence[folds, rows], messages, support))
        self._tune("attention", posterior, batches, attention)
        if batches:
            self._match_moments(LayerObjective(posterior, training, batches, attention))

        weights = posterior()
        self.weights = LayerWeights(*(torch.cat([old[:-1], new]) for old, new in zip(self.weights, weights)))
        self.own[-1] = weights.own(self.evidence[-1], training.present)[0]
        for rows in self._chunks():
            messages, support = self._messages(episodes.count, rows)
            self.heard[-1, rows] = weights.graph(
                training.task.vote(attention(messages)[0], episodes.mean), support
            )[0]
        self.intercept = fit_intercept(
            self.own + self.heard, training.task, episodes, training.priors.max_correction
        )

    def _match_moments(self, last: LayerObjective) -> None:
        """Gives held-out scores the mean and spread that the last layer would.

        The intercept, prediction sets and thresholds are fitted to those scores, and serve that layer.
        """
        rows = torch.cat([batch.rows for batch in last.data])
        before = (self.own + self.heard)[self.episodes.fold[rows], rows]
        after = torch.cat([last.scores(batch)[0] for batch in last.data])
        spreads = [scores.var(0, correction=0).sum() + 1e-12 for scores in (after, before)]
        gain = (spreads[0] / spreads[1]).sqrt()
        self.own[:-1] *= gain
        shift = after.mean(0) - self.training.task.link(self.episodes.mean) - gain * before.mean(0)
        self.heard[:-1] = gain * self.heard[:-1] + shift

    def _send(self, beliefs: Tensor) -> Tensor:
        """Sets ``sent``, and returns the votes by the prior attention, ``[episodes, N, votes, channels]``."""
        episodes, (short, long) = self.episodes, self.training.priors.walk_lengths
        size, channels = episodes.target.shape
        self.sent = None  # Frees the last round's before the next is made.
        self.sent = beliefs.new_empty(len(beliefs), len(self.walks[0]), size, NUM_VOTES * channels + 1)
        votes = beliefs.new_empty(len(beliefs), size, len(self.walks[0]), NUM_VOTES, channels)
        for e, walks in enumerate(self.walks):
            walkable = (episodes.fold != e).float()
            start = beliefs[e] * (walkable / walkable.mean().clamp(min=0.1))[:, None]
            for r, walk in enumerate(walks):
                near = walk.mean(start, short - 1)
                rest = torch.cat([self.projected[e], near, walk.mean(near, long - short)], 1)
                self.sent[e, r] = torch.cat([beliefs[e], episodes.visible[e, :, None], rest], 1)
                for v, values in enumerate([beliefs[e], *rest.split(channels, 1)]):
                    votes[e, :, r, v] = self.training.task.vote(walk.mean(values.contiguous()), episodes.mean)
        return votes.flatten(2, 3)

    def _messages(self, episode: int, rows: Tensor) -> tuple[list[Messages], Tensor]:
        """The messages to some nodes in an episode, and their support."""
        assert self.sent is not None
        stored, features, reliability = (
            self.stored[episode],
            self.features[episode],
            self.training.reliability,
        )
        own = self.training.present[rows], None if reliability is None else reliability[rows]
        return collect(
            stored, Edges.into(stored.graph, rows), self.sent[episode], (features, features[rows]), *own
        )

    def _posterior(self, start: dict[str, Tensor]) -> LayerPosterior:
        """This round's prior, which follows from the shape of the data."""
        training, priors, episodes = self.training, self.training.priors, self.episodes
        taught = 0.0
        if self.depth and priors.self_training:
            least, most = priors.self_training
            taught = most - (most - least) * float(episodes.labelled.sum() / episodes.pool.sum())
        shares = episodes.mean.new_tensor([1 - taught, taught])

        gates = episodes.mean.new_tensor(priors.gates)
        if training.graphs:
            # A region can be one class only where classes are larger than hyperedges. Elsewhere it is bias.
            class_size = float(training.present.sum()) / training.present.shape[1] / training.task.num_classes
            roomy = min(1, class_size / (2 * training.graphs[0].k)) ** 2
            gates = gates.new_tensor(priors.small_class_gates).lerp(gates, roomy)
            gates = torch.cat(
                [gates, gates.new_tensor(priors.link_gates).repeat(len(training.graphs[0].links))]
            )

        terms = LayerPosterior(training, shares, gates, 1.0)().terms[0]
        unseen = self.evidence[0, ~episodes.visible[0] & episodes.pool]
        sharpness = training.task.sharpness_for(torch.einsum("rt,nrtc->nc", terms, unseen))
        return LayerPosterior(training, shares, gates, sharpness, start)

    def _tune(
        self,
        phase: str,
        posterior: LayerPosterior,
        batches: list[LayerBatch],
        attention: RelationAttention | None = None,
    ) -> None:
        if batches:
            objective = LayerObjective(posterior, self.training, batches, attention)
            self.training.trainer.run(phase, objective, SCHEDULE)
            if self.training.task.continuous:
                objective.search_scale()

    def _walks(self) -> tuple[list[StoredNodes], list[list[Walk | LinkWalk]]]:
        """Each episode's stored nodes, and walk in each relation. Episodes with one graph share those."""
        training, pool = self.training, self.episodes.pool
        sends = product(
            training.reliability, None if pool.all() else (pool[:, None] & training.present).float()
        )
        edge_weights = self.evidence.new_tensor(training.priors.edge_weights)
        graphs = {id(graph): graph for graph in training.graphs}
        stored = {
            key: StoredNodes(graph, hubness(graph), sends, edge_weights) for key, graph in graphs.items()
        }
        walks = {key: Walk.on(nodes, training.reliability) for key, nodes in stored.items()}
        relations = training.graphs[0].links.values() if training.graphs else ()
        links = [LinkWalk.on(relation.step, pool.device) for relation in relations]
        keys = [id(graph) for graph in training.graphs]
        return [stored[key] for key in keys], [[walks[key], *links] for key in keys]

    def _take(self, row: int, parts: Iterable[Tensor]) -> None:
        """Writes each source's evidence from labels (0) or beliefs (1), an episode at a time."""
        start = 0
        for part in parts:
            terms = slice(start, start := start + part.shape[2])
            for e, evidence in enumerate(part):
                own = weighed(evidence[:, None], self.term_modality[terms], self.training.reliability)
                self.evidence[e, :, row, terms] = own[:, 0]

    def _chunks(self) -> Iterator[Tensor]:
        size, count = self.training.present.shape
        yield from torch.arange(size, device=self.evidence.device).split(CHUNK_CELLS // count)
