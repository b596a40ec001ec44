import numpy as np
import pandas as pd
import pytest

from hgmf import HGMFClassifier, HGMFRegressor


@pytest.fixture(scope="module")
def samples():
    rng = np.random.default_rng(0)
    y = pd.Series(np.arange(200) % 5, [f"s{row:03}" for row in range(200)])
    X = {
        name: pd.DataFrame(2 * rng.normal(size=(5, 8))[y] + rng.normal(size=(200, 8)), y.index)
        for name in "ab"
    }
    X["a"].iloc[::3] = X["b"].iloc[1::3] = np.nan
    return X, y


def test_the_next_labels_reach_the_classes_not_seen_yet(samples):
    X, y = samples
    model = HGMFClassifier(random_state=0).fit(X, y.where((y < 2) & (np.arange(200) < 30)))
    chosen = model.next_labels(3)
    assert sorted(y[chosen]) == [2, 3, 4]
    others = model.next_labels(185, skip=chosen)
    assert set(others) == set(model.ids_[~model.labelled_]) - set(chosen)


def test_planted_errors_head_the_doubtful_labels(samples):
    X, y = samples
    given, wrong = y.map("class {}".format), y.index[3::21]
    given[wrong] = ((y[wrong] + 1) % 5).map("class {}".format)
    table = HGMFClassifier(random_state=0).fit(X, given).doubtful_labels(len(wrong))
    assert set(table.index) == set(wrong)
    assert table["label"].tolist() == given[table.index].tolist()
    assert table["other"].tolist() == [f"class {label}" for label in y[table.index]]


def test_a_regressor_chooses_row_numbers_and_has_no_doubtful_classes(samples):
    X, y = samples
    model = HGMFRegressor(random_state=0).fit(
        [x.to_numpy() for x in X.values()], np.where(y < 3, y + 0.5, np.nan)
    )
    assert sorted(model.next_labels(2) % 5) == [3, 4]
    with pytest.raises(ValueError, match="one class per sample"):
        model.doubtful_labels()


def test_representatives_of_a_model_are_in_the_type_of_its_index(samples):
    X, y = samples
    index = pd.Index(7 * np.arange(len(y)), name="patient")
    X = {name: x.set_axis(index) for name, x in X.items()}
    model = HGMFClassifier(random_state=0).fit(X, y.set_axis(index))
    assert model.graph_.representatives(5).isin(index).all()
