import numpy as np
import pytest
import torch
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from hgmf import HGMFClassifier, HGMFRegressor
from hgmf.sources.trees.forest import Forest


@pytest.mark.parametrize("seed", range(3))
def test_the_arrays_predict_as_scikit_learn_does_and_the_jumps_add_up(seed):
    rng = np.random.default_rng(seed)
    x, new = rng.normal(size=(2, 300, 4)).astype("f4")
    reference = ExtraTreesRegressor(5, min_samples_leaf=3, random_state=seed).fit(x[:, 1:], x[:, 1] * x[:, 2])
    trees, forest = [estimator.tree_ for estimator in reference], Forest()
    forest.keep([(tree, np.arange(1, 4)) for tree in trees])
    values = torch.cat([torch.tensor(tree.value[tree.children_left < 0, 0]) for tree in trees]).float()
    np.testing.assert_allclose(
        values[forest(torch.tensor(new))].mean(1)[:, 0], reference.predict(new[:, 1:]), atol=1e-5
    )
    jumps = forest.jumps(torch.tensor(new), torch.tensor(x), values)[..., 0] / 5
    np.testing.assert_allclose(
        jumps.sum(1), reference.predict(new[:, 1:]) - reference.predict(x[:, 1:]), atol=1e-4
    )
    assert not jumps[:, 0].any()


def test_ordered_classes_are_level_with_trees():
    x = np.random.default_rng(0).normal(size=(1000, 5))
    y = np.searchsorted([-0.84, -0.25, 0.25, 0.84], x[:, 0])
    ours, trees = (
        model(random_state=0).fit(x[:400], y[:400]).score(x[400:], y[400:])
        for model in (HGMFClassifier, ExtraTreesClassifier)
    )
    assert ours > trees - 0.01


def test_a_threshold_is_credited_to_its_column():
    x = np.random.default_rng(0).normal(size=(500, 6))
    model = HGMFRegressor(random_state=0, num_layers=0).fit({"a": x}, 10.0 * (x[:, 2] > 0.7))
    why = model.explain({"a": np.array([[0.3, -1, 1.0, 0.5, 0, 1]])})
    assert why.features.index[0] == ("a", 2)
    rise = np.diff(model.predict({"a": np.array([x.mean(0), [0.3, -1, 1.0, 0.5, 0, 1]])}))[0]
    assert rise > 8 and why.features["contribution"].sum() == pytest.approx(rise, rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_a_modality_with_no_label_is_learnt_from_paired_samples_without_a_shared_bias(seed):
    rng, y = np.random.default_rng(seed), np.arange(240) % 2
    a, b = (rng.normal(size=(240, 10)) + 2 * y[:, None] * (np.arange(10) < 3) for _ in range(2))
    a[130:], b[:90] = np.nan, np.nan
    model = HGMFClassifier(random_state=0).fit({"a": a, "b": b}, np.where(np.arange(240) < 60, y, np.nan))
    assert np.mean(model.transduction_[130:] == y[130:]) > 0.8
    assert np.mean(model.predict({"b": b[130:]}) == y[130:]) > 0.8
