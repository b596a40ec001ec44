"""Which views have anything to say about clusters."""

import numpy as np

from hgmf.clustering.count import WIDTH, choose_count
from hypergraph.embedding.view import View, Views, standardise

MIN_OVERLAP = 30
DEPENDENCE_MARGIN = 4.0


def relevant(views: Views, rng: np.random.Generator) -> Views:
    """Leaves out each view that is unrelated to all the others and has no clusters of its own.

    Any cut through a narrow view is easy to predict from that view, so one of mere noise would otherwise
    outvote a wide one with true clusters. If no view has either merit, all are kept.
    """
    reduced = {name: View(rows, standardise(values, WIDTH)) for name, (rows, values) in views.items()}
    kept = {}
    for name, view in views.items():
        scores = [_dependence(reduced[name], other) for key, other in reduced.items() if key != name]
        tested = [score for score in scores if score is not None]
        if not tested or max(tested) > DEPENDENCE_MARGIN or _has_clusters(view, rng):
            kept[name] = view
    return kept or views


def _dependence(first: View, second: View) -> float | None:
    """The z-score of the squared cross-covariance under independence; None if too few samples have both."""
    _, in_first, in_second = np.intersect1d(first.rows, second.rows, assume_unique=True, return_indices=True)
    count = len(in_first)
    if count < MIN_OVERLAP:
        return None
    a, b = standardise(first.values[in_first]), standardise(second.values[in_second])
    deviation = 2**0.5 * np.linalg.norm(a.T @ a / count) * np.linalg.norm(b.T @ b / count)
    return float((np.square(a.T @ b).sum() / count - 1) / max(deviation, 1e-12))


def _has_clusters(view: View, rng: np.random.Generator) -> bool:
    count = len(view.rows)
    return choose_count({"alone": View(np.arange(count), view.values)}, count, rng)[0] > 1
