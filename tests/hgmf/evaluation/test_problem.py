import numpy as np
import pandas as pd
import pytest

from hgmf import HGMFRegressor, MultimodalData
from hgmf.evaluation import estimator_for
from hgmf.evaluation.problem import choose_task


def task_of(x, y, **options):
    return choose_task(MultimodalData({"a": x}, y, **options))[0]


@pytest.mark.parametrize("size", [40, 100, 400, 3000])
@pytest.mark.parametrize("even", [False, True])
def test_a_score_from_0_to_30_is_a_quantity_whatever_the_draw(size, even):
    for rng in map(np.random.default_rng, range(5)):
        y = np.arange(size) % 31 if even else (15 + 7 * rng.normal(size=size)).round().clip(0, 30)
        x = rng.normal(size=(size, 5))
        x[:, 0] = np.tanh((y - 15) / 10) + 0.2 * x[:, 0]
        assert task_of(x, y) == "regression"


@pytest.mark.parametrize("size", [40, 120, 3000])
def test_forty_class_codes_are_classes_even_with_one_label_each_or_uneven_counts(size):
    for rng in map(np.random.default_rng, range(5)):
        y = np.arange(size) % 40 if size < 1000 else 100 + 3 * rng.geometric(0.1, size).clip(0, 39)
        assert task_of(rng.normal(size=(300, 8))[y] + rng.normal(size=(size, 8)), y) == "classification"


def test_a_patients_rows_are_no_evidence_that_their_score_is_a_class():
    rng, patient = np.random.default_rng(0), np.arange(400) // 8
    x = rng.normal(size=(50, 20))
    y = (15 + 7 * x[:, 0]).round().clip(0, 30)
    rows = x[patient] + 0.1 * rng.normal(size=(400, 20))
    assert task_of(rows, y[patient], meta={"group": patient}) == "regression"


def test_a_judgement_is_said_aloud():
    with pytest.warns(UserWarning, match="31 whole numbers from 0 to 30, and are read as a quantity"):
        model = estimator_for(MultimodalData({"a": np.arange(93.0)[:, None]}, np.arange(93) // 3))
    assert isinstance(model, HGMFRegressor)


def test_a_time_and_an_event_are_survival_by_name_and_named_if_only_their_values_tell():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(30, 2)), np.column_stack([rng.exponential(size=30), np.arange(30) % 2])
    assert task_of(x, pd.DataFrame(y, columns=["OS_MONTHS", "OS_STATUS"])) == "survival"
    with pytest.warns(UserWarning, match="'u' and 'v' look like a follow-up time and an event"):
        estimator_for(MultimodalData({"a": x}, pd.DataFrame(y, columns=["u", "v"])))
