import numpy as np
import pandas as pd
import pytest

import hgmf
from hgmf import HGMFClassifier, HGMFRegressor, HGMFSurvival

QUICK = {"num_layers": 0, "random_state": 0}
ORDER = np.random.default_rng(0).permutation(60)
INDEXES = {
    "text": pd.Index([f"p{row:02}" for row in ORDER], name="patient"),
    "integers": pd.Index(ORDER * 3),
    "dates": pd.date_range("2020-01-01", periods=60, tz="UTC")[ORDER],
    "pairs": pd.MultiIndex.from_arrays([np.where(ORDER % 2, "a", "b"), ORDER], names=["site", "visit"]),
}
OWN = ("transduction_", "beliefs_", "held_out_", "embedding_", "unfamiliar_")
NEW = ("predict", "predict_beliefs", "transform", "modality_weights")


def frames(blobs, index):
    X, y = blobs(60, absent=0)
    return {name: pd.DataFrame(x, index) for name, x in X.items()}, pd.Series(y, index)


@pytest.mark.parametrize("kind", INDEXES)
def test_results_are_indexed_as_the_input_was_even_after_saving(blobs, kind, tmp_path):
    X, y = frames(blobs, INDEXES[kind])
    X["m0"] = X["m0"].iloc[:20:-1]
    HGMFClassifier(**QUICK).fit(X, y).save(tmp_path / "model.hgmf")
    model = hgmf.load(tmp_path / "model.hgmf")
    results = [getattr(model, name) for name in OWN] + [model.predict_set()]
    results += [getattr(model, name)(X) for name in (*NEW, "predict_proba", "predict_set")]
    assert all(result.index.equals(y.index) for result in results)
    assert (model.predict(X) == y).mean() > 0.9


def test_intervals_and_curves_carry_ids_too(blobs):
    X, y = frames(blobs, INDEXES["integers"])
    two = pd.DataFrame({"u": y, "v": -y})
    intervals = HGMFRegressor(**QUICK).fit(X, two).predict_interval(X)
    assert two["v"].between(intervals["v", "lower"], intervals["v", "upper"]).mean() > 0.9
    assert HGMFRegressor(**QUICK).fit(X, y).predict_interval().columns.tolist() == ["lower", "upper"]
    model = HGMFSurvival(**QUICK).fit(X, pd.DataFrame({"time": y + 1, "event": True}))
    assert model.predict_survival(X, [1.5])[1.5].groupby(y).mean().is_monotonic_increasing


def test_arrays_stay_arrays(blobs):
    X, y = blobs(60)
    model = HGMFClassifier(**QUICK).fit(X, y)
    results = [getattr(model, name) for name in OWN] + [getattr(model, name)(X) for name in NEW]
    assert {type(result) for result in results} == {np.ndarray}


def test_a_frame_of_probabilities_still_takes_numpys_indexing(blobs):
    X, y = frames(blobs, INDEXES["text"])
    proba = HGMFClassifier(**QUICK).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(proba[:, 1], proba[1])


@pytest.fixture
def mudata(blobs):
    anndata, module = pytest.importorskip("anndata"), pytest.importorskip("mudata")
    X, y = frames(blobs, INDEXES["text"])
    parts = {
        name: anndata.AnnData(x.add_prefix(name).iloc[10 * m :]) for m, (name, x) in enumerate(X.items())
    }
    container = module.MuData(parts)
    container.obs["type"] = y.map({0: "a", 1: "b", 2: "c"}).iloc[:40]
    return container, y.map({0: "a", 1: "b", 2: "c"})


def test_a_mudata_is_fitted_by_a_columns_name_and_gets_its_results_back(mudata, tmp_path):
    container, truth = mudata
    model = HGMFClassifier(random_state=0).fit(container, "type")
    model.annotate(container)
    assert (container.obs["hgmf_prediction"].astype(str) == truth[container.obs_names]).mean() > 0.9
    labelled = truth.index[:40]
    np.testing.assert_array_equal(container.obsm["hgmf_beliefs"].loc[labelled], model.held_out_.loc[labelled])
    np.testing.assert_array_equal(container.obsm["X_hgmf"], model.embedding_.loc[container.obs_names])
    if pd.__version__ < "3":  # The anndata for Python 3.11 cannot write the text indexes of pandas 3.
        container.write(tmp_path / "annotated.h5mu")
    assert model.match(container).names == list(container.mod)


def test_other_samples_under_the_names_of_training_are_annotated_as_new(mudata):
    container, truth = mudata
    fitted = container["m0"].copy()
    fitted.obs["type"] = truth
    model = HGMFClassifier(**QUICK).fit(fitted, "type")
    other = fitted.copy()
    other.X = other.X[::-1].copy()
    model.annotate(other, key="new")
    assert (other.obs["new_prediction"].to_numpy() == truth.to_numpy()[::-1]).mean() > 0.85
