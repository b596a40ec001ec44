import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.model_selection import KFold, cross_val_score

from hgmf.data import MultimodalData, limits


class Agreement(BaseEstimator):
    """Scores 1 when each row's only feature equals its label."""

    def fit(self, X, y):
        return self

    def score(self, X, y):
        data = MultimodalData(X, y)
        return float(np.array_equal(data.modalities["a"].take().ravel(), data.y))


@pytest.mark.parametrize("ids", [None, list("abcdefghi"), range(1, 10), range(8, -1, -1)])
@pytest.mark.parametrize(
    "labels", [lambda data: np.arange(9), lambda data: pd.Series(range(9)), lambda d: d.y]
)
def test_cross_validation_keeps_rows_and_labels_together(ids, labels):
    data = MultimodalData({"a": np.arange(9.0)}, np.arange(9), ids=ids)
    folds = KFold(3, shuffle=True, random_state=0)
    assert cross_val_score(Agreement(), data, labels(data), cv=folds, error_score="raise").tolist() == [1] * 3


def test_rows_follow_the_labels_then_the_other_ids():
    X = {"a": pd.Series([1.0, 2.0], ["p", "q"]), "b": pd.Series([3.0, 4.0], ["s", "r"])}
    data = MultimodalData(X, pd.Series(["x", "y"], ["r", "q"]))
    assert list(data.ids) == ["r", "q", "p", "s"] and data.y.fillna("-").tolist() == ["x", "y", "-", "-"]
    with pytest.raises(ValueError, match="y needs ids"):
        MultimodalData(X | {"b": X["a"][::-1]}, [0, 1])


@pytest.fixture
def schema():
    X = {"a": pd.DataFrame({"u": [1.0], "v": [2.0]}), "t": pd.DataFrame({"n": [1], "c": ["x"]}), "s": ["hi"]}
    return json.loads(json.dumps(MultimodalData(X).schema))


def test_new_data_is_matched_by_name_and_may_lack_modalities(schema):
    X = {"t": pd.DataFrame({"c": [5], "n": [6]}), "a": pd.DataFrame({"v": [4.0], "u": [3.0]})}
    data = MultimodalData(X).match(schema)
    assert data.schema == schema and data.present.tolist() == [[True, True, False]]
    assert data.modalities["a"].take().tolist() == [[3, 4]]
    assert data.modalities["t"].take().iloc[0].tolist() == [6, "5"]


@pytest.mark.parametrize(
    "X, cause",
    [
        ({"b": [1.0]}, "unknown modality 'b'"),
        ({"a": pd.DataFrame({"u": [1], "w": [1]})}, "missing columns 'v' and unknown columns 'w'"),
        ({"a": np.ones((1, 3))}, "3 columns, but was fitted on 2"),
        ({"a": pd.DataFrame({"u": [1], "v": ["x"]})}, "'v' was fitted on numbers"),
        ({"s": np.ones((1, 3))}, "fitted as text"),
    ],
)
def test_a_mismatch_is_named(schema, X, cause):
    with pytest.raises(ValueError, match=cause):
        MultimodalData(X).match(schema)


@pytest.mark.parametrize(
    "X, cause",
    [
        ([np.ones((1, 1))] * (limits.MAX_MODALITIES + 1), "modalities"),
        ({"s": [np.ones((limits.MAX_SEQUENCE_LENGTH + 1, 1))]}, "steps"),
        ({"s": np.broadcast_to(0.0, (2, 10**10, 3))}, "steps"),
        ({"i": [np.broadcast_to(0.0, (3, 10**6, 10**6))]}, "pixels"),
        ({"i": [np.broadcast_to(np.uint8(0), (limits.MAX_IMAGE_PIXELS + 1, 1, 3))]}, "pixels"),
    ],
)
def test_input_past_a_limit_is_refused(X, cause):
    with pytest.raises(ValueError, match=f"{cause}.*the limit is"):
        MultimodalData(X)
