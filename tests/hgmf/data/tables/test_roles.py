import numpy as np
import pandas as pd
import pytest
from scipy import io

from hgmf.data import MultimodalData, read

X = "id,u\nS3,3\nS2,2\nS1,1\n"
LABELS = "id,label\nS1,a\nS2,b\nS3,a\n"


def check_split(data):
    assert [m.take().ravel()[:: m.width].tolist() for m in data.modalities.values()] == [[1, 2, 3]]
    assert data.meta["split"].isin(["test"]).tolist() == [False, False, True]
    assert pd.factorize(data.y)[0].tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "files",
    [
        {"a": X, "labels_train": "id,label\nS1,a\nS2,b\n", "labels_test": "id,label\nS3,a\n"},
        {"a": X, "labels": "id,label\nS1,a\nS2,b\n", "test_labels": "id,label\nS3,a\n"},
        {"a": X, "labels": "id,dx,set\nS1,a,Train\nS2,b,train\nS3,a,test\n"},
        {"a": X, "labels": "id,dx,split\nS1,a,train\nS2,b,train\nS3,a,test\n"},
        {"a": X, "labels": "id,label,is_train\nS1,a,1\nS2,b,1\nS3,a,0\n"},
        {"a": X, "labels": LABELS, "splits": "id,fold\nS3,test\nS2,train\nS1,train\n"},
        {"a": X, "labels": LABELS, "train.txt": "S1\nS2\n", "test.txt": "S3\n"},
        {"a": X, "labels": LABELS, "train.txt": "S1\nS2\n"},
        {"a": X, "labels": "id,label,subset\nS1,a,\nS2,b,\nS3,a,held-out\n"},
        {"a/train": "id,u\nS1,1\nS2,2\n", "a/test": "id,u\nS3,3\n", "labels": LABELS},
        {"a": X, "labels": LABELS, "test_ids": "id\nS3\n"},
        {"train/a": "id,u,label\nS1,1,a\nS2,2,b\n", "test/a": "id,u,label\nS3,3,a\n"},
        {"train": ",u,label\n0,1,a\n1,2,b\n", "test": ",u,label\n0,3,a\n"},
        {"X_train": "u\n1\n2\n", "X_test": "u\n3\n", "y_train": "t\n0\n1\n", "y_test": "t\n0\n"},
        {"train.jsonl": '{"u": 1, "label": 0}\n{"u": 2, "label": 1}\n', "test.jsonl": '{"u": 3, "label": 0}'},
    ],
)
def test_a_split_is_kept_however_files_store_it(load, files):
    check_split(load(files))


@pytest.mark.parametrize("suffix", ["npz", "mat"])
@pytest.mark.parametrize("form", ["parts", "rows", "mask"])
def test_a_split_is_kept_however_variables_store_it(tmp_path, suffix, form):
    x, y, first = np.arange(1.0, 4)[:, None].repeat(4, 1), np.array([1, 2, 1]), suffix == "mat"
    variables = {
        "parts": {"Xtrain": x[:2], "Xtest": x[2:], "y_train": y[:2], "y_test": y[2:]},
        "rows": {"X": x, "y": y, "train_idx": np.array([0, 1]) + first},
        "mask": {"X": x, "y": y, "test_mask": np.array([0, 0, 1])},
    }[form]
    path = tmp_path / f"a.{suffix}"
    if suffix == "mat" and form == "parts":  # a lone row is a view only inside a cell array
        for key in ("Xtrain", "Xtest"):
            variables[key] = np.fromiter([variables[key]], dtype=object)
    np.savez(path, **variables) if suffix == "npz" else io.savemat(path, variables)
    check_split(read(path))


def test_archives_may_list_a_splits_ids_or_hold_a_split_each(tmp_path):
    x, y = np.arange(1.0, 4)[:, None], np.array([1, 2, 1])
    np.savez(tmp_path / "a.npz", x_a=x, y=y, ids=list("pqr"), test_ids=["r"])
    check_split(read(tmp_path / "a.npz"))
    np.savez(tmp_path / "train.npz", x_a=x[:2], y=y[:2])
    np.savez(tmp_path / "test.npz", x_a=x[2:], y=y[2:])
    check_split(read(tmp_path, ignore="a.npz"))


def test_a_sample_in_two_splits_is_refused(folder):
    with pytest.raises(ValueError, match="'S2' is in labels_train.csv and labels_test.csv"):
        read(folder(a=X, labels_train=LABELS, labels_test="id,label\nS2,b\n"))


def test_a_test_among_the_modalities_is_no_split(load):
    data = load({"blood_test": X, "rna": X, "labels": LABELS})
    assert data.names == ["blood_test", "rna"] and "split" not in data.meta


def test_a_column_called_group_is_a_feature_if_it_holds_treatments(load):
    rows = [(f"s{i}", ["drug", "placebo"][i % 2], f"family{i // 2}") for i in range(8)]
    treated = load({"a": "id,group,label\n" + "".join(f"{s},{arm},x\n" for s, arm, _ in rows)})
    related = load({"a": "id,group,u\n" + "".join(f"{s},{family},1\n" for s, _, family in rows)})
    assert treated.modalities["table"].columns == ["group"] and "group" not in treated.meta
    assert related.modalities["table"].columns == ["u"] and related.meta["group"].nunique() == 4


def test_further_labels_are_no_features_unless_asked_for(folder):
    path = folder(a="u,label,label_T\n1,0.5,0.4\n2,1.5,1\n") / "a.csv"
    assert read(path).modalities["table"].columns == ["u"] and "'label_T'" in read(path).notes[0]
    assert read(path, modalities={"m": ["u", "label_T"]}).modalities["m"].width == 2


def test_the_last_column_can_be_the_label_and_be_absent_later(folder):
    data = read(folder(a="5.1,3.5,x\n4.9,3.0,x\n6.1,2.0,y\n") / "a.csv", label="-1")
    new = read(folder(new="5.0,3.1\n") / "new.csv", schema=data.schema).match(data.schema)
    assert data.y.tolist() == list("xxy") and new.modalities["a"].take().tolist() == [[5, 3.1]]


def test_a_survival_time_never_passes_as_a_plain_target(folder):
    text = "id,age,OS_MONTHS,OS_STATUS,DFS_MONTHS,DFS_STATUS\np,50,3.5,1:DECEASED,2,1\nq,60,9,0:LIVING,9,0\n"
    path = folder(a=text) / "a.csv"
    with pytest.raises(ValueError, match="censored by 'OS_STATUS'; set time and event"):
        read(path, label="OS_MONTHS")
    data = read(path, time="OS_MONTHS", event="OS_STATUS")
    assert data.y.to_numpy().tolist() == [[3.5, 1], [9, 0]] and data.schema["table"]["columns"] == ["age"]
    assert read(path, label="OS_MONTHS", ignore="*_STATUS").y.tolist() == [3.5, 9]
    with pytest.raises(ValueError, match="censored by 'event'"):
        MultimodalData(pd.DataFrame({"age": [5, 6], "event": [1, 0]}), pd.Series([3, 9], name="time"))


def test_labels_that_are_a_time_and_an_event_need_no_naming(load):
    data = load({"a": X, "labels": "id,status,time\nS1,dead,3\nS2,alive,4\nS3,dead,5\n"})
    assert data.y.to_dict("list") == {"time": [3, 4, 5], "event": [1, 0, 1]}


def test_the_label_under_other_names_is_pointed_out(folder):
    path = folder(a="u,mood,label\n" + "1,glad,1\n1,sad,0\n" * 10) / "a.csv"
    assert "'mood' gives every label away" in read(path).notes[0]
