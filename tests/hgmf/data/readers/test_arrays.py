import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from hgmf.data import MultimodalData, read

A, B = np.arange(8.0).reshape(4, 2), np.arange(12.0).reshape(4, 3)
Y = np.array([1, 1, 2, 2])


def cell(*items):
    array = np.empty((1, len(items)), dtype=object)
    for position, item in enumerate(items):
        array[0, position] = item
    return array


def values(data):
    taken = (modality.take() for modality in data.modalities.values())
    return [(matrix.toarray() if sparse.issparse(matrix) else matrix).tolist() for matrix in taken]


@pytest.mark.parametrize(
    "variables",
    [
        {"X": cell(A, B), "Y": Y},
        {"X": cell(A.T, B.T).T, "gt": Y[:, None]},
        {"data": cell(sparse.csc_matrix(A.T), B.T), "truelabel": cell(Y, Y)},
        {"X1": A, "X2": B, "gnd": Y},
    ],
)
def test_matlab_views_are_found_in_either_orientation(tmp_path, variables):
    io.savemat(tmp_path / "a.mat", variables)
    data = read(tmp_path / "a.mat")
    assert values(data) == [A.tolist(), B.tolist()] and data.y.tolist() == Y.tolist()


@pytest.mark.parametrize(
    "variables",
    [
        {"X": cell(A, B), "index": cell([1, 2, 4], [1, 2, 3, 4])},
        {"X": cell(A[[3, 0, 1]].T, B.T), "index": cell([4, 1, 2], [1, 2, 3, 4])},
        {"X": cell(A, B), "mask": np.array([[1, 1, 0, 1], [1, 1, 1, 1]])},
    ],
)
def test_matlab_presence_indexes_make_samples_absent(tmp_path, variables):
    io.savemat(tmp_path / "a.mat", variables | {"Y": Y})
    data = read(tmp_path / "a.mat")
    assert data.present[:, 0].tolist() == [1, 1, 0, 1] and values(data) == [A[[0, 1, 3]].tolist(), B.tolist()]


def test_square_matlab_views_need_their_orientation(tmp_path):
    io.savemat(tmp_path / "a.mat", {"X": cell(np.tri(4)), "Y": Y})
    with pytest.raises(ValueError, match="samples_in_columns"):
        read(tmp_path / "a.mat")
    assert values(read(tmp_path / "a.mat", samples_in_columns=True)) == [np.tri(4).T.tolist()]


def test_matlab_73_is_read_through_hdf5(tmp_path):
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        dense, counts = file.create_dataset("#refs#/a", data=A.T), file.create_group("#refs#/b")
        csc = sparse.csc_matrix(B)
        counts.update({"data": csc.data, "ir": csc.indices, "jc": csc.indptr})
        counts.attrs["MATLAB_sparse"] = 4
        views = file.create_dataset("X", data=[[dense.ref], [counts.ref]], dtype=h5py.ref_dtype)
        views.attrs["MATLAB_class"] = np.bytes_("cell")
        file["Y"] = Y[None].astype(float)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    data = read(path)
    assert values(data) == [A.tolist(), B.tolist()] and data.y.tolist() == Y.tolist()


def test_npz_carries_names_splits_and_other_targets(tmp_path):
    arrays = {"x_a": A, "x_s": np.ones((4, 5, 2)), "y": Y - 1, "split": [0, 0, 1, 2], "stay": Y / 2}
    np.savez(tmp_path / "data.npz", **arrays, ids=[5, 6, 7, 8], class_names=["no", "yes"], group=Y)
    data = read(tmp_path)
    assert data.y.to_dict() == {"5": "no", "6": "no", "7": "yes", "8": "yes"} and data.names == ["a", "s"]
    assert data.meta.loc["7"].to_dict() == {"split": "validation", "group": "2"}
    assert read(tmp_path, label="stay").y.tolist() == [0.5, 0.5, 1, 1]


def test_pickled_arrays_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", x_a=cell(A))
    with pytest.raises(ValueError, match="pickle"):
        read(tmp_path / "a.npz")


def test_a_folder_of_matrices_stays_sparse(tmp_path):
    sparse.save_npz(tmp_path / "words.npz", sparse.eye(4, 10**9, format="csr"))
    np.save(tmp_path / "a.npy", A)
    np.save(tmp_path / "labels.npy", Y)
    data = read(tmp_path)
    assert data.names == ["a", "words"] and data.modalities["words"].take().nnz == 4
    assert data.y.tolist() == Y.tolist()


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_mudata_is_joined_on_its_observations(tmp_path):
    rna = anndata.AnnData(sparse.csr_matrix(A), pd.DataFrame({"label": list("xxyy")}, list("pqrs")))
    protein = anndata.AnnData(B[:2], pd.DataFrame(index=["t", "q"]), pd.DataFrame(index=list("uvw")))
    container = mudata.MuData({"rna": rna, "protein": protein})
    container.write(tmp_path / "a.h5mu")
    for data in (read(tmp_path / "a.h5mu"), MultimodalData(container)):
        assert data.y.dropna().to_dict() == dict(zip("pqrs", "xxyy"))
        assert list(data.ids[data.present[:, 1]]) == ["q", "t"]
        assert values(data) == [A.tolist(), B[[1, 0]].tolist()]


@pytest.mark.parametrize("labels", [["a", "b", "a", "b"], ["ill ", "well", "ill ", "well"]])
def test_matlab_73_may_have_character_labels_and_a_sparse_matrix_of_zeros(tmp_path, labels):
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file["X1"], file["X2/jc"] = A.T, np.zeros(4, dtype=np.uint64)
        file["X2"].attrs["MATLAB_sparse"] = 4
        file["Y"] = np.array([list(map(ord, word)) for word in labels], dtype=np.uint16).T
        file["Y"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    data = read(path)
    assert values(data) == [A.tolist(), [[0] * 3] * 4] and data.y.tolist() == [
        word.strip() for word in labels
    ]
