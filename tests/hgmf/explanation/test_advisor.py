import numpy as np
import pandas as pd
import pytest

from hgmf import HGMFClassifier, HGMFRegressor, MultimodalData
from hgmf.data import hide_cells, keep_only


def specialists(size, seed):
    """`triage` tells classes 0 and 1 from 2 and 3. `left` splits the first pair, and `right` the second."""
    rng = np.random.default_rng(seed)
    y = np.arange(size) % 4
    means = {"triage": y // 2, "again": y // 2, "left": y == 1, "right": y == 3, "noise": 0 * y}
    return MultimodalData({name: 5 * m[:, None] + rng.normal(size=(size, 2)) for name, m in means.items()}, y)


@pytest.fixture(scope="module")
def clinic():
    data = hide_cells(specialists(400, 0), 0.35, 0)
    return data, HGMFClassifier(random_state=0).fit(data)


def test_each_sample_is_sent_to_the_modality_that_settles_its_own_doubt(clinic):
    new = specialists(60, 1)
    advice = clinic[1].next_modality(keep_only(new, ["triage"]))
    assert (advice["modality"] == np.where(new.y < 2, "left", "right")).mean() > 0.9


def test_gains_are_in_nats_and_a_repeat_or_noise_is_worth_little(clinic):
    gains = clinic[1].modality_gains(keep_only(specialists(60, 1), ["triage"]))
    assert gains["triage"].isna().all()
    assert 0.5 * np.log(2) < gains.max(axis=1).mean() < 1.2 * np.log(2)
    assert gains["again"].mean() < 0.5 * gains.max(axis=1).mean() and gains["noise"].mean() < 0.05


def test_advice_names_only_absent_modalities_whatever_the_batch(clinic):
    data, model = clinic
    gains, advice = model.modality_gains(), model.next_modality()
    assert np.array_equal(gains.isna(), data.present)
    assert np.array_equal(advice["modality"].isna(), data.present.all(1))
    new = hide_cells(specialists(20, 1), 0.5, 0)
    assert np.allclose(
        model.modality_gains(new[7]), model.modality_gains(new)[7:8], equal_nan=True, atol=1e-4
    )


@pytest.mark.parametrize("kind", ["regression", "multilabel"])
def test_other_tasks_are_sent_to_the_planted_modality(data, new, kind):
    if kind == "regression":
        model = HGMFRegressor(random_state=0).fit(data)
    else:
        model = HGMFClassifier(random_state=0).fit(data, pd.DataFrame({"a": data.y > 0, "b": data.y > 2}))
    lab_only = keep_only(new[new.present[:, 1]], ["lab"])
    advice = model.next_modality(lab_only)
    assert advice.index.equals(lab_only.ids) and (advice["modality"] == "rna").mean() > 0.8


def test_it_needs_a_graph(data):
    with pytest.raises(ValueError, match="num_layers"):
        HGMFRegressor(num_layers=0).fit(data).next_modality()


def test_a_stored_sample_without_an_id_is_not_its_own_neighbour():
    data = hide_cells(specialists(80, 0), 0.35, 0)
    model = HGMFRegressor(k=4, random_state=0).fit(data)
    assert np.allclose(model.modality_gains(data), model.modality_gains(), equal_nan=True, atol=1e-4)
