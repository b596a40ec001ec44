import numpy as np
import pandas as pd
import pytest

import hgmf
from hgmf import HGMFClassifier, HGMFRegressor, MultimodalData

NO_GENERATOR = {"grounding": {"explain_weight": 0, "align_weight": 0}}


def make(estimator=HGMFClassifier, options=NO_GENERATOR):
    return estimator(grounding="self-supervised", method_options=options, random_state=0)


def weak_signal(rows, seed):
    rng = np.random.default_rng(seed)
    y, x = np.arange(rows) % 2, rng.normal(size=(rows, 40))
    x[:, 0] += 2 * y
    return x, y, [("red", "blue")[label] for label in y]


@pytest.mark.parametrize("estimator", [HGMFClassifier, HGMFRegressor])
def test_the_text_of_unlabelled_rows_teaches_a_model_that_predicts_without_text(estimator):
    (x, y, text), (x_new, y_new, _) = weak_signal(400, 0), weak_signal(500, 1)
    few = np.where(np.arange(400) < 16, y, np.nan)
    plain, taught = estimator(random_state=0).fit(x, few), make(estimator).fit(x, few, text=text)
    assert taught.score(x_new, y_new) > plain.score(x_new, y_new) + 0.05


def test_with_every_label_known_text_changes_no_prediction():
    x, y, text = weak_signal(80, 0)
    plain = HGMFClassifier(random_state=0).fit(x, y)
    np.testing.assert_array_equal(make().fit(x, y, text=text).predict_proba(x), plain.predict_proba(x))


def test_text_that_spells_out_the_label_reaches_no_held_out_score():
    x, y, text = weak_signal(500, 0)
    model = make().fit(x[:, 1:], np.where(np.arange(500) < 300, y, np.nan), text=text)
    assert np.mean(model.held_out_[:300].argmax(1) == y[:300]) < 0.58
    assert np.mean(model.transduction_[300:] == y[300:]) < 0.6


def test_the_text_of_a_test_split_is_never_read():
    x, y, text = weak_signal(80, 0)
    data = MultimodalData(x, y, meta=pd.DataFrame({"split": ["train"] * 30 + ["test"] * 50}))
    first, second = (make().fit(data, text=lines) for lines in (text, text[:30] + text[:29:-1]))
    np.testing.assert_array_equal(first.beliefs_, second.beliefs_)


def test_the_default_sources_describe_without_a_network_and_after_loading(tmp_path):
    x, y, _ = weak_signal(60, 0)
    x, text = x[:, :3] + 4 * y[:, None], {0: "A red dog runs.", 1: "A blue cat"}
    model = make(options={"grounding": {"channels": 16}}).fit(x, y, text=text)
    model.save(tmp_path / "model")
    assert "neural" not in [source.kind for source in model.model_.sources]
    assert model.describe(x[:4]) == ["a red dog runs.", "a blue cat"] * 2
    assert hgmf.load(tmp_path / "model").describe(x) == model.describe(x)
