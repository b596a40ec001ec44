import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, ttest_rel

from hgmf import HGMFClassifier, HGMFRegressor, MultimodalData
from hgmf.evaluation.intervals import Jackknife, label_reuse
from hgmf.evaluation.study import Predicted, Study


def study_of(y, model, groups=None):
    return Study(model, MultimodalData({"a": np.arange(len(y))[:, None] / 7}, y), groups)


def outputs(*columns):
    return [Predicted(np.arange(len(column)), column[:, None]) for column in columns]


def classes(study, chosen):
    return [Predicted(np.arange(len(chosen)), study.scorer.forecast(pd.DataFrame(np.eye(2)[chosen])))]


@pytest.fixture
def errors():
    return np.random.default_rng(0).exponential([[1], [2]], (2, 40))


def gain(errors, groups=None, reuse=0, splits=1):
    methods = {name: outputs(*[own] * splits) for name, own in zip(("hgmf", "other"), errors)}
    study = study_of(np.zeros(errors.shape[1]), HGMFRegressor(), groups)
    return Jackknife(study, methods, reuse).gains().set_index("metric").loc["mae", ["low", "high"]].tolist()


def test_the_interval_of_a_gain_in_a_mean_is_the_paired_t_interval(errors):
    assert gain(errors) == pytest.approx(ttest_rel(*errors[::-1]).confidence_interval())


def test_neither_copies_in_a_group_nor_repeated_splits_narrow_an_interval(errors):
    assert gain(errors.repeat(5, axis=1), groups=np.arange(200) // 5) == pytest.approx(gain(errors))
    assert gain(errors, splits=4) == pytest.approx(gain(errors))


def test_folds_that_teach_each_other_double_the_variance(errors):
    folds, known = list(np.arange(40) % 5 == np.arange(5)[:, None]), np.ones(40, dtype=bool)
    assert (label_reuse(folds, known), label_reuse(folds[:1] * 3, known)) == (1, 0)
    assert np.ptp(gain(errors, reuse=1)) == pytest.approx(np.ptp(gain(errors)) * 2**0.5)


@pytest.mark.parametrize("right", [50, 47, 25])
def test_the_interval_of_an_accuracy_is_wilsons_even_when_all_are_right(right):
    y = np.arange(50) % 2
    study = study_of(y, HGMFClassifier())
    jackknife = Jackknife(study, {"hgmf": classes(study, np.where(np.arange(50) < right, y, 1 - y))}, 0)
    bounds = jackknife.scores("hgmf").loc["accuracy", ["low", "high"]].tolist()
    assert bounds == pytest.approx(binomtest(right, 50).proportion_ci(method="wilson"), abs=0.01)


def test_four_wins_to_none_prove_nothing():
    y = np.arange(30) % 2
    study = study_of(y, HGMFClassifier())
    methods = {"hgmf": classes(study, y), "other": classes(study, np.where(np.arange(30) < 4, 1 - y, y))}
    assert Jackknife(study, methods, 0).gains().set_index("metric").loc["accuracy", "low"] < 0


def test_four_groups_get_no_interval_however_many_rows_they_have(errors):
    assert np.isnan(gain(errors, groups=np.arange(40) % 4)).all()


def test_the_mix_of_classes_does_not_blur_a_lead_over_the_guess():
    y = np.arange(30) % 2
    study = study_of(y, HGMFClassifier())
    own = classes(study, np.where(np.arange(30) < 6, 1 - y, y))
    gains = Jackknife(study, {"hgmf": own, "majority class": classes(study, 0 * y)}, 1).gains()
    assert 0 < gains.set_index("metric").loc["accuracy", "low"] < 0.1
