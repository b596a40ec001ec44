import numpy as np
import pytest

from hgmf import HGMFClassifier, HGMFRegressor
from hgmf.explanation.presence import telling_modalities


def ordered(size, seed):
    """The label is whether the assay was run. Every value is noise."""
    rng = np.random.default_rng(seed)
    y = rng.random(size) < 0.5
    assay = np.where(y[:, None], rng.normal(size=(size, 6)), np.nan)
    return {"lab": rng.normal(size=(size, 4)), "assay": assay}, y.astype(int)


@pytest.fixture(scope="module")
def fooled():
    return HGMFClassifier(random_state=0).fit(*ordered(200, 0))


def test_an_assay_that_only_had_to_be_run_is_credited_for_its_presence(fooled):
    table = fooled.modality_importances(ordered(80, 1)[0])
    assert table.loc["assay", "presence"] > 5 * table["importance"].abs().max()
    assert table.loc["lab", "presence"] == 0


def test_absence_is_credited_too_and_the_parts_add_up(fooled):
    X, y = ordered(20, 1)
    why = fooled.explain(int(y.argmin()), X)
    assert why.modalities.index[0] == "assay" and not why.modalities.loc["assay", ["own", "neighbours"]].any()
    assert why.modalities["contribution"].sum() == pytest.approx(why.score - why.baseline)


def test_the_notes_say_when_presence_predicts_the_label(fooled, model):
    assert any("has 'assay' predicts the label" in note and "100%" in note for note in fooled.notes_)
    assert not model.notes_ and not model.modality_importances()["presence"].any()


def test_presence_at_random_is_hardly_ever_telling():
    rng = np.random.default_rng(0)
    trials = [(rng.random((60, 5)) < 0.7, np.eye(3)[rng.integers(3, size=60)]) for _ in range(100)]
    assert sum(bool(telling_modalities(*trial)[0]) for trial in trials) <= 1


def test_a_modality_that_only_follows_a_telling_one_is_left_out():
    rng = np.random.default_rng(0)
    first = rng.random(500) < 0.5
    values = (first + rng.normal(size=500))[:, None]
    telling, share = telling_modalities(np.column_stack([first | (rng.random(500) < 0.4), first]), values)
    assert telling == [1] and share == pytest.approx(np.corrcoef(first, values[:, 0])[0, 1] ** 2)


def test_noise_that_is_measured_in_the_ill_gets_neither_credit_nor_blame_for_its_values():
    rng = np.random.default_rng(0)
    lab = rng.normal(size=(240, 3))
    y = lab[:, 0] + 0.3 * rng.normal(size=240)
    scan = np.where((y > 0.2)[:, None], rng.normal(size=(240, 4)), np.nan)
    table = HGMFRegressor(random_state=0).fit({"lab": lab, "scan": scan}, y).modality_importances()
    assert abs(table.loc["scan", "importance"]) < 0.1 * table.loc["scan", "presence"]
