"""Whom a sample listened to, and how closely."""

import numpy as np
import pandas as pd
import torch

from hgmf.core import Nodes
from hgmf.explanation.cases import Cases
from hgmf.nn.conv.terms import AttentionWeights
from hgmf.tasks import Task

MAX_MEMBERS = 20  # listed of each of the user's hyperedges
COLUMNS = ["block", "distance", "pattern", "label", "prediction", "within_pattern", "of_pattern", "attention"]


@torch.no_grad()
def neighbour_table(case: Cases, nodes: Nodes, task: Task, beliefs: np.ndarray, channel: int) -> pd.DataFrame:
    """One row per edge into a single case, by id, with the last layer's attention, greatest first.

    ``block`` names the k-NN block or the user's relation. Attention sums to 1 over the blocks, and in
    each relation.

    Args:
        case: The sample.
        nodes: The same, as the core reads it.
        task: What is predicted.
        beliefs: Those of the stored samples.
        channel: The label or output that the ``prediction`` column shows; classes show the likeliest.
    """
    graph, edges = case.model.graph, case.edges
    if graph is None or edges is None:
        return no_neighbours()
    look, weights = (
        graph.lookup,
        case.model.core(nodes, graph, edges, return_attention_weights=True).attention,
    )
    source, block, distance = (part.cpu().numpy() for part in (edges.index[0], edges.block, edges.distance))
    parts = [(source, block, distance, *_levels(weights[0] if weights else None, len(source)))]
    for r, reach in enumerate(edges.links):
        link, source, share = reach.members(MAX_MEMBERS)
        within, between = _levels(weights[r + 1] if weights else None, len(reach.pairs()[0]))
        block, distance = np.full(len(link), len(graph.blocks) + r), np.full(len(link), np.nan)
        parts.append((source, block, distance, within[link] * share, between[link]))
    sources, block, distance, within, between = map(np.concatenate, zip(*parts))
    theirs = beliefs[sources]
    columns = [
        look.block_names[block],
        distance,
        look.pattern_names[look.node_type[sources]],
        look.labels(sources),
        task.decisions(theirs) if task.kind == "multiclass" else theirs[:, channel],
        within,
        between,
        within * between,
    ]
    table = pd.DataFrame(dict(zip(COLUMNS, columns)), look.ids[sources])
    return table.sort_values("attention", ascending=False, kind="stable")


def no_neighbours() -> pd.DataFrame:
    """The table of a sample that has none."""
    return pd.DataFrame(columns=COLUMNS, index=pd.Index([], name="id"))


def _levels(weights: AttentionWeights | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each edge's weight among those of its pattern, and that pattern's weight. NaN if not given."""
    if weights is None:
        return np.full(count, np.nan), np.full(count, np.nan)
    return weights.alpha.mean(1).cpu().numpy(), weights.beta.mean(1).cpu().numpy()
