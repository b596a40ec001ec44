import signal

import numpy as np
import pytest


def _blobs(rows=150, seed=0, widths=(6, 4, 3), classes=3, gap=1.2, absent=0.3):
    """Gaussian classes seen through several modalities. Every seed has the same class centres."""
    centres, rng = np.random.default_rng(99), np.random.default_rng(seed)
    y = rng.permutation(rows) % classes
    draw = rng.random((rows, len(widths)))
    present = (draw > absent) | (draw == draw.max(1, keepdims=True))
    X = {}
    for m, width in enumerate(widths):
        values = gap * centres.normal(size=(classes, width))[y] + rng.normal(size=(rows, width))
        X[f"m{m}"] = np.where(present[:, [m]], values, np.nan)
    return X, y


@pytest.fixture(scope="session")
def blobs():
    return _blobs


@pytest.fixture(
    scope="session",
    params=[
        {},
        {"num_layers": 0},
        {"backend": "scatter"},
        {"encoder": "factor", "max_epochs": 8, "backend": "scatter"},
        {"encoder": "transformer", "recovery": "dicmor", "weighting": "qmf", "max_epochs": 6},
        {
            "encoder": "published",
            "num_layers": 2,
            "k": 5,
            "lr": 0.01,
            "max_epochs": 25,
            "hidden_channels": 16,
        },
    ],
    ids=["default", "no graph", "scatter", "factor on scatter", "three methods", "published"],
)
def settings(request):
    """Each kind of model."""
    return request.param | {"random_state": 0}


@pytest.fixture(autouse=True)
def ctrl_c_is_heard():
    """A shell starts a background job with SIGINT ignored."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, handler)
