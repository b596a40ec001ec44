"""The user's relations as views: what a sample's surroundings look like."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from hypergraph.embedding.spectrum import leading
from hypergraph.embedding.view import View, Views, modality_views, standardise, unit_rows
from hypergraph.relations import Links, Step
from hypergraph.samples.modality import Modality

FEATURE_WIDTH, STRUCTURE_WIDTH = 64, 16
STEPS, RESTART = 10, 0.1
STRUCTURE_WEIGHT = 0.5


def views_of(
    modalities: Mapping[str, Modality], links: Mapping[str, Links], rng: np.random.Generator
) -> tuple[Views, dict[str, np.ndarray]]:
    """Returns a view of each modality and each relation, and the messages that new samples will need."""
    views = {name: view for name, view in modality_views(modalities).items() if len(view.rows)}
    sent = _messages(links, views, rng)
    return views | link_views({name: relation.step for name, relation in links.items()}, sent), sent


def _messages(links: Mapping[str, Links], views: Views, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Returns what each sample tells its neighbours in each relation.

    That is its features after a personalised PageRank, and its place in the relation's own spectrum.
    """
    sent = {}
    for name, relation in links.items():
        step = relation.step
        if step.degree.any():
            parts = [STRUCTURE_WEIGHT * _structure(step, rng)]
            parts += [_diffused(step, _side_by_side(views, len(relation)))] if views else []
            sent[name] = np.hstack(parts)
    return sent


def link_views(steps: Mapping[str, Step], sent: Mapping[str, np.ndarray]) -> Views:
    """Returns the mean message that the linked rows receive, by relation."""
    views = {}
    for name, step in steps.items():
        if name in sent:
            rows = np.flatnonzero(step.degree)
            views[f"links: {name}"] = View(rows, step.mean(sent[name])[rows])
    return views


def _side_by_side(views: Views, count: int) -> np.ndarray:
    parts = []
    for rows, values in views.values():
        reduced = standardise(values, FEATURE_WIDTH)
        parts.append(np.zeros((count, reduced.shape[1]), dtype=np.float32))
        parts[-1][rows] = reduced
    return standardise(np.hstack(parts), FEATURE_WIDTH)


def _diffused(step: Step, start: np.ndarray) -> np.ndarray:
    result = start
    for _ in range(STEPS):
        result = (1 - RESTART) * step.mean(result) + RESTART * start
    return unit_rows(result)


def _structure(step: Step, rng: np.random.Generator) -> np.ndarray:
    """Raising every degree by the mean keeps small components and dangling chains from leading."""
    operator = partial(step.diffuse, loop=float(step.degree.mean()))
    values, vectors = leading(operator, len(step.degree), STRUCTURE_WIDTH, rng)
    return unit_rows(vectors * values.clip(0) ** 2) * (step.degree > 0)[:, None]
