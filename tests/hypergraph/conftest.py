import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def incomplete():
    """Returns a maker of random modalities in which each sample keeps at least one."""

    def make(rows=60, widths=(3, 2, 4), absent=0.4, seed=0, levels=None):
        rng = np.random.default_rng(seed)
        present = rng.random((rows, len(widths))) >= absent
        present[np.arange(rows), rng.integers(len(widths), size=rows)] = True
        X = {}
        for m, width in enumerate(widths):
            values = rng.integers(levels, size=(rows, width)) if levels else rng.normal(size=(rows, width))
            X[f"m{m}"] = np.where(present[:, [m]], values, np.nan)
        return X

    return make


@pytest.fixture
def clinic():
    """Six samples whose graph, at k = 2, can be worked by hand.

    In block a: p <-> q, q -> r and r -> s. In block b: r <-> s and s -> t. Only u has c.
    """
    from hypergraph import build_graph

    X = {
        "a": pd.DataFrame({"v": [0.0, 1, 3, 7]}, list("pqrs")),
        "b": pd.DataFrame({"v": [0.0, 1, 3]}, list("rst")),
        "c": pd.DataFrame({"v": [np.nan, 0.0]}, list("tu")),
    }
    return build_graph(X, 2, y=["ill", "ill", "well", "well", None, None], scale=False)


@pytest.fixture(scope="session")
def hostile():
    """A graph whose ids, labels and modality name are markup and broken mathematics."""
    from hypergraph import build_graph

    ids = [f"<img src={i}>$\\x$" for i in range(130)]
    frame = pd.DataFrame(np.zeros((130, 1)), ids)
    return build_graph({"<script>$\\x$": frame}, 3, y=["<i>$\\x$", "_b"] * 65)
