from itertools import permutations

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

from hgmf.data import MultimodalData

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
IDS = [f"s{i}" for i in range(8)]
TRUTH = pd.DataFrame({"id": IDS, "u": np.arange(8.0), "v": np.arange(8.0), "label": np.arange(8)})
SHUFFLED = TRUTH.sample(frac=1, random_state=3)


def check_rows_agree(data):
    """Every value, and the label, is the sample's own number."""
    for modality in data.modalities.values():
        assert modality.kind == "vector" and modality.width == 1
        assert modality.take().ravel().tolist() == data.y[modality.present].tolist()


@pytest.mark.parametrize("name", ["id", "Patient ID", "mouse"])
@pytest.mark.parametrize("labels", ["series", "frame", "name"])
def test_frames_are_joined_on_a_column_of_ids(name, labels):
    a, b = TRUTH[["id", "u"]], SHUFFLED[["v", "id"]][:6].reset_index(drop=True)
    y = {"series": SHUFFLED.set_index("id")["label"], "name": "label"}
    y["frame"] = SHUFFLED[["id", "label"]].rename(columns={"id": name})
    X = {"a": a.assign(label=TRUTH["label"]) if labels == "name" else a, "b": b}
    data = MultimodalData({key: frame.rename(columns={"id": name}) for key, frame in X.items()}, y[labels])
    check_rows_agree(data)
    assert sorted(data.ids) == IDS and list(a) == ["id", "u"]


def test_labels_cut_from_a_frame_follow_it_to_its_ids():
    data = MultimodalData({"a": SHUFFLED[["id", "u"]], "b": TRUTH[["id", "v"]][::-1]}, SHUFFLED["label"])
    check_rows_agree(data)
    assert list(data.ids) == list(SHUFFLED["id"])


@pytest.mark.parametrize(
    "X, y",
    [
        (SHUFFLED[["u"]], SHUFFLED["label"]),
        (SHUFFLED[["u"]], SHUFFLED["label"].to_numpy()),
        (SHUFFLED[["u"]][:5], pd.Series(SHUFFLED["label"].to_numpy()[:5])),
        (SHUFFLED[["u"]].to_numpy(), SHUFFLED["label"].set_axis([0] * 8)),
        (SHUFFLED[["u", "label"]], SHUFFLED["label"]),
        ({"a": TRUTH[["u"]], "b": SHUFFLED[["v"]][:5]}, TRUTH["label"]),
        ({"a": TRUTH.set_index("id")[["u"]].T}, SHUFFLED.set_index("id")["label"]),
    ],
)
def test_labels_land_on_their_own_samples(X, y):
    check_rows_agree(MultimodalData(X, y))


@pytest.mark.parametrize(
    "X, y, cause",
    [
        (SHUFFLED[["u"]], pd.Series(SHUFFLED["label"].to_numpy()), "by position and another by index"),
        (TRUTH[["u"]], SHUFFLED["label"], "by position and another by index"),
        ({"a": TRUTH[["id", "u"]], "b": SHUFFLED[["id", "v"]]}, np.arange(8), "y needs ids"),
        ({"a": TRUTH[["id", "u"]], "b": TRUTH[["id", "v"]].assign(id=TRUTH["id"] + "-01")}, None, "no id"),
    ],
)
def test_an_unsure_pairing_is_refused(X, y, cause):
    with pytest.raises(ValueError, match=cause):
        MultimodalData(X, y)


def test_the_order_follows_a_complete_table_whatever_the_keys():
    table = SHUFFLED.set_index("id")
    X = {"a": table[["u"]][5:1:-1], "b": table[["v"]], "c": table[["v"]][3:]}
    for keys in permutations(X):
        data = MultimodalData({key: X[key] for key in keys}, table["label"][6:])
        assert list(data.ids) == list(table.index)
    orders = {tuple(MultimodalData({key: X[key] for key in keys}).ids) for keys in ("ac", "ca")}
    assert len(orders) == 1


def test_the_index_keeps_the_users_own_type():
    data = MultimodalData(SHUFFLED[["u"]], SHUFFLED["label"])
    assert data.index.equals(SHUFFLED.index) and data[2:].index.equals(SHUFFLED.index[2:])
    assert MultimodalData(np.eye(2)).index is None


def test_a_repeated_patient_is_a_group_and_no_feature():
    frame = TRUTH[["u"]].assign(patient_id=[1, 1, 2, 2, 3, 3, 4, 4])
    for X in (frame, frame.assign(sample_id=IDS), frame.set_index("patient_id"), frame.assign(time=0)):
        data = MultimodalData(X, np.arange(8))
        assert data.meta["group"].tolist() == list("11223344")
        assert "patient_id" not in data.schema["view0"]["columns"]
        assert MultimodalData(X[3:5], schema=data.schema).match(data.schema).shape == (2, 1)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr", "torch", "torch_csr"])
@pytest.mark.filterwarnings("ignore:Sparse")
def test_every_sparse_format_stays_sparse(form):
    x = np.eye(3)[::-1].copy()
    tensors = {"torch": torch.Tensor.to_sparse, "torch_csr": torch.Tensor.to_sparse_csr}
    X = tensors[form](torch.tensor(x)) if form in tensors else sparse.csr_array(x).asformat(form)
    assert MultimodalData(X).modalities["view0"].take().toarray().tolist() == x.tolist()


def annotated(frame, column):
    obs = frame.set_index("id")[["label"]].rename(columns={"label": "kind"})
    return anndata.AnnData(sparse.csr_matrix(frame[[column]].to_numpy()), obs)


def test_anndata_and_mudata_take_their_labels_from_obs(tmp_path):
    parts = {"a": annotated(TRUTH[:6], "u"), "b": annotated(SHUFFLED, "v")}
    mudata.MuData(parts).write(tmp_path / "a.h5mu")
    for X in (parts["b"], parts, mudata.MuData(parts), mudata.read_h5mu(tmp_path / "a.h5mu", backed=True)):
        data = MultimodalData(X, "kind")
        assert len(data) == 8
        for modality in data.modalities.values():
            assert modality.take().toarray().ravel().tolist() == data.y[modality.present].tolist()
    with pytest.raises(ValueError, match="did you mean 'kind'"):
        MultimodalData(parts, "kinds")


def test_modalities_whose_labels_disagree_are_refused():
    parts = {"a": annotated(TRUTH, "u"), "b": annotated(TRUTH.assign(label=0), "v")}
    with pytest.raises(ValueError, match="different label"):
        MultimodalData(mudata.MuData(parts), "kind")


def test_a_long_sequence_is_stored_beside_short_ones_unpadded():
    data = MultimodalData({"s": [np.ones((steps, 2)) for steps in (5000, 3, 4)]})
    assert sum(steps.nbytes for steps in data.modalities["s"].values) == 5007 * 2 * 4
