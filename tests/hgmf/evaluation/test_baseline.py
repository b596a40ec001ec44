import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hgmf import MultimodalData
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


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_selection_finds_a_few_markers_that_fusion_drowns(storage):
    rng, y = np.random.default_rng(0), pd.Series(np.arange(200) % 2)
    x = rng.poisson(0.3, size=(200, 3000))
    x[:, :4] = rng.poisson(0.2 + 2 * y.to_numpy()[:, None], size=(200, 4))
    data = MultimodalData({"genes": storage(x)})
    beliefs = {
        name: Baseline(name, "multiclass").fit(data[:120], y[:120]).predict_beliefs(data[120:])
        for name in ("early-fusion", "selected-features")
    }
    fused, selected = (score("multiclass", y[120:], own)["auroc"] for own in beliefs.values())
    assert selected > 0.9 > fused


def test_boosted_trees_find_an_interaction():
    x = np.random.default_rng(0).normal(size=(400, 2))
    data, y = MultimodalData({"a": x[:, :1], "b": x[:, 1:]}), pd.Series(x.prod(1) > 0)
    beliefs = Baseline("boosted-trees", "multiclass").fit(data[:300], y[:300]).predict_beliefs(data[300:])
    assert score("multiclass", y[300:], beliefs)["accuracy"] > 0.9
