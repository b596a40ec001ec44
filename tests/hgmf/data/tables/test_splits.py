import numpy as np
import pandas as pd
import pytest
from scipy import io

from hgmf.data import read

X = "id,u\nS1,1.5\nS2,2.5\nS3,3.5\nS4,4.5\n"
LABELS = "id,label\nS1,a\nS2,b\nS3,a\nS4,b\n"
LAST_HELD_OUT = ["train", "train", "train", "test"]


def table(name, cells):
    rows = [f"S{row},{row}.5,{'ab'[row % 2]},{cell}\n" for row, cell in enumerate(cells)]
    return {"a": f"id,u,label,{name}\n" + "".join(rows)}


@pytest.mark.parametrize(
    "name, cells, splits",
    [
        ("split", "0001", LAST_HELD_OUT),
        ("split", "1110", LAST_HELD_OUT),
        ("split", "1112", LAST_HELD_OUT),
        ("split", "0012", ["train", "train", "validation", "test"]),
        ("train", ["TRUE", "TRUE", "TRUE", "FALSE"], LAST_HELD_OUT),
        ("cohort", ["Training set"] * 3 + ["Test set"], LAST_HELD_OUT),
    ],
)
def test_a_column_gives_the_split_and_is_no_feature(load, name, cells, splits):
    data = load(table(name, cells))
    assert data.meta["split"].tolist() == splits
    assert list(data.modalities["table"].columns) == ["u"]


@pytest.mark.parametrize("cells", ["0101", "012012", "2221", "00001234"])
def test_numbers_that_may_be_folds_or_go_either_way_are_refused(load, cells):
    with pytest.raises(ValueError, match="write train, validation or test"):
        load(table("split", cells))


@pytest.mark.parametrize("variable", [{"split": [1.0, 1, 1, 2]}, {"isTrain": [1, 1, 1, 0]}])
def test_a_matlab_vector_gives_the_split(tmp_path, variable):
    io.savemat(tmp_path / "a.mat", {"X": np.eye(4, 3), "Y": [1, 2, 1, 2], **variable})
    assert read(tmp_path / "a.mat").meta["split"].tolist() == LAST_HELD_OUT


@pytest.mark.parametrize(
    "files",
    [
        {"splits.json": '{"test": ["S4"], "train": ["S1", "S2", "S3"]}'},
        {"train_patients.txt": "S1\nS2\nS3\n", "test_patients.txt": "S4\n"},
    ],
)
def test_lists_of_ids_give_the_split(load, files):
    assert load({"a": X, "labels": LABELS, **files}).meta["split"].tolist() == LAST_HELD_OUT


def test_arrays_of_rows_give_the_split(tmp_path):
    for name, array in {"a": np.eye(4), "y": [0, 1, 0, 1], "test_idx": [3]}.items():
        np.save(tmp_path / name, array)
    assert read(tmp_path).meta["split"].tolist() == LAST_HELD_OUT


def test_ids_that_restart_are_joined_within_their_split(load):
    files = {"train/a.csv": "id,u\n1,1.5\n2,2.5\n", "train/labels.csv": "id,label\n2,q\n1,p\n"}
    data = load(files | {"test/a.csv": "id,u\n1,3.5\n", "test/labels.csv": "id,label\n1,r\n"})
    assert data.y.to_dict() == {"train 2": "q", "train 1": "p", "test 1": "r"}
    assert data.modalities["a"].take().ravel().tolist() == [2.5, 1.5, 3.5]


def test_a_patient_in_two_splits_is_refused(load):
    with pytest.raises(ValueError, match="belongs to one split"):
        load({"train": "patient_id,u,label\n1,1.5,a\n2,2.5,b\n", "test": "patient_id,u,label\n1,3.5,a\n"})


def test_parquet_shards_and_partitions_keep_every_row_and_their_split(tmp_path):
    frame = pd.DataFrame({"id": list("pqrs"), "u": [1.5, 2.5, 3.5, 4.5], "label": list("abab")})
    frame.assign(split=LAST_HELD_OUT).to_parquet(tmp_path / "parts", partition_cols=["split"])
    (shards := tmp_path / "shards").mkdir()
    names = {"train-00000-of-00002": [0], "train-00001-of-00002": [1, 2], "test-00000-of-00001": [3]}
    for name, rows in names.items():
        frame.iloc[rows].to_parquet(shards / f"{name}.parquet", index=False)
    for path in tmp_path.iterdir():
        assert read(path).meta["split"].to_dict() == dict(zip("pqrs", LAST_HELD_OUT))
    assert read(shards / "train-00001-of-00002.parquet").ids.tolist() == ["q", "r"]


@pytest.mark.parametrize(
    "files",
    [
        {"splits": ",train,val,test\n0,S1,S3,S4\n1,S2,,\n"},
        {"splits": ",train,val,test\nS1,True,False,0\nS2,True,False,0\nS3,False,True,0\nS4,False,False,1\n"},
        {"splits": "id,is_val,is_test\nS1,0,0\nS2,0,0\nS3,1,0\nS4,0,1\n"},
        {"splits": "id,partition\nS1,0\nS2,0\nS3,1\nS4,2\n"},
        {"splits/train_ids.txt": "S1\nS2\n", "splits/val_ids.txt": "S3\n", "splits/test_ids.txt": "S4\n"},
    ],
)
def test_three_splits_are_kept_however_they_are_listed(load, files):
    data = load({"a": X, "labels": LABELS, **files})
    assert data.meta["split"].tolist() == ["train", "train", "validation", "test"]
    assert list(data.names) == ["a"]


def test_a_file_of_test_labels_adds_to_the_labels_in_the_training_table(load):
    files = {"train": "id,u,label\np,1.5,a\nq,2.5,b\n", "test": "id,u\nr,3.5\n"}
    assert load(files | {"test_labels": "id,label\nr,c\n"}).y.to_dict() == {"p": "a", "q": "b", "r": "c"}


def test_the_fellow_of_a_test_file_is_for_training(load):
    data = load({"a.data": "u,v,label\n1,2,a\n2,3,b\n3,4,a\n", "a.test": "u,v,label\n4,5,b\n"})
    assert data.meta["split"].tolist() == LAST_HELD_OUT


def test_short_names_of_variables_give_the_split(tmp_path):
    io.savemat(
        tmp_path / "a.mat", {"Xtr": np.eye(3, 5), "Ytr": [1, 2, 1], "Xte": np.eye(2, 5), "Yte": [2, 1]}
    )
    assert read(tmp_path / "a.mat").meta["split"].tolist() == [*LAST_HELD_OUT, "test"]
