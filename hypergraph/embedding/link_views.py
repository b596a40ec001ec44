"""The user's relations as views: what a sample's surroundings look like."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from hypergraph.embedding.spectrum import Spectrum, leading
from hypergraph.embedding.view import View, Views, modality_views, standardise, unit_rows
from hypergraph.relations import Links, Step
from hypergraph.samples.modality import Modality

FEATURE_WIDTH, STRUCTURE_WIDTH = 64, 16
STEPS, RESTART = 10, 0.1
STRUCTURE_WEIGHT = 0.5
STRUCTURE_MARGIN = 1.1
PERMUTATIONS, LIKENESS_MARGIN = 60, 4.0


def views_of(
    modalities: Mapping[str, Modality], links: Mapping[str, Links], rng: np.random.Generator
) -> tuple[Views, dict[str, np.ndarray]]:
    """Returns a view of each modality and each relation, and the messages that new samples will need."""
    views = {name: view for name, view in modality_views(modalities).items() if len(view.rows)}
    sent = _messages(links, views, rng)
    return views | link_views({name: relation.step for name, relation in links.items()}, sent), sent


def _messages(links: Mapping[str, Links], views: Views, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Returns what each sample tells its neighbours in each relation.

    That is its features after a personalised PageRank, and its place in the relation's own spectrum. A
    relation is left out if it neither joins similar samples nor has more structure than random links have.
    """
    sent, features = {}, None
    for name, relation in links.items():
        if not relation.step.degree.any():
            continue
        if views and features is None:
            features = _side_by_side(views, len(relation))
        values, vectors = _spectrum(relation.step, STRUCTURE_WIDTH, rng)
        structured = values[1] > STRUCTURE_MARGIN * _spectrum(relation.shuffled(rng).step, 2, rng).values[1]
        if structured or (features is not None and _joins_alike(relation.step, features, rng)):
            places = unit_rows(vectors * values.clip(0) ** 2) * (relation.step.degree > 0)[:, None]
            diffused = [] if features is None else [_diffused(relation.step, features)]
            sent[name] = np.hstack([STRUCTURE_WEIGHT * places, *diffused])
    return sent


def link_view_name(relation: str) -> str:
    """Tells a relation's view from that of a modality with the same name."""
    return f"{relation} (links)"


def link_views(steps: Mapping[str, Step], sent: Mapping[str, np.ndarray]) -> Views:
    """Returns the mean message that the linked rows receive, by relation."""
    views = {}
    for name, step in steps.items():
        if name in sent:
            rows = np.flatnonzero(step.degree)
            views[link_view_name(name)] = View(rows, step.mean(sent[name])[rows])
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


def _spectrum(step: Step, width: int, rng: np.random.Generator) -> Spectrum:
    """Raising every degree by the mean keeps small components and dangling chains from leading."""
    return leading(partial(step.diffuse, loop=float(step.degree.mean())), len(step.degree), width, rng)


def _joins_alike(step: Step, features: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether linked samples are more similar than they are when the features are dealt out at random."""

    def likeness(values: np.ndarray) -> float:
        return float(np.vdot(values, step.mean(values)))

    by_chance = [likeness(rng.permutation(features)) for _ in range(PERMUTATIONS)]
    return bool(likeness(features) > np.mean(by_chance) + LIKENESS_MARGIN * np.std(by_chance))
