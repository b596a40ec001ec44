import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from hgmf import HGMFClassifier
from hgmf.nn.encoders import column_shapes
from hgmf.nn.encoders.column_shapes import ColumnShapes
from hgmf.nn.episodes import Episodes


@pytest.mark.parametrize("absent", [slice(0), slice(None, None, 2)], ids=["complete", "incomplete"])
def test_a_default_value_among_many_noisy_columns_is_found(monkeypatch, absent):
    monkeypatch.setattr(column_shapes, "MIN_ROWS", 500)
    rng = np.random.default_rng(0)
    X, y = {name: rng.normal(size=(2000, 5)) for name in "ab"}, rng.integers(2, size=2000)
    X["a"][y == 1, 0] = 0
    X["b"][absent] = np.nan
    model = HGMFClassifier(num_layers=0, random_state=0)
    model.fit({name: x[:1500] for name, x in X.items()}, y[:1500], validation=np.arange(1500) < 300)
    assert roc_auc_score(y[1500:], model.predict_proba({n: x[1500:] for n, x in X.items()})[:, 1]) > 0.97


def test_hidden_labels_do_not_shape_the_columns(monkeypatch):
    monkeypatch.setattr(column_shapes, "MIN_ROWS", 50)
    torch.manual_seed(0)
    values, present = [torch.randn(100, 3)], torch.ones(100, 1, dtype=torch.bool)
    target, fold = values[0][:, :1].sign(), torch.where(torch.arange(100) < 30, 0, -1)
    results = []
    for labels in (target, torch.cat([target[:30].flip(0), target[30:]])):
        shapes = ColumnShapes()
        shapes.fit(values, present, Episodes(labels, present[:, 0], fold))
        results.append(shapes(values, present))
    assert torch.equal(*results)
