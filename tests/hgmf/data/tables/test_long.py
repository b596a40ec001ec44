import numpy as np
import pandas as pd
import pytest

from hgmf.data import MultimodalData, limits, read

LABELS = "id,label\np,x\nq,y\n"


@pytest.mark.parametrize(
    "times",
    [("2", "10", "70"), ("0:02", "0:10", "1:10"), ("2024-01-02", "2024-01-10", "2024-03-10")],
)
def test_rows_by_id_and_time_become_sequences_in_order(load, times):
    first, second, third = times
    text = f"id,time,hr,age\np,{third},3,40\nq,{first},9,50\np,{first},1,40\np,{second},2,40\n"
    data = load({"vitals": text, "labels": LABELS})
    assert [steps[:, 0].tolist() for steps in data.modalities["vitals"].take()] == [[1, 2, 3], [9]]
    assert data.modalities["vitals_static"].take().tolist() == [[40], [50]]


def test_one_new_step_is_still_a_sequence(folder):
    schema = read(folder(a="id,t,hr,label\np,0,1,x\np,1,2,x\nq,0,3,y\n") / "a.csv").schema
    data = read(folder(new="id,t,hr\nr,0,5\n") / "new.csv", schema=schema).match(schema)
    assert data.modalities["sequence"].take()[0].tolist() == [[5]]


def test_a_long_frame_is_unfolded_as_a_file_is():
    frame = pd.DataFrame({"id": list("pqp"), "time": [1, 0, 0], "hr": [2.0, 9, 1]})
    data = MultimodalData({"vitals": frame}, pd.Series({"q": 0, "p": 1}))
    assert [steps.ravel().tolist() for steps in data.modalities["vitals"].take()] == [[9], [1, 2]]


@pytest.mark.parametrize("header", ["id,feature,value", "id,compound,level"])
def test_a_row_per_cell_is_pivoted(load, header):
    data = load({"a": f"{header}\nq,g2,4\np,g2,2\np,g1,1\n", "labels": LABELS})
    assert data.modalities["a"].columns == ["g2", "g1"]
    np.testing.assert_array_equal(data.modalities["a"].take(), [[2, 1], [4, np.nan]])


def test_each_view_of_a_long_table_is_a_modality(load):
    data = load({"a": "sample,view,feature,value,label\ns1,rna,g,1,x\ns1,atac,g,2,x\ns2,rna,g,3,y\n"})
    assert {name: m.take().ravel().tolist() for name, m in data.modalities.items()} == {
        "rna": [1, 3],
        "atac": [2],
    }
    assert data.y.to_dict() == {"s1": "x", "s2": "y"}


def test_cells_measured_over_time_become_channels(load):
    data = load(
        {"a": "id,time,variable,value\np,0,hr,70\np,0,temp,36\np,5,hr,72\nq,1,hr,60\n", "labels": LABELS}
    )
    np.testing.assert_array_equal(data.modalities["a"].take()[0], [[70, 36], [72, np.nan]])


def test_each_redcap_event_is_a_modality(load):
    text = "record_id,redcap_event_name,age,outcome,sbp\n1,base,41,a,120\n1,later,,,110\n2,base,42,b,121\n"
    data = load({"a": text}, label="outcome")
    assert data.y.to_dict() == {"1": "a", "2": "b"} and data.modalities["later"].take().tolist() == [[110]]
    assert data.modalities["base"].take().tolist() == [[41, 120], [42, 121]]


@pytest.mark.parametrize(
    "files",
    [
        {"a": "patient_id,u,label\np,1,x\np,2,x\nq,3,y\n"},
        {"a": "patient_id,u\np,1\np,2\nq,3\n", "labels": "patient_id,label\nq,y\np,x\n"},
        {"a": "u,subject\n1,s1\n2,s1\n3,s2\n", "labels": "label\nx\nx\ny\n"},
        {
            "a": "patient_id,visit,u\nq,1,3\np,2,2\np,1,1\n",
            "labels": "patient_id,visit,y\np,1,x\np,2,x\nq,1,y\n",
        },
    ],
)
def test_a_subjects_rows_are_samples_in_a_group(load, files):
    data = load(files)
    assert [m.take().tolist() for m in data.modalities.values()] == [[[1], [2], [3]]]
    assert data.y.tolist() == list("xxy") and pd.factorize(data.meta["group"])[0].tolist() == [0, 0, 1]


def test_the_remedies_for_a_repeated_id_work(folder):
    path = folder(a="id,k,u\np,1,1\np,2,2\nq,1,3\n", labels=LABELS)
    with pytest.raises(ValueError, match="duplicate id 'p'.*set step.*or group"):
        read(path)
    assert read(path, step="k").modalities["a"].kind == "sequence"
    assert read(path, group="id").y.tolist() == list("xxy")


def test_a_long_table_too_large_to_unfold_is_refused(folder, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 3)
    with pytest.raises(ValueError, match="4 cells.*the limit"):
        read(folder(a="id,feature,value\np,a,1\np,b,1\nq,a,1\n"))


def test_uneven_steps_give_their_gaps_to_new_samples_too(load, folder):
    data = load({"a": "id,date,u\np,2024-01-04,3\np,2024-01-01,1\np,2024-01-02,2\nq,2024-03-01,9\n"})
    steps = [own.tolist() for own in data.modalities["sequence"].take()]
    assert steps == [[[1, 0], [2, 1], [3, 2]], [[9, 0]]]
    new = read(folder(b="id,date,u\nr,2024-01-01,1\nr,2024-01-08,2\n") / "b.csv", schema=data.schema)
    assert new.modalities["sequence"].take()[0].tolist() == [[1, 0], [2, 7]]


def test_even_steps_have_no_channel_of_gaps(load):
    assert load({"a": "id,time,u\np,1,1\np,2,2\nq,5,3\nq,6,4\n"}).modalities["sequence"].width == 1


def test_redcap_exports_with_labels_for_names_have_events_too(load):
    data = load({"a": "Record ID,Event Name,SBP\n1,Baseline,120\n1,Month 6,110\n2,Baseline,130\n"})
    assert data.present.tolist() == [[True, True], [True, False]]


@pytest.mark.parametrize(
    "header, times, gaps",
    [
        ("date,time", ["2020-01-01,18:00", "2020-01-02,06:00", "2020-01-04,06:00"], [0, 0.5, 2]),
        ("year,month", ["1980,0", "1980,6", "1980,24"], [0, 6, 18]),
        ("year,month", ["2020,12", "2021,1", "2021,3"], [0, 31, 59]),
        ("time", ["0 days 12:00:00", "1 days 00:00:00", "3 days 00:00:00"], [0, 0.5, 2]),
    ],
)
def test_times_in_several_columns_and_durations_order_the_steps(load, header, times, gaps):
    data = load({"a": f"id,{header},u\n" + "".join(f"p,{times[step]},{step}\n" for step in (2, 0, 1))})
    assert data.modalities["sequence"].take()[0].T.tolist() == [[0, 1, 2], gaps]
