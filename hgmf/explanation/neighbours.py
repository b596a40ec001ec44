"""Whom a sample listened to, and how closely."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hgmf.explanation.cases import Cases
from hgmf.nn.core.neighbourhood import Edges
from hgmf.nn.core.published_core import PublishedCore
from hgmf.nn.encoders.encoding import Encoding
from hgmf.targets import Targets

COLUMNS = ["block", "distance", "pattern", "label", "prediction", "within_pattern", "of_pattern", "attention"]


def neighbour_table(
    case: Cases, encoding: Encoding, targets: Targets, beliefs: np.ndarray, channel: int
) -> pd.DataFrame:
    """One row per edge into a single case, by id, with the last layer's attention, greatest first.

    Args:
        case: The sample.
        encoding: Its encoding.
        targets: The coding of the labels.
        beliefs: Those of the stored samples.
        channel: The label or output that the ``prediction`` column shows; classes show the likeliest.
    """
    graph, edges = case.model.graph, case.edges
    if graph is None or edges is None or not len(edges.block):
        return no_neighbours()
    look, sources = graph.lookup, edges.index[0].cpu().numpy()
    within, between = (level.cpu().numpy() for level in _attention(case, encoding, edges))
    theirs = beliefs[sources]
    columns = [
        look.block_names[edges.block.cpu().numpy()],
        edges.distance.cpu().numpy(),
        look.pattern_names[look.node_type[sources]],
        look.labels(sources),
        targets.decisions(theirs) if targets.kind == "multiclass" else theirs[:, channel],
        within,
        between,
        within * between,
    ]
    table = pd.DataFrame(dict(zip(COLUMNS, columns)), look.ids[sources])
    return table.sort_values("attention", ascending=False, kind="stable")


def no_neighbours() -> pd.DataFrame:
    """The table of a sample that has none."""
    return pd.DataFrame(columns=COLUMNS, index=pd.Index([], name="id"))


@torch.no_grad()
def _attention(case: Cases, encoding: Encoding, edges: Edges) -> tuple[Tensor, Tensor]:
    """Each edge's weight among the neighbours of its pattern, and the weight of that pattern."""
    core = case.model.core
    if not isinstance(core, PublishedCore):
        weights = core.judge(encoding, case.present, case.model.graph, edges, True).attention
        return weights.alpha.mean(1), weights.beta.mean(1)  # type: ignore[union-attr]
    calls: list[tuple] = []
    with core.convs[-1].register_forward_pre_hook(lambda _, arguments: calls.append(arguments)):
        case.scores(encoding, case.present, edges)
    weights = core.convs[-1](*calls[0], return_attention_weights=True)[1]
    # That core joins a neighbour once, however many blocks it is found in, and the sample to itself last.
    _, joined, copies = edges.index[0].unique(return_inverse=True, return_counts=True)
    return weights.alpha.mean(1)[joined] / copies[joined], weights.beta.mean(1)[joined]
