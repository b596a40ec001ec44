"""Training the evidence core layer by layer, in episodes."""

from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor
from torch_geometric.data import Data

from hgmf.nn.core.evidence_core import EvidenceCore
from hgmf.nn.core.evidence_layer import EvidenceLayer
from hgmf.nn.core.neighbourhood import Edges, Neighbourhood
from hgmf.nn.episodes import Episodes
from hgmf.nn.task import Task
from hgmf.training.intercept import fit_intercept
from hgmf.training.objective import Objective, Schedule
from hgmf.training.trainer import Trainer
from hypergraph.sampling import sample_neighbourhood

SCHEDULE = Schedule(max_epochs=4, patience=4, lr=0.3, betas=(0.7, 0.95), anneal=True)
STEPS_PER_EPOCH = 4
USUAL_GATE = 0.4
CHUNK_CELLS = 1 << 20


class LayerObjective(Objective):
    """The negative log posterior of a layer, given the labels that the episodes hide."""

    def __init__(self, layer: EvidenceLayer, task: Task, episodes: Episodes, inputs: tuple) -> None:
        super().__init__()
        self.layer, self.task, self.inputs = layer, task, inputs
        self.target, self.intercept = episodes.target[episodes.scored], task.link(episodes.mean)

    def batches(self) -> range:
        return range(STEPS_PER_EPOCH)

    def forward(self, _: int) -> dict[str, Tensor]:
        loss = self.task.loss(self.layer(*self.inputs).scores + self.intercept, self.target).mean()
        return {"task": loss, "prior": self.layer.penalty() / len(self.target)}


@torch.no_grad()
def pass_beliefs(
    core: EvidenceCore,
    refit: Callable[[Tensor | None], Tensor],
    present: Tensor,
    graph: Data | None,
    episodes: Episodes,
    trainer: Trainer,
) -> Tensor:
    """Trains each layer on the neighbourhoods of the scored nodes, then applies it to every node.

    Every episode is carried through all the layers, so a scored node's label is hidden from everything that
    leads to its score, its neighbours' beliefs included.

    Args:
        core: The core, whose ``mean`` and ``reliability`` are set.
        refit: From centred beliefs, or ``None`` at first, to every episode's evidence.
        present: ``[N, modalities]``.
        graph: The graph, if any layer reads it.
        episodes: The labels.
        trainer: The training loop.

    Returns:
        Every node's scores in every episode, ``[episodes, N, channels]``.
    """
    task, scored, size = core.task, episodes.scored, len(present)
    layers = cast(list[EvidenceLayer], list(core.layers))
    if graph is not None:
        sent, received = (ends.bincount(minlength=size) for ends in graph.edge_index)
        core.hubness = ((1 + sent) / (1 + received)).log()
        # Neighbours can share a class only where classes are larger than hyperedges.
        class_size = present.sum().item() / present.shape[1] / task.num_classes
        for layer in layers:
            layer.expect_gate(USUAL_GATE * min(1, class_size / (2 * graph.k)))

    def gather(rows: Tensor, episode: Tensor | None = None) -> Neighbourhood | None:
        if graph is None:
            return None
        stored, sample = core.stored(graph), sample_neighbourhood(graph, rows, hops=1)
        index = torch.stack([sample.nodes[sample.edge_index[0]], sample.edge_index[1]])
        edges = Edges(index, graph.edge_block[sample.edge_ids], graph.edge_distance[sample.edge_ids])
        reliability = None if stored.reliability is None else stored.reliability[rows]
        return Neighbourhood.gather(stored, edges, present[rows], reliability, episode)

    around_scored = gather(scored, episodes.fold[scored]) if len(scored) else None
    chunks = torch.arange(size, device=present.device).split(CHUNK_CELLS // (present.shape[1] * 8))
    around_all = gather(chunks[0]) if len(chunks) == 1 else None
    states = None
    for depth, layer in enumerate(layers):
        evidence = refit(None if states is None else states[..., :-1])
        reads_graph = layer.conv is not None
        if len(scored):
            layer.start_from(layers[max(depth - 1, 0)])
            sent = (
                states.flatten(0, 1)[around_scored.sources] if around_scored and states is not None else None
            )
            inputs = episodes.held_out(evidence), present[scored], around_scored, sent
            with torch.enable_grad():
                trainer.run(f"layer {depth}", LayerObjective(layer, task, episodes, inputs), SCHEDULE)

        scores = evidence.new_empty(len(evidence), size, task.channels)
        for rows in chunks:
            around = (around_all or gather(rows)) if reads_graph else None
            for e in range(len(evidence)):
                sent = states[e, around.sources] if around and states is not None else None
                scores[e, rows] = layer(evidence[e, rows], present[rows], around, sent).scores
        intercept = fit_intercept(scores, task, episodes)
        scores += intercept
        core.intercept = intercept[-1, 0].clone()
        if reads_graph and states is not None:
            core.states = states[-1].clone()
        visible = episodes.visible[..., None]
        beliefs = torch.where(visible, episodes.target, task.belief(scores)) - episodes.mean
        states = torch.cat([beliefs, visible], 2)
    return scores
