import numpy as np
import pandas as pd
import pytest

from hgmf.data import hide_cells, keep_only
from hgmf.evaluation import Baseline, score
from hgmf.evaluation.choices import BASELINES


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("task", ["multiclass", "multilabel", "regression"])
def test_each_baseline_learns_each_task_from_incomplete_samples(data, name, task):
    flags = pd.get_dummies(data.y, dtype=float)
    y = {"multiclass": data.y, "multilabel": flags, "regression": flags["x"]}[task]
    baseline = Baseline(name, task).fit(hide_cells(data[:60], 0.2, 0), y[:60])
    scores = score(task, y[60:], baseline.predict_beliefs(keep_only(data[60:], ["a", "c"])))
    assert scores["correlation" if task == "regression" else "auroc"] > 0.85


def test_late_fusion_multiplies_the_probabilities_of_the_modalities(data):
    baseline = Baseline("late-fusion", "multiclass").fit(data, data.y)
    product = np.prod([baseline.predict_beliefs(keep_only(data, [name])) for name in "abc"], axis=0)
    np.testing.assert_allclose(baseline.predict_beliefs(data), product / product.sum(1, keepdims=True))
