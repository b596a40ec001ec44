"""Which views have anything to say about clusters."""

import numpy as np

from hgmf.clustering.count import WIDTH, choose_count
from hypergraph.embedding.view import View, Views, standardise

MIN_OVERLAP = 30
DEPENDENCE_MARGIN = 4.0


def relevant(views: Views, wanted: int | None, rng: np.random.Generator) -> Views:
    """Leaves out each view that is unrelated to all the others and has no clusters of its own.

    Any cut through a narrow view is easy to predict from that view, so one of mere noise would otherwise
    outvote a wide one with true clusters. So would related views that form a single cloud: they are left out
    too, if an unrelated one has the ``wanted`` number of clusters, or any if that is open. If no view has
    either merit, all are kept.
    """
    reduced = {name: View(rows, standardise(values, WIDTH)) for name, (rows, values) in views.items()}
    related, counts = {}, {}
    for name, view in views.items():
        scores = [_dependence(reduced[name], other) for key, other in reduced.items() if key != name]
        tested = [score for score in scores if score is not None]
        if tested and max(tested) > DEPENDENCE_MARGIN:
            related[name] = view
        elif tested:
            counts[name] = _count({name: view}, rng)
    unused = {name for name, count in counts.items() if count == 1}
    found = any(count > 1 and wanted in (None, count) for count in counts.values())
    if found and related and _count(related, rng) == 1:
        unused.update(related)
    return {name: view for name, view in views.items() if name not in unused} or views


def _dependence(first: View, second: View) -> float | None:
    """The z-score of the squared cross-covariance under independence; None if too few samples have both."""
    _, in_first, in_second = np.intersect1d(first.rows, second.rows, assume_unique=True, return_indices=True)
    count = len(in_first)
    if count < MIN_OVERLAP:
        return None
    a, b = standardise(first.values[in_first]), standardise(second.values[in_second])
    deviation = 2**0.5 * np.linalg.norm(a.T @ a / count) * np.linalg.norm(b.T @ b / count)
    return float((np.square(a.T @ b).sum() / count - 1) / max(deviation, 1e-12))


def _count(views: Views, rng: np.random.Generator) -> int:
    """The number of clusters among the samples that have any of the views."""
    rows = np.unique(np.concatenate([view.rows for view in views.values()]))
    return choose_count({name: view.among(rows) for name, view in views.items()}, len(rows), rng)[0]
