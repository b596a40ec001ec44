import numpy as np
import pandas as pd
import pytest

from hgmf.data import MultimodalData, read
from hgmf.data.survival import as_survival, find_survival


@pytest.mark.parametrize(
    "time, event, found",
    [
        ("time", "event", True),
        ("futime", "death", True),
        ("OS.time", "OS", True),
        ("days_to_death", "vital_status", True),
        ("OS_MONTHS", "DFS_STATUS", False),
        ("reaction_time", "smoking_status", False),
    ],
)
def test_a_time_and_an_event_are_known_by_their_names(time, event, found):
    frame = pd.DataFrame({time: [3.0, 9, 4], event: [1, 0, 1], "age": [50, 60, 70]})
    assert find_survival(frame) == [(time, event)] * found


@pytest.mark.parametrize(
    "event", [[1, 0], [True, False], [2, 1], ["Dead", "Alive"], ["1:DECEASED", "0:LIVING"]]
)
def test_the_usual_codings_of_an_event_agree(event):
    y = as_survival(pd.Series([3, 9, 4]), pd.Series([*event, None]))
    np.testing.assert_array_equal(y, [[3, 1], [9, 0], [np.nan, np.nan]])


def test_other_codings_and_negative_times_are_refused():
    with pytest.raises(ValueError, match="'2': write 1, or 0"):
        as_survival(pd.Series([3, 9, 4]), pd.Series([0, 1, 2]))
    with pytest.raises(ValueError, match="'-3'"):
        as_survival(pd.Series([-3]), pd.Series([0]))


def test_files_and_structured_arrays_give_the_same_labels(tmp_path):
    (tmp_path / "a.csv").write_text("x,days,died\n1,30,yes\n2,90,no\n")
    data = read(tmp_path / "a.csv", time="days", event="died")
    structured = np.array([(True, 30), (False, 90)], dtype=[("cens", bool), ("t", float)])
    assert data.y.to_dict("list") == {"time": [30, 90], "event": [1, 0]}
    assert data.y.equals(MultimodalData(data, structured).y) and data.schema["table"]["columns"] == ["x"]


def test_events_that_pandas_wrote_as_floats_are_found(tmp_path):
    (tmp_path / "labels.csv").write_text("id,time,event\na,3.5,1.0\nb,9,0.0\nc,,\n")
    (tmp_path / "lab.csv").write_text("id,crp\na,1\nb,2\nc,3\n")
    assert read(tmp_path).y.dropna().to_dict("list") == {"time": [3.5, 9], "event": [1, 0]}
