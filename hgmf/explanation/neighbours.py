"""Whom a sample listened to, and how closely."""

import numpy as np
import pandas as pd
import torch

from hgmf.core import Nodes
from hgmf.explanation.cases import Cases
from hgmf.tasks import Task

COLUMNS = ["block", "distance", "pattern", "label", "prediction", "within_pattern", "of_pattern", "attention"]


@torch.no_grad()
def neighbour_table(case: Cases, nodes: Nodes, task: Task, beliefs: np.ndarray, channel: int) -> pd.DataFrame:
    """One row per edge into a single case, by id, with the last layer's attention, greatest first.

    Args:
        case: The sample.
        nodes: The same, as the core reads it.
        task: What is predicted.
        beliefs: Those of the stored samples.
        channel: The label or output that the ``prediction`` column shows; classes show the likeliest.
    """
    graph, edges = case.model.graph, case.edges
    if graph is None or edges is None or not len(edges.block):
        return no_neighbours()
    look, sources = graph.lookup, edges.index[0].cpu().numpy()
    weights = case.model.core(nodes, graph, edges, return_attention_weights=True).attention
    within = between = np.full(len(sources), np.nan)  # A user's core may give none.
    if weights is not None:
        within, between = weights.alpha.mean(1).cpu().numpy(), weights.beta.mean(1).cpu().numpy()
    theirs = beliefs[sources]
    columns = [
        look.block_names[edges.block.cpu().numpy()],
        edges.distance.cpu().numpy(),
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
