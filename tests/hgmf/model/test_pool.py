import numpy as np
import pytest

from hgmf import HGMFClassifier
from hgmf.data import load_handwritten


@pytest.fixture(scope="module")
def digits():
    data = load_handwritten()
    data = data[np.random.default_rng(0).permutation(len(data))]
    return {name: data.modalities[name].take() for name in data.names[:3]}, data.y.factorize(sort=True)[0]


def with_and_without(X, y, labelled, pool):
    """The fitted model, and the pool's probabilities when it is in the fit and when it is not."""
    both, known, new = (
        {name: x[rows] for name, x in X.items()} for rows in (np.r_[labelled, pool], labelled, pool)
    )
    model = HGMFClassifier(random_state=0).fit(both, np.r_[y[labelled], np.full(len(pool), np.nan)])
    return (
        model,
        model.beliefs_[len(labelled) :],
        HGMFClassifier(random_state=0).fit(known, y[labelled]).predict_proba(new),
    )


def test_a_pool_of_one_class_costs_nothing(digits):
    X, y = digits
    labelled, pool = (
        np.concatenate([np.flatnonzero(y == c)[:5] for c in range(10)]),
        np.flatnonzero(y == 4)[5:],
    )
    model, inside, outside = with_and_without(X, y, labelled, pool)
    assert np.mean(inside.argmax(1) == 4) >= np.mean(outside.argmax(1) == 4) - 0.02
    assert "not learnt from" in model.notes_[-1]


def test_case_control_labels_with_a_rare_case_cost_nothing(digits):
    X, y = digits
    y = (y == 3).astype(int)
    cases, controls = np.flatnonzero(y), np.flatnonzero(1 - y)
    pool = np.r_[cases[25:35], controls[25:500]]
    _, inside, outside = with_and_without(X, y, np.r_[cases[:25], controls[:25]], pool)
    assert np.mean(inside.argmax(1) == y[pool]) >= np.mean(outside.argmax(1) == y[pool]) - 0.02


def test_classes_that_nobody_labelled_are_marked_and_get_no_more_confidence(digits):
    X, y = digits
    labelled, pool = np.flatnonzero(y[:200] < 5), np.arange(200, 700)
    model, inside, outside = with_and_without(X, y, labelled, pool)
    novel, marked = y[pool] >= 5, model.unfamiliar_[len(labelled) :]
    assert np.mean(inside[novel].max(1) > 0.9) <= np.mean(outside[novel].max(1) > 0.9) + 0.02
    assert marked[novel].mean() > 0.5 and marked[~novel].mean() < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_a_pool_like_the_labels_is_kept_whole(blobs, seed):
    X, y = blobs(300, seed=seed)
    model = HGMFClassifier(random_state=0, num_layers=0).fit(X, np.where(np.arange(300) < 60, y, np.nan))
    assert not model.notes_ and not model.unfamiliar_.any()


def test_labels_without_features_make_no_sample_unfamiliar():
    rows, x = np.arange(200), np.random.default_rng(0).normal(size=(200, 10))
    x[:55] = np.nan
    y, ring = np.where(rows < 60, rows % 2, np.nan), np.stack([rows, np.roll(rows, 1)])
    assert not HGMFClassifier(random_state=0).fit({"a": x}, y, edges={"next": ring}).unfamiliar_.any()
