"""Training the evidence core layer by layer, in episodes."""

import math
from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor
from torch_geometric.data import Data

from hgmf.nn.core.evidence_core import EvidenceCore
from hgmf.nn.core.evidence_layer import EvidenceLayer
from hgmf.nn.core.neighbourhood import Edges, Neighbourhood
from hgmf.nn.core.random_walk import Step, walk_means
from hgmf.nn.episodes import Episodes
from hgmf.training.intercept import fit_intercept
from hgmf.training.layer_objective import LayerBatch, LayerObjective
from hgmf.training.objective import Schedule
from hgmf.training.trainer import Trainer
from hypergraph.sampling import sample_neighbourhood

SCHEDULE = Schedule(max_epochs=4, patience=4, lr=0.3, betas=(0.7, 0.95), anneal=True)
BATCH_SIZE = 1024
MAX_BATCHES = 16
CHUNK_CELLS = 1 << 17


@torch.no_grad()
def pass_beliefs(
    core: EvidenceCore,
    refit: Callable[[Tensor | None], Tensor],
    present: Tensor,
    graph: Data | None,
    episodes: Episodes,
    trainer: Trainer,
    batch_size: int | None,
) -> Tensor:
    """Trains each layer on mini-batches of scored nodes and their neighbours, then applies it to every node.

    Every episode is carried through all the layers, so a scored node's label is hidden from everything that
    leads to its score, its neighbours' beliefs included. Nor do its own beliefs come back to it along a
    walk, as a new sample's could not.

    Args:
        core: The core, prepared, and with ``mean`` and ``reliability`` set.
        refit: From centred beliefs, or ``None`` at first, to every episode's evidence.
        present: ``[N, modalities]``.
        graph: The graph, if any layer reads it.
        episodes: The labels.
        trainer: The training loop.
        batch_size: Raises the number of scored nodes in a batch.

    Returns:
        Every node's scores in every episode, ``[episodes, N, channels]``.
    """
    task, scored, size = core.task, episodes.scored, len(present)

    def gather(rows: Tensor, episode: Tensor | None = None) -> Neighbourhood | None:
        if graph is None:
            return None
        stored, sample = core.stored(graph), sample_neighbourhood(graph, rows, hops=1)
        index = torch.stack([sample.nodes[sample.edge_index[0]], sample.edge_index[1]])
        edges = Edges(index, graph.edge_block[sample.edge_ids], graph.edge_distance[sample.edge_ids])
        reliability = None if stored.reliability is None else stored.reliability[rows]
        return Neighbourhood.gather(stored, edges, present[rows], reliability, episode)

    count = min(MAX_BATCHES, math.ceil(len(scored) / max(BATCH_SIZE, batch_size or 0)))
    shuffled = scored[torch.randperm(len(scored))]
    seeds = [shuffled[start::count] for start in range(count)]
    around_seeds = [gather(rows, episodes.fold[rows]) for rows in seeds]
    chunks = torch.arange(size, device=present.device).split(CHUNK_CELLS // present.shape[1])
    around_all = gather(chunks[0]) if len(chunks) == 1 else None
    steps = [_step(around) for rows in chunks if (around := around_all or gather(rows))]
    walkable = (episodes.visible | ~episodes.labelled)[..., None]
    layers = cast(list[EvidenceLayer], list(core.layers))
    states: Tensor | None = None
    for depth, layer in enumerate(layers):
        evidence = refit(None if states is None else states[..., :-1])
        sent = None
        if layer.conv is not None and states is not None:
            sent = torch.cat([states, *walk_means(steps, states[..., :-1] * walkable)], 2)
        if core.self_training:
            layer.sharpness.fill_(task.sharpness_for(layer.usual_evidence(evidence[0, ~episodes.visible[0]])))
        if seeds:
            layer.start_from(layers[max(depth - 1, 0)])
            batches = [
                LayerBatch(
                    evidence[episodes.fold[rows], rows],
                    present[rows],
                    around,
                    None if sent is None or around is None else sent.flatten(0, 1)[around.sources],
                    episodes.target[rows],
                )
                for rows, around in zip(seeds, around_seeds)
            ]
            with torch.enable_grad():
                trainer.run(f"layer {depth}", LayerObjective(layer, task, episodes, batches), SCHEDULE)

        scores = evidence.new_empty(len(evidence), size, task.channels)
        for rows in chunks:
            around = None if sent is None else around_all or gather(rows)
            for e in range(len(evidence)):
                messages = None if sent is None or around is None else sent[e, around.sources]
                scores[e, rows] = layer(evidence[e, rows], present[rows], around, messages).scores
        intercept = fit_intercept(scores, task, episodes)
        scores += intercept
        core.intercept = intercept[-1, 0].clone()
        if sent is not None:
            core.states = sent[-1].clone()
        visible = episodes.visible[..., None]
        beliefs = torch.where(
            visible, episodes.target - episodes.means[:, None], task.belief(scores) - episodes.mean
        )
        states = torch.cat([beliefs, visible], 2)
    return scores


def _step(around: Neighbourhood) -> Step:
    source, target = around.edge_index
    return Step.along(around.sources[source], target, around.edge_weight, len(around.support))
