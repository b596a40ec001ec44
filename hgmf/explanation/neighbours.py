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
def neighbour_tables(
    cases: Cases, nodes: Nodes, task: Task, beliefs: np.ndarray, channels: np.ndarray
) -> list[pd.DataFrame]:
    """For each case, a row per edge into it, by id, with the last layer's attention, greatest first.

    ``block`` names the k-NN block or the user's relation. Attention sums to 1 over the blocks, and in
    each relation.

    Args:
        cases: The samples.
        nodes: The same, as the core reads it.
        task: What is predicted.
        beliefs: Those of the stored samples.
        channels: Each case's label or output for the ``prediction`` column; classes show the decision.
    """
    graph, edges = cases.model.graph, cases.edges
    if graph is None or edges is None:
        return [no_neighbours()] * len(cases)
    look, weights = (
        graph.lookup,
        cases.model.core(nodes, graph, edges, return_attention_weights=True).attention,
    )
    (source, target), block, distance = (part.cpu().numpy() for part in edges[:3])
    parts = [(source, target, block, distance, *_levels(weights[0] if weights else None, len(source)))]
    for r, reach in enumerate(edges.links):
        link, source, share = reach.members(MAX_MEMBERS)
        target = reach.pairs()[0]
        within, between = _levels(weights[r + 1] if weights else None, len(target))
        block, distance = np.full(len(link), len(graph.blocks) + r), np.full(len(link), np.nan)
        parts.append((source, target[link], block, distance, within[link] * share, between[link]))
    sources, targets, block, distance, within, between = map(np.concatenate, zip(*parts))
    columns = [
        look.block_names[block],
        distance,
        look.pattern_names[look.node_type[sources]],
        look.labels(sources),
        task.decisions(beliefs[sources]) if task.exclusive else beliefs[sources, channels[targets]],
        within,
        between,
        within * between,
    ]
    table = pd.DataFrame(dict(zip(COLUMNS, columns)), look.ids[sources])
    order = np.argsort(-within * between, kind="stable")
    return [table.iloc[order[targets[order] == case]] for case in range(len(cases))]


def no_neighbours() -> pd.DataFrame:
    """The table of a sample that has none."""
    return pd.DataFrame(columns=COLUMNS, index=pd.Index([], name="id"))


def _levels(weights: AttentionWeights | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each edge's weight among those of its pattern, and that pattern's weight. NaN if not given."""
    if weights is None:
        return np.full(count, np.nan), np.full(count, np.nan)
    return weights.alpha.mean(1).cpu().numpy(), weights.beta.mean(1).cpu().numpy()
