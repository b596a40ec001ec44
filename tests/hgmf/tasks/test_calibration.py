import numpy as np
import pandas as pd
import pytest
import torch

from hgmf.tasks import Multiclass, Multilabel, Regression
from hgmf.tasks.calibration import Calibration


def of_groups(group):
    ones = np.ones(len(group))
    return Calibration(ones[:, None], ones[:, None], ones, np.asarray(group), ones)


def calibrate(task, scores, outcome, counts):
    size = len(scores)
    task.calibrate(torch.tensor(scores), np.asarray(outcome), np.ones(size), np.arange(size), counts)
    return task


def classes(rng, size, shares=(0.8, 0.17, 0.03)):
    """Overconfident scores, which tell less of samples with fewer modalities."""
    y, counts = rng.choice(len(shares), size, p=shares), rng.integers(1, 4, size)
    scores = 3 * (np.eye(len(shares))[y] * counts[:, None] + rng.normal(size=(size, len(shares))))
    return scores + np.log(shares), y, counts


@pytest.mark.parametrize(("size", "bound"), [(8, np.inf), (9, 9), (19, 18), (99, 90)])
def test_the_bound_is_the_order_statistic_of_split_conformal_prediction(size, bound):
    rows = np.arange(size)
    assert of_groups(rows).bound(rows[::-1] + 1.0, rows, 0.9) == bound


def test_many_rows_of_few_groups_promise_no_more_than_those_groups():
    rows = np.arange(80)
    assert of_groups(rows // 10).bound(rows + 1.0, rows, 0.9) == np.inf


def test_sets_cover_each_class_and_each_number_of_modalities():
    rng, covered = np.random.default_rng(0), []
    for _ in range(40):
        (scores, y, counts), (new, y_new, counts_new) = classes(rng, 600), classes(rng, 1000)
        task = calibrate(Multiclass(3), scores, np.eye(3)[y], counts)
        sets = task.sets(task.decode(torch.tensor(new)), 0.9, counts_new)
        hit = sets[np.arange(1000), y_new]
        covered.append(pd.DataFrame({"hit": hit, "size": sets.sum(1), "y": y_new, "count": counts_new}))
    covered = pd.concat(covered)
    assert covered.groupby("y")["hit"].mean().min() > 0.89
    assert covered.groupby("count")["hit"].mean().min() > 0.89
    assert covered["size"].min() == 1 and covered["size"].mean() < 1.7


def test_a_class_with_too_few_labels_is_never_ruled_out():
    y = np.arange(105) // 100
    task = calibrate(Multiclass(2), 5 * np.eye(2)[y], np.eye(2)[y], np.ones(105))
    assert task.sets(np.array([[1.0, 0.0], [0.0, 1.0]])).tolist() == [[True, True], [False, True]]


def test_with_fewer_modalities_than_any_label_had_the_set_holds_the_probability_asked_for():
    y = np.arange(90) % 3
    task = calibrate(Multiclass(3), 5 * np.eye(3)[y], np.eye(3)[y], np.full(90, 2))
    sets = task.sets(np.array([[0.6, 0.05, 0.35]] * 2), 0.9, [2, 1])
    assert sets.tolist() == [[True, False, False], [True, False, True]]


def test_each_of_several_labels_is_in_the_sets_of_its_holders():
    rng = np.random.default_rng(0)
    truth = rng.random((6000, 2)) < [0.5, 0.1]
    scores = truth + rng.normal(size=truth.shape) - 2
    task = calibrate(Multilabel(2), scores[:3000], truth[:3000] * 1.0, np.ones(3000))
    sets = task.sets(task.decode(torch.tensor(scores[3000:])), 0.8)
    np.testing.assert_allclose((sets & truth[3000:]).sum(0) / truth[3000:].sum(0), 0.8, atol=0.05)


def test_intervals_are_as_wide_as_each_number_of_modalities_needs():
    rng = np.random.default_rng(0)
    counts = rng.integers(2, 4, 4000)
    outcome = rng.normal(size=(4000, 1))
    task = calibrate(Regression(1), outcome + rng.normal(size=(4000, 1)) / counts[:, None], outcome, counts)
    upper = task.intervals(np.zeros((4, 1)), 0.9, [1, 2, 3, 4])[:, 0, 1]
    np.testing.assert_allclose(upper, 1.645 / np.array([1, 2, 3, 3]), rtol=0.08)


@pytest.mark.parametrize("measure", ["sensitivity", "precision"])
def test_a_threshold_reaches_its_goal_on_new_samples(measure):
    rng, reached = np.random.default_rng(0), []
    for _ in range(30):
        (scores, y, counts), (new, y_new, _) = classes(rng, 500, (0.8, 0.2)), classes(rng, 2000, (0.8, 0.2))
        task = Multiclass(2)
        task.aim(measure, 0.9, None)
        called = calibrate(task, scores, np.eye(2)[y], counts).decisions(task.decode(torch.tensor(new)))
        reached.append((called & y_new).sum() / (y_new if measure == "sensitivity" else called).sum())
    assert 0.885 < np.mean(reached) < 0.93


@pytest.mark.parametrize(("measure", "message"), [("sensitivity", "too few"), ("precision", "no threshold")])
def test_a_goal_out_of_reach_is_named(measure, message):
    task = Multiclass(2)
    task.aim(measure, 0.95, 0)
    with pytest.warns(UserWarning, match=message):
        calibrate(task, np.zeros((10, 2)), np.eye(2)[np.arange(10) % 2], np.ones(10))
