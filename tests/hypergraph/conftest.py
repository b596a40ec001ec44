import numpy as np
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
